//! The installer's notes on the node: what it verified, what it put where, and whether it got to the end.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rke2::Version;
use serde::{Deserialize, Serialize};

use crate::write::{Lock, Staged};
use crate::{Error, Result, Root};

pub const RECORD_DIR: &str = "/var/lib/drover";
pub const RECORD_FILE: &str = "/var/lib/drover/install.json";

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub version: Version,
    pub prefix: PathBuf,
    pub data_dir: PathBuf,
    /// Set before the first file is replaced, and cleared after the last step.
    pub unfinished: bool,
    pub files: Vec<Placed>,
}

/// A file on the node, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placed {
    pub path: PathBuf,
    pub stamp: Stamp,
    /// The release that it was installed with.
    pub release: Version,
    /// Identifies the source: its digest, or for a file with no listed digest its size and time.
    pub origin: String,
    /// Its name in the tarball; `None` for an image archive.
    pub member: Option<PathBuf>,
    /// Whether the installer wrote it, and so may delete it. A file that was already right is not its own.
    pub ours: bool,
}

/// Enough to tell, without reading a file, that nobody has touched it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub mode: u32,
    pub modified: (i64, i64),
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), mode: metadata.mode(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }
}

impl Placed {
    pub fn is_untouched(&self, root: &Root) -> bool {
        root.metadata(&self.path).is_ok_and(|found| found.as_ref().map(Stamp::from) == Some(self.stamp))
    }
}

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    format: u32,
    install: R,
}

impl Record {
    /// A record that is garbled or of another format counts as none: everything is then verified afresh.
    pub fn read(root: &Root) -> Result<Option<Self>> {
        let stored = root.read(RECORD_FILE)?.and_then(|bytes| serde_json::from_slice::<Stored<Self>>(&bytes).ok());
        Ok(stored.filter(|stored| stored.format == FORMAT).map(|stored| stored.install))
    }

    pub fn stage(&self, root: &Root, lock: &Lock) -> Result<Staged> {
        let content = serde_json::to_vec_pretty(&Stored { format: FORMAT, install: self })
            .map_err(|why| Error::other(format!("write {RECORD_FILE}"), why))?;
        Staged::with_content(root, Path::new(RECORD_FILE), 0o644, &content, lock)
    }
}
