//! Plays out the plans for random fleets, and checks what must never happen.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rke2::{Role, Version};

use super::*;
use crate::options::{Action, ServiceState};

const VERSIONS: [&str; 3] = [OLD, "v1.33.5+rke2r1", NEW];

fn node(name: &str, (kind, version, changed, managed): (u8, usize, bool, u8)) -> Value {
    let version = VERSIONS[version];
    let node = match kind {
        0 => unknown(name),
        1..=3 => empty(name),
        4 => stuck(with(empty(name), json!({"state": {"installed": true, "version": version}}))),
        5 => stopped(name, version),
        6 => stuck(up(name, version)),
        _ => up(name, version),
    };
    let node = if changed { reconfigured(node) } else { node };
    if managed == 0 { unmanaged(node) } else { node }
}

fn nodes(prefix: &'static str, most: usize) -> impl Strategy<Value = Vec<Value>> {
    prop::collection::vec((0..11u8, 0..VERSIONS.len(), any::<bool>(), 0..6u8), 1..=most)
        .prop_map(move |all| all.iter().enumerate().map(|(i, it)| node(&format!("{prefix}{}", i + 1), *it)).collect())
}

fn fleets() -> impl Strategy<Value = (Vec<Value>, Results)> {
    (nodes("s", 5), nodes("a", 4), 0..VERSIONS.len(), 1..4).prop_map(|(servers, agents, version, batch)| {
        let fleet = [servers, agents].concat();
        let results = plan(&fleet, json!({"version": VERSIONS[version], "agent_batch_size": batch}));
        (fleet, results)
    })
}

fn find<'a>(fleet: &'a [Value], name: &str) -> &'a Value {
    fleet.iter().find(|node| node["name"] == name).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1500, ..ProptestConfig::default() })]

    #[test]
    fn at_most_one_founder_and_only_among_known_empty_servers((fleet, results) in fleets()) {
        let founders: Vec<_> = results.steps.iter().filter(|it| it.action == Action::Found).flat_map(|it| &it.nodes).collect();
        prop_assert_eq!(&founders, &Vec::from_iter(&results.founder));
        let mut servers = fleet.iter().filter(|node| node["role"] == "server");
        prop_assert!(founders.is_empty() || servers.all(|node| node["state"]["has_datastore"] == false));

        // Starting an empty server with no `server` founds a cluster, whatever the step is called.
        for (name, work) in results.steps.iter().flat_map(|step| &step.work) {
            let is_empty = find(&fleet, name)["state"]["has_datastore"] == false;
            prop_assert!(!is_empty || work.server.is_some() || results.founder.as_ref() == Some(name));
        }
    }

    #[test]
    fn no_server_that_is_up_restarts_together_with_another((fleet, results) in fleets()) {
        let servers = results.steps.iter().filter(|step| step.role == Role::Server && step.nodes.len() > 1);
        for step in servers {
            prop_assert!(matches!(step.action, Action::Start | Action::Wait | Action::Configure));
            for (name, work) in &step.work {
                let is_up = find(&fleet, name)["state"]["service"]["active_state"] == "active";
                prop_assert!(!is_up || work.service != ServiceState::Restarted);
            }
        }
    }

    #[test]
    fn no_agent_starts_ahead_of_a_server((fleet, results) in fleets()) {
        let version = |node: &Value| node["state"]["version"].as_str().map(|text| text.parse::<Version>().unwrap());
        let members = fleet.iter().filter(|node| node["state"]["has_datastore"] == true);
        let mut servers: BTreeMap<_, _> = members.map(|node| (node["name"].as_str().unwrap(), version(node))).collect();
        for step in &results.steps {
            for (name, work) in step.work.iter().filter(|(_, work)| work.install) {
                match step.role {
                    Role::Server => drop(servers.insert(name, work.version.clone())),
                    Role::Agent => prop_assert!(servers.values().all(|server| *server >= work.version)),
                }
            }
        }
    }

    #[test]
    fn only_known_managed_nodes_are_touched_and_all_their_changes_are_written((fleet, results) in fleets()) {
        for node in &fleet {
            let name = node["name"].as_str().unwrap();
            let mut work = results.steps.iter().filter_map(|step| step.work.get(name));
            if node["managed"] == false || node["state"].is_null() {
                prop_assert!(work.next().is_none());
            } else if node["config"].is_object() && !results.findings.iter().any(|it| it.is_error()) {
                prop_assert!(work.any(|work| work.configure), "{name} keeps its old config");
            }
        }
    }
}
