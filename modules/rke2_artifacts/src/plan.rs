//! Decides what to download and what to remove. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use finding::Finding;
use protocol::{Diff, Failure};
use rke2::artifact::{Checksums, checksums_name, tarball_name};
use rke2::{Arch, RKE2, Version, faults};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::bundles;

pub const RECORD_FORMAT: u32 = 1;
const PARTIAL_SUFFIX: &str = ".drover-partial";

/// What we put into a folder. The files' own names do not tell their release.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub version: Version,
    /// Names and digests.
    pub files: BTreeMap<String, String>,
}

/// What a folder holds.
#[derive(Default)]
pub struct Contents {
    pub names: BTreeSet<String>,
    /// Of the files that were asked for, or that an install on this CPU would read.
    pub digests: BTreeMap<String, String>,
    pub checksum_file: Option<Vec<u8>>,
    pub record: Option<Record>,
}

impl Contents {
    /// The checksum file, if it is still the one that we downloaded for this release.
    pub fn checksum_file_of(&self, version: &Version, arch: Arch) -> Option<Vec<u8>> {
        let record = self.record.as_ref().filter(|record| record.version == *version)?;
        let recorded = record.files.get(&checksums_name(arch))?;
        self.checksum_file.clone().filter(|file| digest(file) == *recorded)
    }

    fn has(&self, file: &Artifact) -> bool {
        self.digests.get(&file.name) == Some(&file.digest)
    }
}

#[derive(Clone)]
pub struct Artifact {
    pub name: String,
    pub digest: String,
}

/// The part of a release that was asked for.
pub struct Release {
    pub version: Version,
    pub checksums_name: String,
    pub checksum_file: Vec<u8>,
    checksums: Checksums,
    files: Vec<Artifact>,
}

impl Release {
    pub fn new(
        version: Version,
        arch: Arch,
        checksum_file: Vec<u8>,
        bundles: &[String],
        contents: &Contents,
    ) -> Result<Self, Failure> {
        let (checksums, checksums_name) = (Checksums::parse(&checksum_file), checksums_name(arch));
        if checksums.is_empty() {
            let finding = faults::ARTIFACT_FORMAT.error(format!("{checksums_name} of {version} holds no digest"));
            return Err(finding.remedy("Check `url`: a login or error page may have come in the file's place.").into());
        }
        let mut files: Vec<Artifact> = Vec::new();
        let bundles = bundles.iter().map(|bundle| bundles::file_names(bundle, arch));
        for names in [vec![tarball_name(&RKE2, arch)]].into_iter().chain(bundles) {
            let listed = |name: &String| Some(Artifact { name: name.clone(), digest: checksums.digest(name)?.into() });
            // A packing that is here already beats a better one.
            let file = names.iter().filter_map(listed).min_by_key(|file| !contents.has(file)).ok_or_else(|| {
                faults::ARTIFACT_MISSING
                    .error(format!("{checksums_name} of {version} does not list {}", names.join(" or ")))
                    .remedy("Check the bundle's name, and that this release has it for this CPU.")
            })?;
            if files.iter().all(|other| other.name != file.name) {
                files.push(file);
            }
        }
        Ok(Self { version, checksums_name, checksum_file, checksums, files })
    }

    pub fn names(&self) -> Vec<String> {
        [&self.checksums_name].into_iter().chain(self.files.iter().map(|file| &file.name)).cloned().collect()
    }
}

pub struct Changes {
    /// Partial files that nothing will resume.
    pub leftovers: Vec<String>,
    pub downloads: Vec<Artifact>,
    /// What we downloaded for another release.
    pub outdated: Vec<String>,
    pub record: Record,
    is_recorded: bool,
}

impl Changes {
    pub fn new(release: &Release, contents: &Contents) -> Self {
        let version = &release.version;
        let (present, downloads): (Vec<_>, Vec<_>) = release.files.iter().cloned().partition(|file| contents.has(file));

        let is_same_release = contents.record.as_ref().is_some_and(|record| record.version == *version);
        let ours = contents.record.iter().flat_map(|record| record.files.clone());
        let (mut files, outdated): (BTreeMap<_, _>, BTreeMap<_, _>) = ours
            .filter(|(name, _)| contents.names.contains(name))
            .partition(|(name, _)| is_same_release || present.iter().any(|file| file.name == *name));
        files.extend(downloads.iter().map(|file| (file.name.clone(), file.digest.clone())));
        files.insert(release.checksums_name.clone(), digest(&release.checksum_file));
        let record = Record { format: RECORD_FORMAT, version: version.clone(), files };

        let is_resumable = |name: &str| {
            name.ends_with(&partial_ending(version))
                && present.iter().all(|file| partial_name(&file.name, version) != name)
        };
        let leftovers = contents.names.iter().filter(|name| name.ends_with(PARTIAL_SUFFIX) && !is_resumable(name));
        let is_recorded = contents.checksum_file.as_ref() == Some(&release.checksum_file)
            && contents.record.as_ref() == Some(&record);
        let outdated = outdated.into_keys().collect();
        Self { leftovers: leftovers.cloned().collect(), downloads, outdated, record, is_recorded }
    }

    pub fn is_empty(&self) -> bool {
        self.is_recorded && self.downloads.is_empty() && self.leftovers.is_empty()
    }

    pub fn diff(&self, dest: &Path, contents: &Contents) -> Diff {
        let describe = |record: &Record| {
            let files = record.files.iter().map(|(name, digest)| format!("{digest}  {name}\n"));
            format!("{}\n{}", record.version, files.collect::<String>())
        };
        let downloads: String = self.downloads.iter().map(|file| format!("download {}\n", file.name)).collect();
        Diff {
            subject: dest.display().to_string(),
            before: contents.record.as_ref().map(describe).unwrap_or_default(),
            after: describe(&self.record) + &downloads,
        }
    }
}

/// Warns of files that stay in the folder, and that an install would refuse.
pub fn strangers(release: &Release, contents: &Contents, changes: &Changes) -> Vec<Finding> {
    let names = release.names();
    let staying = contents.digests.iter().filter(|(name, _)| !names.contains(name) && !changes.outdated.contains(name));
    let strangers = staying.filter(|(name, digest)| release.checksums.digest(name) != Some(digest.as_str()));
    let warn = |(name, _)| {
        faults::ARTIFACT_CHECKSUM
            .warning(format!("{name} is in the folder, but does not belong to {}", release.version))
            .remedy("Remove it, or add it to `bundles` to have it replaced.")
    };
    strangers.map(warn).collect()
}

/// Hidden, tied to its release, and with a suffix that neither RKE2 nor an install reads.
pub fn partial_name(name: &str, version: &Version) -> String {
    format!(".{name}{}", partial_ending(version))
}

fn partial_ending(version: &Version) -> String {
    format!(".{}{PARTIAL_SUFFIX}", version.tag())
}

fn digest(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}
