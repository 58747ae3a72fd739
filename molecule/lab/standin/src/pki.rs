//! Certificate authorities and their leaves. A pair of files is named by its stem: `<stem>.crt` and `<stem>.key`.

use crate::files::{self, PRIVATE, PUBLIC};
use crate::tls;
use anyhow::Result;
use base64::prelude::*;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use std::path::{Path, PathBuf};
use time::{Duration, OffsetDateTime};

pub fn crt(stem: &Path) -> PathBuf {
    stem.with_added_extension("crt")
}

pub fn key(stem: &Path) -> PathBuf {
    stem.with_added_extension("key")
}

/// Whom a leaf is for. With no names it is only a client certificate.
pub struct Subject<'a> {
    pub user: &'a str,
    pub group: Option<&'a str>,
    pub names: &'a [String],
}

/// A certificate chain and its key, in PEM.
pub struct Identity {
    pub chain: String,
    pub key: String,
}

impl Identity {
    pub fn load(stem: &Path) -> Result<Self> {
        Ok(Self { chain: files::read(crt(stem))?, key: files::read(key(stem))? })
    }

    pub fn save(&self, stem: &Path) -> Result<()> {
        files::write(key(stem), PRIVATE, &self.key)?;
        files::write(crt(stem), PUBLIC, &self.chain)
    }
}

fn parameters(user: &str, names: &[String], days: i64) -> Result<CertificateParams> {
    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, user);
    parameters.not_before = OffsetDateTime::now_utc();
    parameters.not_after = parameters.not_before + Duration::days(days);
    parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    Ok(parameters)
}

/// The same for the same stem on every server, so that signing needs no certificate parser.
fn authority_parameters(stem: &Path) -> Result<CertificateParams> {
    let owner = if stem.parent().is_some_and(|folder| folder.ends_with("etcd")) { "etcd" } else { "rke2" };
    let mut parameters = parameters(&format!("{owner}-{}", files::name(stem)), &[], 3650)?;
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.key_usages.push(KeyUsagePurpose::KeyCertSign);
    Ok(parameters)
}

pub fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

pub fn ensure_authority(stem: &Path) -> Result<()> {
    if crt(stem).exists() {
        return Ok(());
    }
    let key = new_key()?;
    Identity { chain: authority_parameters(stem)?.self_signed(&key)?.pem(), key: key.serialize_pem() }.save(stem)
}

pub fn issue(authority: &Path, subject: &Subject) -> Result<Identity> {
    let signer = Identity::load(authority)?;
    let issuer = Issuer::new(authority_parameters(authority)?, KeyPair::from_pem(&signer.key)?);
    let mut parameters = parameters(subject.user, subject.names, 365)?;
    if let Some(group) = subject.group {
        parameters.distinguished_name.push(DnType::OrganizationName, group);
    }
    parameters.use_authority_key_identifier_extension = true;
    parameters.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
    if !subject.names.is_empty() {
        parameters.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
    }
    let key = new_key()?;
    Ok(Identity { chain: parameters.signed_by(&key, &issuer)?.pem() + &signer.chain, key: sec1_pem(&key) })
}

/// Keeps a leaf unless it is from another CA, lacks a name, or ends within 120 days.
pub fn ensure_leaf(stem: &Path, authority: &Path, subject: &Subject) -> Result<()> {
    let ca = files::read(crt(authority))?;
    let horizon = Duration::days(120).unsigned_abs();
    if Identity::load(stem).and_then(|leaf| tls::check_leaf(&leaf.chain, &ca, subject.names, horizon)).is_ok() {
        return Ok(());
    }
    issue(authority, subject)?.save(stem)
}

/// RKE2 writes `EC PRIVATE KEY` files, so whatever reads the node's keys must cope with that form.
pub fn sec1_pem(key: &KeyPair) -> String {
    const HEADER: &[u8] = b"\x30\x77\x02\x01\x01\x04\x20";
    const CURVE_P256: &[u8] = b"\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
    // ring's PKCS #8 documents for P-256 have a fixed layout.
    let (private, public) = key.serialized_der()[36..].split_at(32);
    let text = BASE64_STANDARD.encode([HEADER, private, CURVE_P256, public].concat());
    let lines: Vec<_> = text.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    format!("-----BEGIN EC PRIVATE KEY-----\n{}\n-----END EC PRIVATE KEY-----\n", lines.join("\n"))
}
