//! The lifetimes of a node's certificates.

use std::path::Path;

use rke2::DataDir;
use rke2::certificate::Certificate;
use x509_parser::pem::Pem;

use crate::{Result, Root};

/// The folders of a data dir that hold certificates in use. Rotations leave their old copies elsewhere.
const FOLDERS: [&str; 3] = ["server/tls", "server/tls/etcd", "agent"];

/// The first certificate of each `.crt` file; the rest of a file is its chain. Files that are no PEM are skipped.
pub fn read_all(root: &Root, data_dir: &DataDir) -> Result<Vec<Certificate>> {
    let mut certificates = Vec::new();
    for folder in FOLDERS {
        for path in root.list(data_dir.join(folder))? {
            if path.extension().is_some_and(|suffix| suffix == "crt") {
                certificates.extend(root.read(&path)?.and_then(|pem| parse(&path, &pem)));
            }
        }
    }
    Ok(certificates)
}

pub fn parse(path: &Path, pem: &[u8]) -> Option<Certificate> {
    let block = Pem::iter_from_buffer(pem).map_while(|block| block.ok()).find(|block| block.label == "CERTIFICATE")?;
    let certificate = block.parse_x509().ok()?;
    let name = certificate.subject().iter_common_name().find_map(|name| name.as_str().ok());
    Some(Certificate {
        path: path.to_owned(),
        subject: name.unwrap_or_default().to_owned(),
        is_ca: certificate.is_ca(),
        not_before: certificate.validity().not_before.timestamp(),
        not_after: certificate.validity().not_after.timestamp(),
    })
}
