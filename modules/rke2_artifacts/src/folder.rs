//! The folder being filled. It is locked from the first look at it to the last rename.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use host::deadline::Deadline;
use host::root::{FILE_LIMIT, open_regular, read_limited, unless_absent};
use host::write::STAGED_SUFFIX;
use host::{Context, Error, Result};
use rke2::artifact::{BundleName, checksums_name, tarball_name};
use rke2::{Arch, RKE2};
use sha2::{Digest, Sha256};

use crate::plan::{Changes, Contents, RECORD_FORMAT, Record, Release, partial_name};

const RECORD: &str = ".drover-artifacts.json";

pub struct Folder {
    path: PathBuf,
    /// Holds the lock; `None` while there is no folder.
    handle: Option<File>,
}

impl Folder {
    pub fn open(path: &Path, deadline: Deadline) -> Result<Self> {
        let Some(metadata) = unless_absent(fs::metadata(path)).context("read", path)? else {
            return Ok(Self { path: path.to_owned(), handle: None });
        };
        if !metadata.is_dir() {
            return Err(io::ErrorKind::NotADirectory).context("fill", path);
        }
        let handle = File::open(path).context("read", path)?;
        // Any other error is a file system without locks on folders, such as NFS, which must still be usable.
        while matches!(handle.try_lock(), Err(TryLockError::WouldBlock)) {
            if !deadline.pause(Duration::from_millis(100)) {
                return Err(io::Error::other("another run is filling it; let it finish")).context("lock", path);
            }
        }
        Ok(Self { path: path.to_owned(), handle: Some(handle) })
    }

    pub fn create(path: &Path, deadline: Deadline) -> Result<Self> {
        fs::create_dir_all(path).context("create", path)?;
        let folder = Self::open(path, deadline)?;
        if folder.exists() { Ok(folder) } else { Err(Error::other("create the folder", "`dest` names none")) }
    }

    pub fn exists(&self) -> bool {
        self.handle.is_some()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn observe(&self, arch: Arch, bundles: &[String]) -> Result<Contents> {
        if !self.exists() {
            return Ok(Contents::default());
        }
        let checksum_file = self.read(&checksums_name(arch))?;
        let mut contents = Contents { checksum_file, record: self.record()?, ..Contents::default() };
        for entry in fs::read_dir(&self.path).context("list", &self.path)? {
            contents.names.extend(entry.context("list", &self.path)?.file_name().into_string());
        }
        for name in &contents.names {
            let is_bundle = BundleName::parse(&RKE2, name).is_some_and(|bundle| bundle.arch == arch);
            if is_bundle || bundles.contains(name) || *name == tarball_name(&RKE2, arch) {
                let (path, mut hasher) = (self.path(name), Sha256::new());
                let hashed = open_regular(&path).and_then(|mut file| io::copy(&mut file, &mut hasher));
                if unless_absent(hashed).context("read", &path)?.is_some() {
                    contents.digests.insert(name.clone(), hex::encode(hasher.finalize()));
                }
            }
        }
        Ok(contents)
    }

    fn record(&self) -> Result<Option<Record>> {
        let Some(json) = self.read(RECORD)? else { return Ok(None) };
        let record = serde_json::from_slice::<Record>(&json).ok().filter(|record| record.format == RECORD_FORMAT);
        let unusable = || io::Error::other("it is damaged, or from a later Drover; use an empty folder");
        record.map(Some).ok_or_else(unusable).context("read", self.path(RECORD))
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path(name);
        unless_absent(open_regular(&path).and_then(|file| read_limited(file, FILE_LIMIT))).context("read", &path)
    }

    pub fn remove(&self, names: &[String]) -> Result<()> {
        for path in names.iter().map(|name| self.path(name)) {
            unless_absent(fs::remove_file(&path)).context("remove", &path)?;
        }
        Ok(())
    }

    /// The old release goes before the new one comes, and the record names a file before it is there. So a run that
    /// is killed at any point leaves no mix, and no file that the next run does not know as ours.
    pub fn commit(&self, release: &Release, changes: &Changes) -> Result<()> {
        self.remove(&changes.outdated)?;
        self.sync()?;
        self.write(RECORD, &serde_json::to_vec_pretty(&changes.record).context("write", self.path(RECORD))?)?;
        for file in &changes.downloads {
            let (partial, path) = (self.path(&partial_name(&file.name, &release.version)), self.path(&file.name));
            fs::rename(partial, &path).context("replace", &path)?;
        }
        self.write(&release.checksums_name, &release.checksum_file)
    }

    fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let (staged, path) = (self.path(STAGED_SUFFIX), self.path(name));
        unless_absent(fs::remove_file(&staged)).context("write", &path)?;
        let mut file = File::create_new(&staged).context("write", &path)?;
        file.write_all(content).and_then(|()| file.sync_all()).context("write", &path)?;
        fs::rename(&staged, &path).context("replace", &path)?;
        self.sync()
    }

    fn sync(&self) -> Result<()> {
        self.handle.iter().try_for_each(File::sync_all).context("sync", &self.path)
    }
}
