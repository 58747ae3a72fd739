//! Whether the distribution's RPM is installed. Its SELinux policy is a package of its own, and says nothing.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use memchr::memmem;
use rke2::unit::Launch;
use rke2::{Distribution, Role};

use crate::{Context, Result, Root, command};

pub const PREFIX: &str = "/usr";

const UNIT_DIR: &str = "/usr/lib/systemd/system";
const DATABASE_DIRS: [&str; 3] = ["/usr/lib/sysimage/rpm", "/var/lib/rpm", "/usr/share/rpm"];
const DATABASE_FILES: [&str; 4] = ["rpmdb.sqlite", "rpmdb.sqlite-wal", "Packages.db", "Packages"];
const DATABASE_LIMIT: u64 = 2 << 30;
const RPM_PATIENCE: Duration = Duration::from_secs(20);

/// The files decide where they can: they cost nothing, and a database keeps traces of erased packages.
pub fn is_installed(root: &Root, distribution: &Distribution) -> Result<bool> {
    let binary = distribution.binary(PREFIX);
    let has_binary = root.read_link(&binary).is_none() && root.exists(&binary)?;
    if !has_binary && !root.is_dir(Path::new(PREFIX).join("share").join(distribution.name))? {
        return Ok(false);
    }
    // A tarball's units either name /usr/local, or were moved to /etc and left their environment files behind.
    let mut from_tarball = false;
    for role in Role::ALL {
        let (unit, mut launch) = (Path::new(UNIT_DIR).join(distribution.unit(role)), Launch::default());
        launch.apply(&root.read_text(&unit)?.unwrap_or_default(), distribution.unit_stem(role));
        if launch.program() == Some(&binary) {
            return Ok(true);
        }
        from_tarball |= root.exists(unit.with_extension("env"))?;
    }
    if from_tarball || !has_binary {
        return Ok(false);
    }
    is_in_database(root, &format!("{}-common", distribution.name))
}

fn is_in_database(root: &Root, package: &str) -> Result<bool> {
    let mut searched = Vec::new();
    for path in DATABASE_DIRS.iter().flat_map(|dir| DATABASE_FILES.map(|file| Path::new(dir).join(file))) {
        let path = root.canonical(path)?;
        let Some(file) = root.open(&path)?.filter(|_| !searched.contains(&path)) else { continue };
        if contains(file, package.as_bytes()).context("read", &path)? {
            return Ok(true);
        }
        searched.push(path);
    }
    // Only a database in a place or format that is unknown here is worth starting rpm for.
    match command::find("rpm").filter(|_| searched.is_empty() && root.is_live()) {
        Some(rpm) => Ok(command::run(Command::new(rpm).args(["-q", package]), RPM_PATIENCE)?.status.success()),
        None => Ok(false),
    }
}

fn contains(file: File, needle: &[u8]) -> io::Result<bool> {
    let (mut file, mut window) = (file.take(DATABASE_LIMIT), Vec::new());
    while file.by_ref().take(256 << 10).read_to_end(&mut window)? > 0 {
        if memmem::find(&window, needle).is_some() {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(needle.len()));
    }
    Ok(false)
}
