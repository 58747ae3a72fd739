//! `state: absent`. What tells where RKE2 is goes last, so that an interrupted run is finished by the next.

mod data_dir;
mod network;
mod pods;
mod targets;
mod tree;

use std::path::PathBuf;
use std::time::Duration;

use finding::Finding;
use host::deadline::Deadline;
use host::installation::record::RECORD_DIR;
use host::systemd::Systemd;
use host::write::Lock;
use host::{Error, Result};
use protocol::{Diff, Failure, Plan};
use rke2::service::UnitStatus;
use rke2::{RKE2, Role, faults};

use self::targets::Targets;
use self::tree::{Selection, Tree};
use crate::node::{Node, folder_option, lines, review};
use crate::options::{Options, Results};
use crate::security::{FAPOLICYD_RULES, Fapolicyd};

/// After this long, a unit that will not stop has its processes killed.
const STOP_PATIENCE: Duration = Duration::from_secs(100);

pub fn plan(node: Node, options: &Options, lock: Option<Lock>) -> std::result::Result<Plan<'static, Results>, Failure> {
    review(node.rpm_conflict().into_iter().chain(node.data_dir_doubts.clone()).collect(), &options.ignore)?;
    let prefix = options.prefix.as_deref().map(|given| folder_option("prefix", given)).transpose()?;
    let mut tree = Tree::read(&node.root)?;
    let mut targets = Targets::find(&node, &tree, prefix)?;
    let systemd = node.systemd()?;
    let units = known_units(systemd.as_ref())?;
    let processes = host::pods::processes(&node.root, &targets.data_dirs)?;

    // The kubelet's and the CNI's folders are RKE2's only on a node that shows some other trace of it.
    let own = tree.select(targets.own())?;
    let has_traces = !own.delete.is_empty() || !units.is_empty() || !processes.is_empty();
    let neighbour = targets::other_kubernetes(&node.root)?.filter(|_| has_traces);
    let owns_pods = has_traces && neighbour.is_none();
    if owns_pods {
        tree.forget(&pods::mounts(&node.root, &tree)?);
    } else {
        targets.shared.clear();
    }
    let selection = tree.select(targets.all())?;

    let data = targets.datastores_and_snapshots(&node, &selection)?;
    let mut findings = left_behind(&selection, &targets, &data, neighbour);
    if !data.is_empty() && !options.delete_data && has_traces {
        let summary = "this node has a datastore or snapshots, and delete_data is not set";
        findings.push(faults::INSTALL_DATA_AT_RISK.error(summary).evidence_lines(lines(&data)));
    }
    let findings = review(findings, &options.ignore)?;
    let results = Results { removed: selection.delete, findings, ..Results::default() };
    if !has_traces && results.removed.is_empty() {
        return Ok(Plan::unchanged(results));
    }

    let running = units.iter().filter(|unit| !unit.is_stopped()).map(UnitStatus::describe);
    let running = running.chain((!processes.is_empty()).then(|| format!("{} processes", processes.len())));
    let before = running.chain(lines(&results.removed)).map(|line| line + "\n").collect();
    let diff = Diff { subject: RKE2.name.to_owned(), before, after: String::new() };
    let (removal, ignore) = (Removal { node, targets, systemd, owns_pods, _lock: lock }, options.ignore.clone());
    Ok(Plan::change(results, vec![diff], move |results| {
        let warnings = removal.apply().map_err(|error| Failure::from(error).after_changes())?;
        results.findings.extend(finding::review(warnings, &ignore));
        Ok(())
    }))
}

fn left_behind(selection: &Selection, targets: &Targets, data: &[PathBuf], neighbour: Option<&str>) -> Vec<Finding> {
    let surviving_data = data.iter().filter(|path| !selection.covers(path));
    let neighbour = neighbour.map(str::to_owned).into_iter().collect();
    let kinds = [
        ("mounts, and what links lead to, are left as they are", lines(selection.spared.iter().chain(surviving_data))),
        (
            "the data dir holds other files too, so only what is surely RKE2's is removed",
            lines(&targets.shared_data_dirs),
        ),
        ("another Kubernetes is installed, so the kubelet's and the CNI's files, mounts and network stay", neighbour),
    ];
    let found = kinds.into_iter().filter(|(_, evidence)| !evidence.is_empty());
    found.map(|(summary, evidence)| faults::INSTALL_LEFT_BEHIND.warning(summary).evidence_lines(evidence)).collect()
}

/// The units that systemd has loaded, or still remembers.
fn known_units(systemd: Option<&Systemd>) -> Result<Vec<UnitStatus>> {
    let Some(systemd) = systemd else { return Ok(Vec::new()) };
    let units = Role::ALL.iter().map(|role| systemd.status(&RKE2.unit(*role))).collect::<Result<Vec<_>>>()?;
    Ok(units.into_iter().filter(|unit| unit.load_state != "not-found" || unit.active_state != "inactive").collect())
}

struct Removal {
    node: Node,
    targets: Targets,
    systemd: Option<Systemd>,
    owns_pods: bool,
    _lock: Option<Lock>,
}

impl Removal {
    fn apply(self) -> Result<Vec<Finding>> {
        let Self { node, targets, systemd, .. } = &self;
        let root = &node.root;
        // Disabled first, so that a reboot in the middle does not start what is left.
        Tree::read(root)?.delete(&targets.boot_links)?;
        self.stop()?;
        let mut warnings = Vec::new();
        if self.owns_pods && root.is_live() {
            pods::unmount(&pods::mounts(root, &Tree::read(root)?)?)?;
            warnings = network::clean();
        }

        // Read afresh: only what the kernel no longer lists as a mount is entered.
        let tree = Tree::read(root)?;
        tree.delete(targets.shared.iter().chain(&targets.data))?;
        tree.prune(&targets.data_folders);
        let had_rules = root.exists(FAPOLICYD_RULES)?;
        tree.delete(targets.config.iter().chain(&targets.programs))?;
        tree.prune(&targets.folders);
        if let Some(systemd) = systemd {
            for unit in known_units(Some(systemd))?.iter().filter(|unit| unit.active_state == "failed") {
                systemd.reset_failed(&unit.name)?;
            }
            systemd.reload()?;
        }
        if let Some(fapolicyd) = Fapolicyd::find(|| node.systemd())?.filter(|_| had_rules) {
            fapolicyd.load_rules()?;
        }
        tree.delete(targets.records.iter().chain([&PathBuf::from(RECORD_DIR)]))?;
        Ok(warnings)
    }

    /// Stopping a unit leaves its pods running, so they are ended here.
    fn stop(&self) -> Result<()> {
        let still_up = || Ok::<_, Error>(known_units(self.systemd.as_ref())?.into_iter().filter(|u| !u.is_stopped()));
        if let Some(systemd) = &self.systemd {
            still_up()?.try_for_each(|unit| systemd.stop(&unit.name))?;
        }
        for patience in [STOP_PATIENCE, STOP_PATIENCE / 10] {
            let deadline = Deadline::after(patience);
            while still_up()?.next().is_some() && deadline.pause(Duration::from_millis(50)) {}
            host::pods::end(&self.node.root, &self.targets.data_dirs)?;
        }
        still_up()?.next().map_or(Ok(()), |unit| Err(Error::other(format!("stop {}", unit.name), unit.describe())))
    }
}
