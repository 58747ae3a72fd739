//! One large file: streamed into its partial file, hashed on the way, and resumed after a break.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use host::Context;
use protocol::Failure;
use rke2::faults;
use sha2::{Digest, Sha256};

use crate::plan::Artifact;
use crate::progress::Progress;
use crate::remote::{Remote, header};
use crate::retry::Setback;
use crate::url::Url;

const SIZE_LIMIT: u64 = 32 << 30;

/// Leaves `path` verified and synced, or fit to be resumed, or absent.
pub fn download(remote: &Remote, url: &Url, wanted: &Artifact, path: &Path) -> Result<(), Failure> {
    let mut partial = Partial::open(path)?;
    let outcome = complete(remote, url, wanted, &mut partial);
    if outcome.is_err() && partial.size == 0 {
        // The cause matters more than an empty hidden file.
        let _ = fs::remove_file(path);
    }
    outcome
}

fn complete(remote: &Remote, url: &Url, wanted: &Artifact, partial: &mut Partial) -> Result<(), Failure> {
    let (mut retries, mut furthest, mut has_restarted) = (remote.retries, partial.size, false);
    while partial.digest() != wanted.digest {
        match transfer(remote, url, &wanted.name, partial) {
            Ok(_) if partial.digest() == wanted.digest => {}
            Ok(Transfer::Doubtful) if !has_restarted => {
                (furthest, has_restarted) = (0, true);
                partial.clear()?;
            }
            Ok(_) => {
                let finding = faults::ARTIFACT_CHECKSUM
                    .error(format!("{url} does not have the digest that the release lists"))
                    .evidence(format!("listed: {}", wanted.digest))
                    .evidence(format!("received: {} ({} bytes)", partial.digest(), partial.size))
                    .remedy("Put the file and the checksum file on the server again, from the same release.");
                partial.clear()?;
                return Err(finding.into());
            }
            Err(setback) => {
                if partial.size > furthest {
                    furthest = partial.size;
                    retries.reset();
                }
                retries.wait(url, setback)?;
            }
        }
    }
    Ok(partial.file.sync_all().context("write", partial.path)?)
}

/// Whether a wrong digest would be the fault of the server's file.
enum Transfer {
    Whole,
    /// It was resumed, or its end was not announced.
    Doubtful,
}

fn transfer(remote: &Remote, url: &Url, name: &str, partial: &mut Partial) -> Result<Transfer, Setback> {
    let response = remote.get(url, partial.size)?;
    let range = header(&response, "Content-Range").unwrap_or_default();
    match response.status().as_u16() {
        200 => partial.clear()?,
        206 if range.starts_with(&format!("bytes {}-", partial.size)) => {}
        _ => {
            // The partial file is too long to be this one, or the server sends another part.
            partial.clear()?;
            return transfer(remote, url, name, partial);
        }
    }
    let (offset, length) = (partial.size, response.body().content_length());
    let mut progress = Progress::new(name, length.map(|length| length.saturating_add(offset)));
    let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; 128 << 10]);
    loop {
        match body.read(&mut buffer).map_err(|error| remote.interruption(error))? {
            0 => return Ok(if offset == 0 && length.is_some() { Transfer::Whole } else { Transfer::Doubtful }),
            count => partial.append(&buffer[..count])?,
        }
        if partial.size > SIZE_LIMIT {
            partial.clear()?;
            return Err(faults::ARTIFACT_FORMAT.error(format!("{url} is over {} GiB", SIZE_LIMIT >> 30)).into());
        }
        progress.show(partial.size);
    }
}

struct Partial<'a> {
    path: &'a Path,
    file: File,
    size: u64,
    hasher: Sha256,
}

impl<'a> Partial<'a> {
    fn open(path: &'a Path) -> host::Result<Self> {
        if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
            fs::remove_file(path).context("remove", path)?;
        }
        let mut file = File::options().read(true).append(true).create(true).open(path).context("write", path)?;
        let mut hasher = Sha256::new();
        let size = io::copy(&mut file, &mut hasher).context("read", path)?;
        Ok(Self { path, file, size, hasher })
    }

    fn append(&mut self, bytes: &[u8]) -> host::Result<()> {
        self.hasher.update(bytes);
        self.size += bytes.len() as u64;
        self.file.write_all(bytes).context("write", self.path)
    }

    fn clear(&mut self) -> host::Result<()> {
        (self.size, self.hasher) = (0, Sha256::new());
        self.file.set_len(0).context("write", self.path)
    }

    fn digest(&self) -> String {
        hex::encode(self.hasher.clone().finalize())
    }
}
