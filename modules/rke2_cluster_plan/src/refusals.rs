//! What stands against a plan. A new check is one function in [`CHECKS`].

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use finding::Finding;
use rke2::{Role, Version, faults};

use crate::fleet::{Fleet, Node};
use crate::steps::some_of;

const CHECKS: &[fn(&Fleet) -> Vec<Finding>] = &[
    split,
    unfinished_restore,
    remaining_agents,
    unknown_nodes,
    nothing_to_join,
    role_changes,
    duplicates,
    config_mismatch,
    downgrades,
    skipped_minors,
    agents_ahead,
    downtime,
];

pub fn find(fleet: &Fleet) -> Vec<Finding> {
    CHECKS.iter().flat_map(|check| check(fleet)).collect()
}

/// The names of the nodes that share each key.
fn group<'a, K: Ord>(
    nodes: impl Iterator<Item = &'a Node<'a>>,
    key: impl Fn(&'a Node) -> Option<K>,
) -> BTreeMap<K, Vec<&'a str>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        if let Some(key) = key(node) {
            groups.entry(key).or_default().push(node.name);
        }
    }
    groups
}

fn with_groups<K: Display>(finding: Finding, groups: &BTreeMap<K, Vec<&str>>) -> Finding {
    finding.evidence_lines(groups.iter().map(|(key, names)| format!("{}: {key}", some_of(names))))
}

/// The finding, if any node is in a group.
fn if_any<K: Display>(finding: Finding, groups: &BTreeMap<K, Vec<&str>>) -> Vec<Finding> {
    Vec::from_iter((!groups.is_empty()).then(|| with_groups(finding, groups)))
}

fn split(fleet: &Fleet) -> Vec<Finding> {
    let by_ca = group(fleet.members(), |node| node.state.ca_sha256.as_ref().map(|ca| format!("CA {ca}")));
    let finding = faults::CLUSTER_SPLIT.error(format!("the servers belong to {} different clusters", by_ca.len()));
    Vec::from_iter((by_ca.len() > 1).then(|| with_groups(finding, &by_ca)))
}

fn unfinished_restore(fleet: &Fleet) -> Vec<Finding> {
    let describe = |node: &Node| if node.state.datastore_reset == Some(true) { "reset" } else { "old data" };
    let by_data = group(fleet.of(Role::Server), |node| node.has_datastore().then(|| describe(node)));
    let finding = faults::CLUSTER_RESTORE_UNFINISHED.error("a restore has not reached every server");
    Vec::from_iter((by_data.len() > 1).then(|| with_groups(finding, &by_data)))
}

fn remaining_agents(fleet: &Fleet) -> Vec<Finding> {
    let Some(founder) = fleet.founder() else { return Vec::new() };
    let accepted = group(fleet.of(Role::Agent), |node| (node.state.registered == Some(true)).then_some("has joined"));
    if_any(faults::CLUSTER_AGENTS_REMAIN.error(format!("{} would found a second cluster", founder.name)), &accepted)
}

fn unknown_nodes(fleet: &Fleet) -> Vec<Finding> {
    let (servers, fault) = (fleet.unknown_servers(), faults::CLUSTER_UNKNOWN_SERVER);
    let agents: Vec<_> = fleet.unknown.iter().filter(|node| node.role == Role::Agent).map(|it| &*it.name).collect();
    let mut findings = Vec::new();
    if !servers.is_empty() {
        let finding = if !fleet.has_cluster() {
            fault.error("no known server has a datastore, but one that could not be read may: nothing is founded")
        } else if fleet.members().any(|node| node.managed && node.changes_version()) {
            fault.error("a server could not be read, so an upgrade would leave it behind: nothing is restarted")
        } else {
            fault.warning("a server could not be read, and is left as it is")
        };
        findings.push(finding.evidence(format!("state unknown: {}", some_of(&servers))));
    }
    if !agents.is_empty() {
        let finding = faults::CLUSTER_UNKNOWN_AGENT.warning("an agent could not be read, and is left as it is");
        findings.push(finding.evidence(format!("state unknown: {}", some_of(&agents))));
    }
    findings
}

fn nothing_to_join(fleet: &Fleet) -> Vec<Finding> {
    let has_anchor = fleet.founder().is_some() || fleet.members().any(|node| node.is_up() || node.managed);
    // Agents alone, with a join address, belong to a cluster that is managed elsewhere.
    let is_elsewhere = fleet.nodes.iter().all(|node| node.role == Role::Agent && node.join_url.is_some());
    let is_explained = !fleet.has_cluster() && !fleet.unknown_servers().is_empty();
    let joiners: Vec<_> = fleet.nodes.iter().filter(|it| it.managed && !it.has_joined()).map(|it| it.name).collect();
    if has_anchor || is_elsewhere || is_explained || joiners.is_empty() {
        return Vec::new();
    }
    let finding = faults::CLUSTER_NO_SERVER.error("no server is up, and this run may start none");
    vec![finding.evidence(format!("waiting to join: {}", some_of(&joiners)))]
}

fn role_changes(fleet: &Fleet) -> Vec<Finding> {
    let other_role = |node: &Node| {
        let has_datastore = node.has_datastore();
        let present = if has_datastore { Some(Role::Server) } else { node.state.configured_role };
        let in_use = has_datastore || node.state.running_version.is_some();
        present.filter(|role| *role != node.role && in_use).map(|role| format!("is {role}, listed as {}", node.role))
    };
    let finding = faults::SERVICE_CONFLICT
        .error("a host is listed in another role than the one it has")
        .remedy("Correct the inventory, or remove the node from the cluster and uninstall it first.");
    if_any(finding, &group(fleet.nodes.iter(), other_role))
}

fn duplicates(fleet: &Fleet) -> Vec<Finding> {
    let mut shared = group(fleet.nodes.iter(), |node| Some(format!("node name {}", node.node_name()?.to_lowercase())));
    shared.extend(group(fleet.nodes.iter(), |node| Some(format!("address {}", node.address()?))));
    shared.extend(group(fleet.nodes.iter(), |node| Some(format!("listed twice as {}", node.name))));
    shared.retain(|_, names| names.len() > 1);
    if_any(faults::CLUSTER_DUPLICATE_NODE.error("hosts share a name or an address"), &shared)
}

fn config_mismatch(fleet: &Fleet) -> Vec<Finding> {
    let settings = fleet.of(Role::Server).filter_map(Node::shared_settings);
    let keys: BTreeSet<_> = settings.flat_map(BTreeMap::keys).collect();
    let differs = |key: &String| {
        let by_value = group(fleet.of(Role::Server), |node| {
            Some(node.shared_settings()?.get(key).map_or("(not set)", String::as_str))
        });
        let finding = faults::CLUSTER_CONFIG_MISMATCH.error(format!("the servers differ in {key}"));
        (by_value.len() > 1).then(|| with_groups(finding, &by_value))
    };
    keys.into_iter().filter_map(differs).collect()
}

fn downgrades(fleet: &Fleet) -> Vec<Finding> {
    let Some(wanted) = fleet.options.version.as_ref().filter(|_| !fleet.options.allow_downgrade) else { return vec![] };
    // A server may not join with an older release than its peers run, even if this run leaves them alone.
    let has_server_work = fleet.managed(Role::Server).any(|node| !node.has_joined());
    let nodes = fleet.nodes.iter().filter(|it| it.managed || has_server_work && it.role == Role::Server);
    let newer = group(nodes, |node| node.version().max(node.state.version.as_ref()).filter(|has| *has > wanted));
    if_any(faults::VERSION_DOWNGRADE.error(format!("{wanted} is older than what is installed")), &newer)
}

fn skipped_minors(fleet: &Fleet) -> Vec<Finding> {
    let is_leap = |from: &Version, to: &Version| (to.major, to.minor) > (from.major, from.minor.saturating_add(1));
    let newest_server = fleet.managed(Role::Server).filter_map(Node::final_version).max();
    let leaps = group(fleet.nodes.iter().filter(|node| node.has_joined()), |node| {
        let target = if node.role == Role::Server { newest_server } else { node.final_version() };
        node.version().zip(target).filter(|(from, to)| is_leap(from, to)).map(|(from, to)| format!("{from} to {to}"))
    });
    if_any(faults::VERSION_SKEW.error("the upgrade skips a minor release"), &leaps)
}

fn agents_ahead(fleet: &Fleet) -> Vec<Finding> {
    let servers = fleet.of(Role::Server).filter(|node| node.managed || node.has_joined());
    let oldest = servers.filter_map(|node| Some((node.final_version()?, node.name))).min();
    let Some((oldest, server)) = oldest else { return Vec::new() };
    let ahead = group(fleet.of(Role::Agent), |node| node.final_version().filter(|version| *version > oldest));
    if_any(faults::VERSION_SKEW.error(format!("an agent would be ahead of {server}, which runs {oldest}")), &ahead)
}

fn downtime(fleet: &Fleet) -> Vec<Finding> {
    let servers = fleet.members().count() + fleet.unknown_servers().len();
    let restarts = fleet.members().any(|node| node.managed && node.is_up() && !node.restart_reasons().is_empty());
    let summary = format!("the API is down while a server restarts, as the cluster has only {servers}");
    Vec::from_iter((restarts && servers < 3).then(|| faults::CLUSTER_DOWNTIME.warning(summary)))
}
