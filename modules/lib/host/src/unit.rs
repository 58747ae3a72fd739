//! A role's unit, found and read from disk as systemd would, so that it also works under a root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rke2::unit::Launch;
use rke2::{Distribution, Role};

use crate::{Result, Root};

/// Where systemd looks for units, from the highest precedence down.
pub const UNIT_DIRS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

#[derive(Clone, Debug)]
pub struct UnitFile {
    pub path: PathBuf,
    pub masked: bool,
    /// Whether it starts at boot.
    pub enabled: bool,
    pub launch: Launch,
}

impl UnitFile {
    pub fn find(root: &Root, distribution: &Distribution, role: Role) -> Result<Option<Self>> {
        let (name, stem) = (distribution.unit(role), distribution.unit_stem(role));
        let mut masked = false;
        for path in UNIT_DIRS.map(|dir| Path::new(dir).join(&name)) {
            // A mask hides a unit, but the unit below it still says where RKE2 is.
            if root.read_link(&path).is_some_and(|target| target == Path::new("/dev/null")) {
                masked = true;
            } else if let Some(text) = root.read_text(&path)? {
                let mut launch = Launch::default();
                launch.apply(&text, stem);
                for drop_in in drop_ins(root, &name)? {
                    launch.apply(&root.read_text(drop_in)?.unwrap_or_default(), stem);
                }
                return Ok(Some(Self { path, masked, enabled: !masked && is_enabled(root, &name), launch }));
            }
        }
        Ok(None)
    }
}

/// Whether the unit of this name starts at boot.
pub fn is_enabled(root: &Root, name: &str) -> bool {
    root.read_link(Path::new("/etc/systemd/system/multi-user.target.wants").join(name)).is_some()
}

/// The drop-in that keeps this role's unit from starting on a node that has the other role.
pub fn role_block(distribution: &Distribution, role: Role) -> PathBuf {
    format!("/etc/systemd/system/{}.d/drover-other-role.conf", distribution.unit(role)).into()
}

/// Sorted by file name; of two with one name, the folder with the higher precedence wins.
fn drop_ins(root: &Root, name: &str) -> Result<Vec<PathBuf>> {
    let mut by_name = BTreeMap::new();
    for dir in UNIT_DIRS.iter().rev() {
        let files = root.list(Path::new(dir).join(format!("{name}.d")))?;
        let files = files.into_iter().filter(|file| file.extension().is_some_and(|suffix| suffix == "conf"));
        by_name.extend(files.map(|file| (file.file_name().map(ToOwned::to_owned), file)));
    }
    let is_masked = |file: &PathBuf| root.read_link(file).is_some_and(|target| target == Path::new("/dev/null"));
    Ok(by_name.into_values().filter(|file| !is_masked(file)).collect())
}
