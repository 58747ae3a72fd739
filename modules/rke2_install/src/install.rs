//! `state: present`. Each source file is verified and staged in one reading; only then is anything replaced.

mod apply;
mod images;
mod layout;
mod plan;
mod source;
mod space;
mod staging;
mod tarball;
mod tee;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;

use finding::Finding;
use host::Root;
use host::installation::launched_binary;
use host::installation::record::{Placed, RECORD_DIR, Record};
use host::write::{Lock, Staged};
use protocol::{Failure, Plan};
use rke2::{RKE2, Version, faults};

use self::apply::Work;
use self::layout::Layout;
use self::plan::Ledger;
use self::source::Source;
use self::staging::{Arrival, Staging};
use crate::node::{Node, review};
use crate::options::{Method, Options, Results};
use crate::security::{self, FAPOLICYD_RULES, Fapolicyd};

const RPM_PREFIX: &str = "/usr";

/// What the reading of the source gave.
struct Intake {
    version: Option<Version>,
    arrivals: Vec<Arrival>,
    findings: Vec<Finding>,
}

/// Without the lock, as in check mode, everything is verified and nothing is written.
pub fn plan(node: Node, options: &Options, lock: Option<Lock>) -> Result<Plan<'static, Results>, Failure> {
    let src = options.src.as_deref().ok_or_else(|| Failure::new("src is required unless state is absent"))?;
    let is_rpm = options.method == Method::Rpm;
    if is_rpm && options.version.is_none() {
        return Err(Failure::new("version is required when method is rpm"));
    }
    let layout = Layout::choose(&node, if is_rpm { Some(Path::new(RPM_PREFIX)) } else { options.prefix.as_deref() })?;
    let installed = installed_version(&node);
    let downgrade =
        |to: Option<&Version>| plan::downgrade(installed.as_ref()?, to?).filter(|_| !options.allow_downgrade);

    // What can be refused without reading an archive is refused first.
    let conflict = if is_rpm { node.tar_conflict() } else { node.rpm_conflict() };
    let refusals = conflict.or_else(|| shadowing_unit(&node, &layout)).into_iter();
    review(refusals.chain(downgrade(options.version.as_ref())).collect(), &options.ignore)?;
    let source = Source::list(src, &options.images, options.method)?;
    if !source.archives.is_empty() {
        review(node.data_dir_doubts.clone(), &options.ignore)?;
    }

    let staging = Staging::new(node.root.clone(), lock);
    let litter = staging.sweep(litter_folders(&node, &layout))?;
    let Intake { version, mut arrivals, mut findings } = take_in(&node, &layout, &source, &staging, options);
    findings.extend(downgrade(version.as_ref()));
    let mut findings = review(findings, &options.ignore)?;
    let version = version.ok_or_else(|| faults::ARTIFACT_FORMAT.error("the tarball's release could not be read"))?;

    let wanted = arrivals.iter().map(|arrival| arrival.placed(&version)).collect();
    let ledger = Ledger::new(untouched_files(&node, &source), wanted, |a, b| is_same_entry(&node.root, a, b));
    if installed.as_ref().is_some_and(|installed| *installed != version) {
        findings.extend(ledger.upgrade_warnings(&node.root.list(node.data_dir.images())?));
    }
    findings.extend(plan::old_copy(node.installation.binary.as_deref(), &layout.binary(), &ledger));

    // The RPM brings its own rules.
    let fapolicyd = if is_rpm { None } else { Fapolicyd::find(|| node.systemd())? };
    if fapolicyd.is_some() {
        arrivals.extend(fapolicyd_rules(&node, &staging, &mut findings)?);
    }
    arrivals.retain(|arrival| arrival.is_new);
    let record = Record {
        version: version.clone(),
        prefix: layout.prefix.clone(),
        data_dir: node.data_dir.0.clone(),
        unfinished: false,
        files: ledger.files.clone(),
    };
    let mut results = Results {
        version: Some(version),
        prefix: Some(layout.prefix.clone()),
        images: ledger.images(),
        removed: ledger.superseded.iter().map(|placed| placed.path.clone()).chain(litter).collect(),
        findings: review(findings, &options.ignore)?,
    };

    if arrivals.is_empty() && results.removed.is_empty() && !node.installation.unfinished {
        // The files were right already. Noting that changes nothing for RKE2, and spares the next run the reading.
        if let Some(lock) = staging.lock().filter(|_| node.record.as_ref() != Some(&record)) {
            let noted = record.stage(&node.root, lock).and_then(Staged::commit);
            results.findings.extend(noted.err().map(|error| faults::HOST_ACCESS.info(error.to_string())));
        }
        return Ok(Plan::unchanged(results));
    }
    let written: Vec<_> = arrivals.iter().map(|arrival| arrival.path.clone()).collect();
    let diff = plan::diff(installed.as_ref(), &record.version, &written, &results.removed);
    let work = Work { arrivals, staging, node, record, superseded: ledger.superseded, fapolicyd };
    Ok(Plan::change(results, vec![diff], |_| work.apply()))
}

/// Reads the tarball and the image archives side by side, skipping those that the record vouches for.
fn take_in(node: &Node, layout: &Layout, source: &Source, staging: &Staging, options: &Options) -> Intake {
    let record = node.record.as_ref().filter(|record| !record.unfinished);
    let digest = source.tarball.as_ref().and_then(|tarball| tarball.digest.as_deref());
    // Bundles were checked against the recorded tarball's release, and are vouched for only beside it.
    let record = record.filter(|record| plan::is_from_tarball(record, digest));
    let packaged = options.version.clone().filter(|_| options.method == Method::Rpm);
    let record = record.filter(|record| packaged.as_ref().is_none_or(|version| *version == record.version));
    let settled = record.filter(|_| packaged.is_none()).and_then(|record| tarball::settled(&node.root, record, layout));
    let folder = node.data_dir.images();

    let (tarball, archives) = thread::scope(|scope| {
        let tarball =
            scope.spawn(|| settled.or_else(|| Some(tarball::take_in(source.tarball.as_ref()?, layout, staging))));
        let archives = source.archives.iter().map(|archive| images::take_in(archive, &folder, record, staging));
        let archives: Vec<_> = archives.collect();
        (tee::join(tarball), archives)
    });

    let mut intake = tarball.unwrap_or(Intake { version: packaged, arrivals: Vec::new(), findings: Vec::new() });
    intake.findings.splice(..0, source.findings.iter().cloned());
    intake.findings.extend(plan::wrong_release(intake.version.as_ref(), options.version.as_ref(), source));
    for archive in archives {
        let (arrival, findings) = archive.judge(options.version.as_ref().or(intake.version.as_ref()));
        intake.arrivals.extend(arrival);
        intake.findings.extend(findings);
    }
    intake
}

/// The binary's version. If that is lost, the last one that was installed or started.
fn installed_version(node: &Node) -> Option<Version> {
    let recorded = node.record.as_ref().filter(|record| !record.unfinished).map(|record| record.version.clone());
    let last_started = || {
        let programs = node.root.read_link(node.data_dir.join("bin"))?;
        programs.parent()?.file_name()?.to_str()?.rsplit_once('-')?.0.parse().ok()
    };
    node.installation.version.clone().or(recorded).or_else(last_started)
}

/// A unit that is not ours to replace, and would go on starting another binary.
fn shadowing_unit(node: &Node, layout: &Layout) -> Option<Finding> {
    let resolved = |path: &Path| node.root.canonical(path).ok();
    let is_ours = |path: &Path| node.record.iter().flat_map(|record| &record.files).any(|f| f.ours && f.path == path);
    node.units.iter().find_map(|unit| {
        let binary = launched_binary(unit, &RKE2).filter(|binary| resolved(binary) != resolved(&layout.binary()))?;
        (layout.is_overridden_by(&unit.path) && !is_ours(&unit.path)).then(|| {
            faults::INSTALL_METHOD_CONFLICT
                .error(format!("systemd would go on starting {}, not {}", binary.display(), layout.binary().display()))
                .evidence(unit.path.display().to_string())
                .remedy("Remove that unit, or set prefix to the folder above the bin folder that it names.")
        })
    })
}

/// The recorded files that are still as they were left. One that is also a source is no longer ours to delete.
fn untouched_files(node: &Node, source: &Source) -> Vec<Placed> {
    let is_source = |path| node.root.metadata(path).ok().flatten().is_none_or(|file| source.contains(&file));
    let untouched = node.record.iter().flat_map(|record| &record.files).filter(|file| file.is_untouched(&node.root));
    untouched.map(|file| Placed { ours: file.ours && !is_source(&file.path), ..file.clone() }).collect()
}

/// Links and bind mounts give one file several paths.
fn is_same_entry(root: &Root, a: &Path, b: &Path) -> bool {
    let folder = |path: &Path| root.metadata(path.parent()?).ok()?.map(|folder| (folder.dev(), folder.ino()));
    a == b || (a.file_name() == b.file_name() && folder(a).is_some() && folder(a) == folder(b))
}

fn litter_folders(node: &Node, layout: &Layout) -> Vec<PathBuf> {
    let recorded = node.record.iter().flat_map(|record| &record.files).filter_map(|file| file.path.parent());
    let own = [Path::new(RECORD_DIR)].into_iter().chain(Path::new(FAPOLICYD_RULES).parent());
    recorded.chain(own).map(PathBuf::from).chain(layout.folders()).chain([node.data_dir.images()]).collect()
}

fn fapolicyd_rules(node: &Node, staging: &Staging, findings: &mut Vec<Finding>) -> host::Result<Option<Arrival>> {
    let data_dir = node.root.canonical(&node.data_dir.0)?;
    if !security::fits_a_rule(&data_dir) {
        let warning = faults::HOST_FAPOLICYD.warning(format!("no fapolicyd rule can name {}", data_dir.display()));
        findings.push(warning.remedy("Set data-dir to a folder of its own, with no space or comma in its path."));
    }
    let existing = node.root.read_text(FAPOLICYD_RULES)?.unwrap_or_default();
    let rules = security::completed_rules(&existing, &data_dir);
    rules.map(|rules| staging.put(Path::new(FAPOLICYD_RULES), 0o644, rules.as_bytes())).transpose()
}
