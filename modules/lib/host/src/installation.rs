//! Which binary a node has, where it lies and how it got there.

pub mod record;
mod rpm;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rke2::{Arch, Distribution, Role, Version};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::record::Record;
use crate::unit::UnitFile;
use crate::{Result, Root, executable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Tar,
    Rpm,
    Binary,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Installation {
    pub binary: Option<PathBuf>,
    /// The folder above the binary's `bin`.
    pub prefix: Option<PathBuf>,
    pub method: Option<Method>,
    pub version: Option<Version>,
    pub arch: Option<Arch>,
    /// Why the binary is unusable.
    pub damage: Option<String>,
    /// Further copies; a link to the same file is none.
    pub other_binaries: Vec<PathBuf>,
    /// Whether our own install was interrupted.
    pub unfinished: bool,
    /// Whether the RPM is installed, even if its binary is gone or is not the one in use.
    pub has_rpm: bool,
}

impl Installation {
    pub fn read(root: &Root, distribution: &'static Distribution, unit: Option<&UnitFile>) -> Result<Self> {
        let record = Record::read(root)?.filter(|record| record.version.distribution() == distribution.id);
        let unfinished = record.as_ref().is_some_and(|record| record.unfinished);
        let has_rpm = rpm::is_installed(root, distribution)?;

        let prefixes = record.iter().map(|record| record.prefix.as_path());
        let prefixes = prefixes.chain(distribution.prefixes.iter().map(Path::new));
        let mut candidates: Vec<_> = prefixes.map(|prefix| distribution.binary(prefix)).collect();
        // A link that only puts the binary on PATH does not say where it is installed.
        candidates.sort_by_cached_key(|path| root.read_link(path).is_some());
        let launched = unit.and_then(|unit| launched_binary(unit, distribution));
        let mut binaries = distinct_files(root, launched.into_iter().chain(candidates))?.into_iter();
        let Some(binary) = binaries.next() else { return Ok(Self { unfinished, has_rpm, ..Self::default() }) };

        // With a merged /usr, /bin/rke2 is /usr/bin/rke2.
        let resolved = root.canonical(&binary)?;
        let prefix = prefix_of(&binary, distribution).or_else(|| prefix_of(&resolved, distribution));
        let method = match &prefix {
            _ if has_rpm && resolved == distribution.binary(rpm::PREFIX) => Method::Rpm,
            Some(prefix) if !distribution.is_one_binary && has_tarball_files(root, distribution, prefix)? => {
                Method::Tar
            }
            _ => Method::Binary,
        };
        let executable::Executable { version, arch, damage } = executable::examine(distribution, &root.real(&binary)?)?;
        let (binary, method, other_binaries) = (Some(binary), Some(method), binaries.collect());
        Ok(Self { binary, prefix, method, version, arch, damage, other_binaries, unfinished, has_rpm })
    }
}

/// The binary that a unit starts, whether or not it exists. Behind a wrapper such as `env` or `sh -c` it is an argument.
pub fn launched_binary(unit: &UnitFile, distribution: &Distribution) -> Option<PathBuf> {
    let command = &unit.launch.command;
    let words = command.iter().take(1).map(String::as_str);
    let words = words.chain(command.iter().skip(1).flat_map(|argument| argument.split_whitespace()));
    let paths: Vec<_> = words.map(Path::new).collect();
    let is_subcommand = |word: &Path| Role::ALL.iter().any(|role| word == Path::new(&role.to_string()));
    let is_binary = |path: &Path| {
        let suffix = path.file_name().and_then(|name| name.to_str()?.strip_prefix(distribution.name));
        // People keep the name of the download, or add the version to it.
        let is_renamed =
            |suffix: &str| suffix.starts_with(".linux-") || suffix.trim_start_matches(['-', '_']).starts_with("v1.");
        path.is_absolute() && suffix.is_some_and(|suffix| suffix.is_empty() || is_renamed(suffix))
    };
    let before_subcommand = paths.iter().take_while(|word| !is_subcommand(word));
    before_subcommand.filter(|path| is_binary(path)).last().map(PathBuf::from)
}

/// The prefix under which an installer would have put this binary.
pub fn prefix_of(binary: &Path, distribution: &Distribution) -> Option<PathBuf> {
    let prefix = binary.parent()?.parent()?;
    (prefix.parent().is_some() && distribution.binary(prefix) == binary).then(|| prefix.to_owned())
}

fn distinct_files(root: &Root, paths: impl Iterator<Item = PathBuf>) -> Result<Vec<PathBuf>> {
    let (mut files, mut seen) = (Vec::new(), Vec::new());
    for path in paths {
        let identity = root.metadata(&path)?.map(|found| (found.dev(), found.ino()));
        if identity.is_some() && !seen.contains(&identity) {
            seen.push(identity);
            files.push(path);
        }
    }
    Ok(files)
}

fn has_tarball_files(root: &Root, distribution: &Distribution, prefix: &Path) -> Result<bool> {
    let name = distribution.name;
    let environment = Role::ALL.map(|role| format!("lib/systemd/system/{}.env", distribution.unit_stem(role)));
    for companion in [format!("share/{name}"), format!("bin/{name}-uninstall.sh")].into_iter().chain(environment) {
        if root.exists(prefix.join(companion))? {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests;
