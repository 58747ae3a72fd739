//! Where each member of the tarball goes.

use std::path::{Path, PathBuf};

use host::mounts::Mounts;
use host::unit::UNIT_DIRS;
use host::{Result, Root};
use protocol::Failure;
use rke2::{RKE2, Role};
use rustix::fs::Access;
use rustix::io::Errno;

use crate::node::{Node, folder_option};

/// The prefix that the release's units and scripts name.
const DEFAULT_PREFIX: &str = "/usr/local";
const FALLBACK_PREFIX: &str = "/opt/rke2";
const UNIT_MEMBERS: &str = "lib/systemd/system";
/// Where the units of any other prefix go, as systemd would not find them below it.
const LOCAL_UNIT_DIR: &str = "/etc/systemd/system";

pub struct Layout {
    pub prefix: PathBuf,
    /// Destinations at which a link to /dev/null masks a unit.
    masks: Vec<PathBuf>,
}

impl Layout {
    pub fn choose(node: &Node, given: Option<&Path>) -> std::result::Result<Self, Failure> {
        let prefix = match (given, node.known_prefixes().next()) {
            (Some(given), _) => folder_option("prefix", given)?,
            (None, Some(existing)) => existing,
            (None, None) => fresh_prefix(&node.root)?.into(),
        };
        if !is_plain(&prefix) {
            return Err(Failure::new(format!(
                "the prefix '{}' cannot be written into a unit or a script: choose a folder below / whose path has \
                 only letters, digits and . _ - +",
                prefix.display()
            )));
        }
        let layout = Self { prefix, masks: Vec::new() };
        let units = unit_members().into_iter().filter_map(|unit| layout.destination(&unit));
        let masks = units.filter(|unit| node.root.canonical(unit).is_ok_and(|target| target == Path::new("/dev/null")));
        Ok(Self { masks: masks.collect(), ..layout })
    }

    pub fn binary(&self) -> PathBuf {
        RKE2.binary(&self.prefix)
    }

    /// `None` for a masked unit, which stays masked.
    pub fn destination(&self, member: &Path) -> Option<PathBuf> {
        let path = match member.file_name() {
            Some(name) if is_unit(member) => self.unit_dir().join(name),
            _ => self.prefix.join(member),
        };
        (!self.masks.contains(&path)).then_some(path)
    }

    pub fn folders(&self) -> [PathBuf; 4] {
        let below = |folder: &str| self.prefix.join(folder);
        [below("bin"), below(UNIT_MEMBERS), below("share").join(RKE2.name), self.unit_dir()]
    }

    /// Whether systemd would prefer this unit file to the one that is installed.
    pub fn is_overridden_by(&self, unit: &Path) -> bool {
        let installed = self.unit_dir();
        UNIT_DIRS.iter().map(Path::new).take_while(|dir| *dir != installed).any(|dir| unit.parent() == Some(dir))
    }

    pub fn needs_rewriting(&self, member: &Path) -> bool {
        !self.is_default() && (is_unit(member) || member == Path::new(&format!("bin/{}-uninstall.sh", RKE2.name)))
    }

    /// Only the first mention on a line is changed, which gives the same bytes as upstream's installer.
    pub fn rewrite(&self, text: &str) -> String {
        let prefix = self.prefix.to_string_lossy();
        text.split_inclusive('\n').map(|line| line.replacen(DEFAULT_PREFIX, &prefix, 1)).collect()
    }

    fn is_default(&self) -> bool {
        self.prefix == Path::new(DEFAULT_PREFIX)
    }

    fn unit_dir(&self) -> PathBuf {
        if self.is_default() { self.prefix.join(UNIT_MEMBERS) } else { LOCAL_UNIT_DIR.into() }
    }
}

pub fn binary_member() -> PathBuf {
    RKE2.binary("")
}

/// Without these, a tarball is no release.
pub fn required_members() -> impl Iterator<Item = PathBuf> {
    [binary_member()].into_iter().chain(unit_members())
}

/// A unit's own environment file, where operators keep settings such as a proxy.
pub fn is_environment(member: &Path) -> bool {
    unit_members().iter().any(|unit| unit.with_extension("env") == member)
}

fn unit_members() -> [PathBuf; 2] {
    Role::ALL.map(|role| Path::new(UNIT_MEMBERS).join(RKE2.unit(role)))
}

fn is_unit(member: &Path) -> bool {
    unit_members().iter().any(|unit| unit == member)
}

/// Whether the path means the same to systemd and to a shell, in or out of quotes.
fn is_plain(prefix: &Path) -> bool {
    let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    prefix.parent().is_some() && prefix.to_str().is_some_and(is_plain)
}

/// A /usr/local that is a mount of its own may not be there yet when systemd looks for units at boot.
fn fresh_prefix(root: &Root) -> Result<&'static str> {
    let folder = root.real(root.canonical(DEFAULT_PREFIX)?)?;
    let mut access = folder.ancestors().map(|folder| rustix::fs::access(folder, Access::WRITE_OK));
    let is_read_only =
        matches!(access.find(|access| *access != Err(Errno::NOENT)), Some(Err(Errno::ROFS | Errno::PERM)));
    Ok(if is_read_only || Mounts::read()?.is_mount_point(&folder) { FALLBACK_PREFIX } else { DEFAULT_PREFIX })
}
