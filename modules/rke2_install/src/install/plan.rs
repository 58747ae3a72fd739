//! The decisions of an install, from plain data.

use std::path::{Path, PathBuf};

use finding::Finding;
use host::installation::record::{Placed, Record};
use protocol::Diff;
use rke2::artifact::{BundleName, Compression};
use rke2::{RKE2, Version, faults};

use super::source::Source;
use crate::node::lines;

/// The node's files after the install, and those that have to go.
#[derive(Debug, Default)]
pub struct Ledger {
    pub files: Vec<Placed>,
    pub superseded: Vec<Placed>,
}

impl Ledger {
    /// `previous` are the recorded files that are still untouched.
    pub fn new(previous: Vec<Placed>, wanted: Vec<Placed>, is_same_entry: impl Fn(&Path, &Path) -> bool) -> Self {
        let mut ledger = Self { files: wanted.clone(), superseded: Vec::new() };
        for old in previous {
            if let Some(file) = ledger.files.iter_mut().find(|file| is_same_entry(&file.path, &old.path)) {
                file.ours |= old.ours && old.stamp == file.stamp;
                continue;
            }
            // People delete bundles from the source folder to free space. The node still needs them.
            let is_current = old.member.is_none() && wanted.iter().all(|new| new.release == old.release);
            if is_current && !has_successor(&old, &wanted) {
                ledger.files.push(old);
            } else if old.ours {
                ledger.superseded.push(old);
            }
        }
        ledger
    }

    pub fn images(&self) -> Vec<PathBuf> {
        self.files.iter().filter(|file| file.member.is_none()).map(|file| file.path.clone()).collect()
    }

    /// What an operator should know before restarting on a new release. `staged` lists the images folder.
    pub fn upgrade_warnings(&self, staged: &[PathBuf]) -> Vec<Finding> {
        let has_runtime =
            |files: &[Placed]| files.iter().any(|file| bundle(&file.path).is_some_and(|b| b.holds_runtime()));
        let is_known = |path: &Path| self.files.iter().chain(&self.superseded).any(|file| file.path == path);
        let foreign = lines(staged.iter().filter(|path| bundle(path).is_some() && !is_known(path)));
        let mut warnings = Vec::new();
        if has_runtime(&self.superseded) && !has_runtime(&self.files) {
            warnings
                .push(faults::IMAGES_MISSING.warning("the old release had image bundles, and src has no core bundle"));
        }
        if !foreign.is_empty() {
            let summary = "bundles that Drover did not stage stay, and RKE2 imports them at every start";
            warnings.push(faults::INSTALL_LEFT_BEHIND.warning(summary).evidence_lines(foreign));
        }
        warnings
    }
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn bundle(path: &Path) -> Option<BundleName> {
    BundleName::parse(&RKE2, file_name(path))
}

/// The same archive, in another packing or another data dir.
fn has_successor(old: &Placed, wanted: &[Placed]) -> bool {
    let stem = |file: &Placed| Compression::split(file_name(&file.path)).map(|(stem, _)| stem.to_owned());
    wanted.iter().any(|new| new.member.is_none() && stem(new) == stem(old))
}

pub fn is_from_tarball(record: &Record, digest: Option<&str>) -> bool {
    record.files.iter().filter(|file| file.member.is_some()).all(|file| Some(file.origin.as_str()) == digest)
}

pub fn downgrade(installed: &Version, wanted: &Version) -> Option<Finding> {
    (wanted < installed).then(|| {
        let finding = faults::VERSION_DOWNGRADE.error(format!("{wanted} is older than the installed {installed}"));
        finding.remedy(format!("{} To go back on purpose, set allow_downgrade.", faults::VERSION_DOWNGRADE.remedy))
    })
}

pub fn wrong_release(found: Option<&Version>, wanted: Option<&Version>, source: &Source) -> Option<Finding> {
    let (found, wanted, tarball) = (found?, wanted?, source.tarball.as_ref()?);
    (found != wanted).then(|| tarball.error(&faults::ARTIFACT_VERSION, format!("holds {found}, not {wanted}")))
}

/// After a move to another prefix, a binary that someone else installed stays where it is.
pub fn old_copy(old: Option<&Path>, new: &Path, ledger: &Ledger) -> Option<Finding> {
    let old = old.filter(|old| *old != new && !ledger.superseded.iter().any(|file| file.path == *old))?;
    let summary = format!("{} stays beside the new {}", old.display(), new.display());
    Some(faults::INSTALL_LEFT_BEHIND.warning(summary))
}

pub fn diff(installed: Option<&Version>, version: &Version, written: &[PathBuf], removed: &[PathBuf]) -> Diff {
    let text = |version: Option<&Version>, files: &[PathBuf]| {
        let heading = version.map(|version| format!("version: {version}"));
        heading.into_iter().chain(lines(files)).map(|line| line + "\n").collect()
    };
    Diff { subject: RKE2.name.to_owned(), before: text(installed, removed), after: text(Some(version), written) }
}

#[cfg(test)]
mod tests {
    use host::installation::record::Stamp;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn archives(patches: std::ops::Range<u8>) -> impl Strategy<Value = Vec<Placed>> {
        let files = prop::collection::btree_map("/(a|b)/(core|canal)\\.tar\\.(zst|gz)", (patches, any::<bool>()), 1..5);
        files.prop_map(|files| {
            let placed = |(path, (patch, ours)): (String, _)| Placed {
                path: path.into(),
                stamp: Stamp::default(),
                release: format!("v1.33.{patch}+rke2r1").parse().unwrap(),
                origin: String::new(),
                member: None,
                ours,
            };
            files.into_iter().map(placed).collect()
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn only_our_own_unwanted_files_go_and_a_second_plan_is_empty(previous in archives(1..3), wanted in archives(2..3)) {
            let ledger = Ledger::new(previous.clone(), wanted.clone(), |a, b| a == b);
            for gone in &ledger.superseded {
                prop_assert!(gone.ours && previous.contains(gone));
                prop_assert!(ledger.files.iter().all(|file| file.path != gone.path));
            }
            prop_assert!(ledger.files.iter().all(|file| file.release == wanted[0].release));
            let again = Ledger::new(ledger.files.clone(), wanted, |a, b| a == b);
            prop_assert_eq!((again.files, again.superseded), (ledger.files, Vec::new()));
        }
    }
}
