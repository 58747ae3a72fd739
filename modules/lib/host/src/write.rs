//! Writes that leave each file old or new, never partial: staged, synced and renamed, under a lock.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use crate::root::unless_absent;
use crate::{Context, Error, Result, Root};

/// RKE2 picks images, manifests and drop-ins by suffix, so it never sees a staged file.
pub const STAGED_SUFFIX: &str = ".drover-staged";

const LOCK_PATIENCE: Duration = Duration::from_secs(60);

/// Keeps other Drover modules from writing to the node. The kernel releases it when the process ends.
pub struct Lock {
    _held: File,
}

impl Lock {
    /// Locks the root folder itself, so that taking the lock writes nothing and works on a full disk.
    pub fn acquire(root: &Root) -> Result<Self> {
        let folder = File::open(root.real("/")?).context("lock", "/")?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match folder.try_lock() {
                Ok(()) => return Ok(Self { _held: folder }),
                Err(TryLockError::Error(error)) => return Err(error).context("lock", "/"),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(Duration::from_millis(50)),
                Err(TryLockError::WouldBlock) => {
                    let why = format!("another run has held it for {} s; let it finish", LOCK_PATIENCE.as_secs());
                    return Err(Error::other("lock the node", why));
                }
            }
        }
    }
}

/// A file being written beside its destination. Dropping it removes it.
///
/// Its name is fixed, so the next run overwrites what a killed one left behind.
pub struct Staged {
    file: File,
    staged: PathBuf,
    real: PathBuf,
    path: PathBuf,
}

impl Staged {
    /// Starts the node's file `path`, which has `mode` from the moment it exists. A link at `path` is written through.
    pub fn create(root: &Root, path: &Path, mode: u32, _lock: &Lock) -> Result<Self> {
        let real = root.real(root.canonical(path)?)?;
        let mut staged = OsString::from(&real);
        staged.push(STAGED_SUFFIX);
        if let Some(folder) = real.parent() {
            DirBuilder::new().recursive(true).mode(0o755).create(folder).context("create the folder of", path)?;
        }
        unless_absent(fs::remove_file(&staged)).context("stage", path)?;
        let file = OpenOptions::new().read(true).write(true).create_new(true).mode(mode).open(&staged);
        let staged = Self { file: file.context("stage", path)?, staged: staged.into(), real, path: path.to_owned() };
        staged.file.set_permissions(Permissions::from_mode(mode)).context("stage", path)?;
        Ok(staged)
    }

    /// Stages a whole file, so that a full disk shows before anything is replaced.
    pub fn with_content(root: &Root, path: &Path, mode: u32, content: &[u8], lock: &Lock) -> Result<Self> {
        let staged = Self::create(root, path, mode, lock)?;
        staged.file().write_all(content).context("write", path)?;
        staged.sync()?;
        Ok(staged)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().context("write", &self.path)
    }

    pub fn commit(self) -> Result<()> {
        self.sync()?;
        fs::rename(&self.staged, &self.real).context("replace", &self.path)?;
        sync_parent(&self.real).context("sync the folder of", &self.path)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // After a commit there is nothing left to remove.
        let _ = fs::remove_file(&self.staged);
    }
}

pub fn write_file(root: &Root, path: &Path, mode: u32, content: &[u8], lock: &Lock) -> Result<()> {
    Staged::with_content(root, path, mode, content, lock)?.commit()
}

/// Removes a file or a link, if it is there.
pub fn remove_file(root: &Root, path: &Path, _lock: &Lock) -> Result<()> {
    let real = root.real_entry(path)?;
    match unless_absent(fs::remove_file(&real)).context("remove", path)? {
        Some(()) => sync_parent(&real).context("sync the folder of", path),
        None => Ok(()),
    }
}

fn sync_parent(path: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_changes_only_at_its_commit() {
        let dir = tempfile::tempdir().unwrap();
        let root = Root::new(dir.path()).unwrap();
        let lock = Lock::acquire(&root).unwrap();
        let path = Path::new("/etc/secret");
        write_file(&root, path, 0o600, b"old", &lock).unwrap();

        drop(Staged::with_content(&root, path, 0o600, b"abandoned", &lock).unwrap());
        assert_eq!(root.list("/etc").unwrap(), [path]);

        std::mem::forget(Staged::with_content(&root, path, 0o644, b"killed", &lock).unwrap());
        assert_eq!(root.require(path).unwrap(), b"old");

        write_file(&root, path, 0o600, b"new", &lock).unwrap();
        assert_eq!(root.list("/etc").unwrap(), [path]);
        assert_eq!(root.require(path).unwrap(), b"new");
        assert_eq!(root.metadata(path).unwrap().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
