//! The mount table of this process. Its paths are this process's own, with links resolved.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::root::read_limited;
use crate::{Context, Result};

const MOUNTINFO: &str = "/proc/self/mountinfo";

/// A node full of pods has thousands of mounts, some with kilobytes of options.
const TABLE_LIMIT: u64 = 32 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub point: PathBuf,
    pub fs_type: String,
    pub source: String,
    /// Those of the mount, then those of its file system.
    pub options: Vec<String>,
}

impl Mount {
    pub fn has_option(&self, option: &str) -> bool {
        self.options.iter().any(|set| set == option)
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let text = |field: &[u8]| String::from_utf8_lossy(&unescape(field)).into_owned();
        let mut fields = line.split(|byte| *byte == b' ');
        let point = OsString::from_vec(unescape(fields.nth(4)?)).into();
        let own_options = fields.next()?;
        let mut fields = fields.skip_while(|field| *field != b"-").skip(1);
        let (fs_type, source) = (text(fields.next()?), text(fields.next()?));
        let options = [own_options, fields.next()?].into_iter().flat_map(|list| list.split(|byte| *byte == b','));
        Some(Self { point, fs_type, source, options: options.map(text).collect() })
    }
}

/// In the order in which they were mounted.
#[derive(Clone, Debug, Default)]
pub struct Mounts(Vec<Mount>);

impl Mounts {
    pub fn read() -> Result<Self> {
        let table = File::open(MOUNTINFO).and_then(|file| read_limited(file, TABLE_LIMIT));
        Ok(Self::parse(&table.context("read", MOUNTINFO)?))
    }

    pub fn parse(table: &[u8]) -> Self {
        Self(table.split(|byte| *byte == b'\n').filter_map(Mount::parse).collect())
    }

    /// The mount that holds a path, which need not exist. Of several on one point, the last hides the others.
    pub fn of(&self, path: &Path) -> Option<&Mount> {
        self.0.iter().filter(|mount| path.starts_with(&mount.point)).max_by_key(|mount| mount.point.as_os_str().len())
    }

    pub fn is_mount_point(&self, path: &Path) -> bool {
        self.0.iter().any(|mount| mount.point == path)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Mount> {
        self.0.iter()
    }
}

/// The kernel writes a space, tab, newline or backslash as a backslash and three octal digits.
fn unescape(mut field: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(field.len());
    while let [first, rest @ ..] = field {
        let escape = rest.split_at_checked(3).filter(|_| *first == b'\\');
        let decoded =
            escape.and_then(|(code, rest)| Some((u8::from_str_radix(str::from_utf8(code).ok()?, 8).ok()?, rest)));
        let (byte, rest) = decoded.unwrap_or((*first, rest));
        bytes.push(byte);
        field = rest;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &[u8] = b"20 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n\
        21 20 8:2 / /var rw - xfs /dev/sda2 rw\n\
        22 21 0:9 / /var rw,noexec shared:2 master:3 - tmpfs  ro,size=4k\n\
        not a mount\n\
        23 20 8:1 /srv /my\\040data rw - ext4 /dev/sda1 rw\n";

    #[test]
    fn a_path_belongs_to_the_innermost_and_last_mount() {
        let mounts = Mounts::parse(TABLE);
        let var = mounts.of(Path::new("/var/lib/rancher")).unwrap();
        assert_eq!(var.fs_type, "tmpfs");
        assert!(var.has_option("noexec") && var.has_option("ro") && !var.has_option("exec"));
        assert_eq!(mounts.of(Path::new("/variant")).unwrap().point, Path::new("/"));
        assert!(mounts.is_mount_point(Path::new("/my data/")) && !mounts.is_mount_point(Path::new("/var/lib")));
    }

    #[test]
    fn reads_the_kernels_table() {
        assert_eq!(Mounts::read().unwrap().of(Path::new("/proc/self")).unwrap().fs_type, "proc");
    }
}
