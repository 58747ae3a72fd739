//! The node's files, as seen under `/` or under the folder that stands for it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::{Context, Error, Result};

/// The most that is read of a config, unit, certificate or state file.
pub const FILE_LIMIT: u64 = 4 << 20;

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

/// Methods take the node's own absolute paths. `Ok(None)` means that a file is absent; an error, that it is unknown.
#[derive(Clone, Debug)]
pub struct Root(PathBuf);

impl Root {
    /// The default of every `root` option.
    pub fn default_path() -> PathBuf {
        PathBuf::from("/")
    }

    pub fn live() -> Self {
        Self(Self::default_path())
    }

    pub fn new(path: &Path) -> Result<Self> {
        let folder = fs::canonicalize(path).context("open the root", path)?;
        if !folder.is_dir() {
            return Err(io::Error::from(io::ErrorKind::NotADirectory)).context("open the root", path);
        }
        Ok(Self(folder))
    }

    /// Whether systemd, the processes and the network belong to these files.
    pub fn is_live(&self) -> bool {
        self.0 == Path::new("/")
    }

    /// The node's path with its links followed as the node would follow them: they never lead out of the root.
    pub fn canonical(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        let mut pending = names(path);
        let mut resolved = PathBuf::from("/");
        let mut links = 0;
        while let Some(name) = pending.pop_front() {
            if name == ".." {
                resolved.pop();
                continue;
            }
            resolved.push(name);
            let Ok(target) = fs::read_link(self.beneath(&resolved)) else { continue };
            links += 1;
            if links > MAX_LINKS {
                return Err(rustix::io::Errno::LOOP).context("resolve", path);
            }
            resolved.pop();
            if target.is_absolute() {
                resolved = PathBuf::from("/");
            }
            pending = names(&target).into_iter().chain(pending).collect();
        }
        Ok(resolved)
    }

    /// Where this process finds the node's path.
    pub fn real(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        // The kernel must follow the links of /proc itself.
        if self.is_live() {
            return Ok(self.0.join(path));
        }
        Ok(self.beneath(&self.canonical(path)?))
    }

    /// As [`Self::real`], but a final link is not followed.
    pub fn real_entry(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => Ok(self.real(parent)?.join(name)),
            _ => self.real(path),
        }
    }

    fn beneath(&self, path: &Path) -> PathBuf {
        self.0.join(path.strip_prefix("/").unwrap_or(path))
    }

    pub fn metadata(&self, path: impl AsRef<Path>) -> Result<Option<Metadata>> {
        unless_absent(fs::metadata(self.real(&path)?)).context("inspect", path)
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> Result<bool> {
        Ok(self.metadata(path)?.is_some())
    }

    pub fn is_dir(&self, path: impl AsRef<Path>) -> Result<bool> {
        Ok(self.metadata(path)?.is_some_and(|found| found.is_dir()))
    }

    /// The target of a link; `None` for anything else.
    pub fn read_link(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        fs::read_link(self.real_entry(path).ok()?).ok()
    }

    pub fn open(&self, path: impl AsRef<Path>) -> Result<Option<File>> {
        unless_absent(open_regular(&self.real(&path)?)).context("read", path)
    }

    /// Reads up to [`FILE_LIMIT`] bytes.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
        self.open(&path)?.map(|file| read_limited(file, FILE_LIMIT).context("read", &path)).transpose()
    }

    /// Reads text, with invalid UTF-8 replaced.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<Option<String>> {
        Ok(self.read(path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Reads a file that must be there.
    pub fn require(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let absent = || Error::new(format!("read {}", path.as_ref().display()), io::ErrorKind::NotFound.into());
        self.read(&path)?.ok_or_else(absent)
    }

    /// The entries of a folder as node paths, sorted bytewise; none if it is absent.
    pub fn list(&self, dir: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let dir = dir.as_ref();
        let entries = unless_absent(fs::read_dir(self.real(dir)?)).context("list", dir)?;
        let paths = entries.into_iter().flatten().map(|entry| Ok(dir.join(entry.context("list", dir)?.file_name())));
        let mut paths = paths.collect::<Result<Vec<_>>>()?;
        paths.sort();
        Ok(paths)
    }
}

fn names(path: &Path) -> VecDeque<OsString> {
    let steps = path.components().filter(|step| matches!(step, Component::Normal(_) | Component::ParentDir));
    steps.map(|step| step.as_os_str().to_owned()).collect()
}

pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Opens a regular file. A FIFO or a device in its place would block or never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = File::from(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

pub fn read_limited(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {} KiB", limit >> 10)));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn tree() -> (tempfile::TempDir, Root) {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir_all(dir.path().join("etc")).unwrap();
        fs::write(dir.path().join("etc/passwd"), "inside").unwrap();
        let root = Root::new(dir.path()).unwrap();
        (dir, root)
    }

    #[test]
    fn links_never_lead_out_of_the_root() {
        let (dir, root) = tree();
        symlink("/etc", dir.path().join("absolute")).unwrap();
        symlink("../../../../etc/passwd", dir.path().join("relative")).unwrap();
        for path in ["/absolute/passwd", "/relative", "/../../etc/passwd"] {
            assert_eq!(root.read_text(path).unwrap().as_deref(), Some("inside"), "{path}");
        }
    }

    #[test]
    fn absent_differs_from_unreadable() {
        let (dir, root) = tree();
        symlink("loop", dir.path().join("loop")).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, dir.path().join("fifo"), Mode::RWXU).unwrap();
        File::create(dir.path().join("huge")).unwrap().set_len(FILE_LIMIT + 1).unwrap();
        assert_eq!(root.read("/etc/nothing").unwrap(), None);
        for path in ["/loop", "/fifo", "/huge", "/etc"] {
            assert!(root.read(path).unwrap_err().to_string().contains(path), "{path}");
        }
    }
}
