//! Whether the new files fit. It is asked before each is written, so that a disk that etcd shares is never filled,
//! and so that check mode can tell.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rustix::fs::Access;

/// The bytes that are still unclaimed, by device.
#[derive(Default)]
pub struct Space(Mutex<BTreeMap<u64, u64>>);

impl Space {
    /// Counts a file as deleted.
    pub fn release(&self, file: &Path) -> io::Result<()> {
        let (metadata, disk) = (file.symlink_metadata()?, rustix::fs::statvfs(file.parent().unwrap_or(file))?);
        let mut devices = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let free = devices.entry(metadata.dev()).or_insert(disk.f_bfree.saturating_mul(disk.f_frsize));
        *free = free.saturating_add(metadata.blocks() * 512);
        Ok(())
    }

    /// Claims room for a file at a path of this process. Its folder need not exist yet.
    pub fn claim(&self, file: &Path, size: u64) -> io::Result<()> {
        let folder = file.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(file);
        let metadata = folder.metadata()?;
        if !metadata.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        rustix::fs::access(folder, Access::WRITE_OK)?;
        let disk = rustix::fs::statvfs(folder)?;
        // A file system with no fixed size reports none.
        if disk.f_blocks == 0 {
            return Ok(());
        }
        let mut devices = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let free = devices.entry(metadata.dev()).or_insert(disk.f_bfree.saturating_mul(disk.f_frsize));
        *free = free.checked_sub(size).ok_or_else(|| {
            let why = format!("no space left on device: it needs {} KiB, and {} KiB are left", size >> 10, *free >> 10);
            io::Error::new(io::ErrorKind::StorageFull, why)
        })?;
        Ok(())
    }
}
