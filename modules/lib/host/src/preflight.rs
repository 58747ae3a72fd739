//! Finds what would stop a start. The facts are gathered here, and judged in [`rke2::preflight`].

mod facts;
mod images;
mod join;
mod listeners;
mod units;

use std::time::Duration;

use finding::Finding;
use rke2::preflight::{self, Subject};
use rke2::{Version, faults};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::units::Units;
use crate::node::Node;
use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Config,
    Host,
    Join,
}

impl Check {
    pub const ALL: [Self; 3] = [Self::Config, Self::Host, Self::Join];
}

/// Changes nothing, on the node or in the cluster. The likeliest cause comes first. `timeout` is for the join probes.
pub fn run(node: &Node, checks: &[Check], timeout: Duration) -> Vec<Finding> {
    run_before(node, &Change { present: &node.settings, version: None, supplied_later: &[] }, checks, timeout)
}

/// What is about to happen to a node whose `settings` are the proposed ones.
pub struct Change<'a> {
    /// The settings that it has now.
    pub present: &'a Settings,
    /// The release that it is to get; `None` keeps the installed one.
    pub version: Option<&'a Version>,
    /// Keys whose absence is no finding.
    pub supplied_later: &'a [String],
}

/// As [`run`], for the node as it will be after a change.
pub fn run_before(node: &Node, change: &Change, checks: &[Check], timeout: Duration) -> Vec<Finding> {
    let wanted = change.version;
    let mut findings = match checks.contains(&Check::Config) {
        true => config(node, change),
        // The other checks rest on these files too.
        false => node.settings.problems.clone(),
    };
    let mut unchecked = Unchecked::default();
    let units = Units::new(&node.root);
    if checks.contains(&Check::Host) {
        let subject = subject(node, wanted, &units);
        findings.extend(preflight::host::judge(&subject, &facts::gather(node, &subject, &units, &mut unchecked)));
    }
    if checks.contains(&Check::Join) && node.settings.config.string("server").is_some() {
        let facts = join::probe(node, &subject(node, wanted, &units), timeout, &mut unchecked);
        // A join under way may have moved on meanwhile, and must not be taken for a stale member.
        let mut found = preflight::join::judge(&subject(node, wanted, &units), &facts);
        found.retain(|new| new.id != faults::CONFIG_SERVER_URL.id || findings.iter().all(|old| old.id != new.id));
        findings.extend(found);
    }
    findings.extend(unchecked.finding());
    finding::review(findings, &[])
}

fn config(node: &Node, change: &Change) -> Vec<Finding> {
    let version = change.version.cloned().or_else(|| node.installation().ok()?.version);
    node.settings.check(&node.root, node.distribution, change.present, version.as_ref(), change.supplied_later)
}

fn subject(node: &Node, wanted: Option<&Version>, units: &Units) -> Subject {
    let settings = &node.settings;
    Subject {
        distribution: node.distribution,
        role: node.role,
        config: settings.config.clone(),
        environment: settings.environment.clone(),
        node_name: settings.node_name.clone(),
        wanted: wanted.cloned(),
        addresses: node.addresses().unwrap_or_else(|| settings.config.node_ips()),
        has_datastore: node.has_datastore(),
        has_certificate: node.root.exists(node.data_dir().join("agent/client-kubelet.crt")).unwrap_or(false),
        is_active: node.unit.is_some() && units.status(&node.unit_name()).is_ok_and(|unit| unit.is_active()),
    }
}

/// The checks that could not run, each with the reason.
#[derive(Default)]
struct Unchecked(Vec<String>);

impl Unchecked {
    const UNDER_A_ROOT: &str = "it needs the running system";

    fn note(&mut self, what: &str, why: impl std::fmt::Display) {
        self.0.push(format!("{what}: {why}"));
    }

    fn unless_ok<T>(&mut self, what: &str, result: Result<T, impl std::fmt::Display>) -> Option<T> {
        result.map_err(|why| self.note(what, why)).ok()
    }

    fn finding(self) -> Option<Finding> {
        (!self.0.is_empty()).then(|| faults::CHECK_UNKNOWN.info("some things were not checked").evidence_lines(self.0))
    }
}
