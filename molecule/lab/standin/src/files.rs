//! File helpers whose errors name the path, as Go's do.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const PRIVATE: u32 = 0o600;
pub const PUBLIC: u32 = 0o644;

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    fs::read_to_string(path).with_context(|| format!("open {}", path.display()))
}

fn make_parent(path: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

pub fn write(path: impl AsRef<Path>, mode: u32, content: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    let staged = path.with_added_extension("tmp");
    let replace = || {
        make_parent(path)?;
        let mut file = File::options().write(true).create(true).truncate(true).mode(mode).open(&staged)?;
        file.set_permissions(fs::Permissions::from_mode(mode))?;
        file.write_all(content.as_ref())?;
        fs::rename(&staged, path)
    };
    replace().with_context(|| format!("write {}", path.display()))
}

/// The trimmed content of a file that is made on first use.
pub fn remembered(path: impl AsRef<Path>, make: impl FnOnce() -> String) -> Result<String> {
    if !path.as_ref().exists() {
        write(&path, PRIVATE, make())?;
    }
    Ok(read(path)?.trim().to_owned())
}

/// Adds to a log. A line that cannot be written is lost.
pub fn append(path: impl AsRef<Path>, text: &str) {
    let path = path.as_ref();
    let _ = make_parent(path)
        .and_then(|()| File::options().append(true).create(true).open(path)?.write_all(text.as_bytes()));
}

pub fn link(target: impl AsRef<Path>, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let _ = fs::remove_file(path);
    make_parent(path)
        .and_then(|()| std::os::unix::fs::symlink(target, path))
        .with_context(|| format!("symlink {}", path.display()))
}

/// A folder's entries, sorted; none if it is absent.
pub fn list(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
