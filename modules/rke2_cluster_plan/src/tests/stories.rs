use super::*;
use crate::options::ServiceState;

fn to(version: &str) -> Value {
    json!({ "version": version })
}

fn ids(results: &Results) -> Vec<&str> {
    results.findings.iter().map(|finding| finding.id).collect()
}

#[track_caller]
fn assert_refused(nodes: &[Value], options: Value, id: &str) {
    let results = plan(nodes, options);
    assert_eq!((ids(&results), results.findings[0].is_error()), (vec![id], true));
    assert_eq!((results.founder, results.steps.len()), (None, 0));
}

#[test]
fn day_one() {
    let results = plan(&["s1", "s2", "s3", "a1", "a2"].map(empty), to(OLD));
    assert_eq!(
        results.summary,
        [
            "found the cluster on server s1 (install v1.33.4+rke2r1)",
            "join server s2 at https://10.0.0.1:9345 (install v1.33.4+rke2r1)",
            "join server s3 at https://10.0.0.1:9345 (install v1.33.4+rke2r1)",
            "join agents a1, a2 at https://10.0.0.1:9345 (install v1.33.4+rke2r1)",
            "configure server s1, with no restart (record the join address)",
        ]
    );
    assert_eq!(results.founder.as_deref(), Some("s1"));
    assert_eq!((&results.steps[0].work["s1"].server, &results.join_urls["s1"]), (&None, &None));
    assert_eq!(results.join_urls["a2"].as_deref(), Some("https://10.0.0.1:9345"));
    assert_eq!(results.steps[4].work["s1"].server.as_deref(), Some("https://10.0.0.2:9345"));
}

#[test]
fn a_lone_server_never_gets_a_join_address() {
    let results = plan(&[empty("s1")], json!({"version": OLD, "join_address": "lb"}));
    assert_eq!(results.summary, ["found the cluster on server s1 (install v1.33.4+rke2r1)"]);
}

#[test]
fn join_addresses_work_as_people_write_them() {
    for (given, url) in [
        (" lb ", "https://lb:9345"),
        ("lb:19345", "https://lb:19345"),
        ("fd00::1", "https://[fd00::1]:9345"),
        ("[fd00::1]:1", "https://[fd00::1]:1"),
        ("https://lb:9345", "https://lb:9345"),
        ("", "https://10.0.0.1:9345"),
    ] {
        let results = plan(&[up("s1", OLD), empty("a1")], json!({ "join_address": given }));
        assert_eq!(results.steps[0].work["a1"].server.as_deref(), Some(url));
    }
}

#[test]
fn a_node_may_have_its_own_join_address() {
    let nodes = [up("s1", OLD), with(empty("a1"), json!({"join_address": "near"}))];
    let results = plan(&nodes, json!({"join_address": "far"}));
    assert_eq!(results.steps[0].work["a1"].server.as_deref(), Some("https://near:9345"));
}

#[test]
fn agents_learn_from_the_servers_that_there_is_no_cni() {
    let server = |cni| [with(empty("s1"), json!({"config": {"shared_settings": {"cni": cni}}}))];
    assert_eq!(["canal", "multus,none"].map(|cni| plan(&server(cni), to(OLD)).has_cni), [true, false]);
}

#[test]
fn a_finished_cluster_needs_nothing() {
    let results = plan(&["s1", "s2", "s3", "a1"].map(|name| up(name, OLD)), to(OLD));
    assert_eq!((results.summary.len(), results.findings.len(), results.founder), (0, 0, None));
}

#[test]
fn the_founder_gets_its_join_address_later_without_a_restart() {
    let founder = with(up("s1", OLD), json!({"state": {"server": null}}));
    let results = plan(&[founder, up("s2", OLD)], to(OLD));
    assert_eq!(results.summary, ["configure server s1, with no restart (record the join address)"]);
}

#[test]
fn a_server_that_is_already_founding_keeps_the_job() {
    let results = plan(&[empty("s1"), stuck(empty("s2"))], to(OLD));
    assert_eq!(results.founder.as_deref(), Some("s2"));
    assert_refused(&[empty("s1"), unmanaged(stuck(empty("s2")))], to(OLD), "cluster.no_server");
}

#[test]
fn a_wiped_first_server_joins() {
    let results = plan(&[empty("s1"), up("s2", OLD), up("s3", OLD)], to(OLD));
    assert_eq!(results.summary, ["join server s1 at https://10.0.0.2:9345 (install v1.33.4+rke2r1)"]);
}

#[test]
fn nothing_is_founded_beside_an_unknown_server() {
    let unreachable = with(unknown("s2"), json!({"state": {"unreachable": true, "msg": "timed out"}}));
    assert_refused(&[empty("s1"), unreachable], to(OLD), "cluster.unknown_server");

    let waived = plan(&[empty("s1"), unknown("s2")], json!({"version": OLD, "ignore": ["cluster.unknown_server"]}));
    assert_eq!((waived.founder, waived.steps.len()), (None, 0));
}

#[test]
fn an_agent_with_a_binary_but_no_unit_is_installed() {
    let agent = with(empty("a1"), json!({"state": {"installed": true, "version": OLD}}));
    assert_eq!(plan(&[up("s1", OLD), agent], to(OLD)).installs, ["a1"]);
}

#[test]
fn an_upgrade_rolls_and_an_interrupted_one_goes_on() {
    let replaced = with(up("s2", OLD), json!({"state": {"version": NEW, "restart_reasons": ["binary"]}}));
    let nodes = [up("s1", NEW), replaced, up("s3", OLD), up("a1", OLD), up("a2", OLD), up("a3", OLD)];
    let results = plan(&nodes, json!({"version": NEW, "agent_batch_size": 2}));
    assert_eq!(
        results.summary,
        [
            "see server s1 Ready before any restart",
            "take a snapshot, then restart server s2 (v1.33.4+rke2r1 to v1.34.3+rke2r1)",
            "restart server s3 (v1.33.4+rke2r1 to v1.34.3+rke2r1)",
            "restart agents a1, a2 (v1.33.4+rke2r1 to v1.34.3+rke2r1)",
            "restart agent a3 (v1.33.4+rke2r1 to v1.34.3+rke2r1)",
        ]
    );
    assert_eq!(results.installs, ["a1", "a2", "a3", "s3"]);
}

#[test]
fn after_an_outage_the_servers_start_together_with_the_files_they_have() {
    let nodes = ["s1", "s2", "s3"].map(|name| reconfigured(stopped(name, OLD)));
    let results = plan(&nodes, to(OLD));
    assert_eq!(
        results.summary,
        [
            "start servers s1, s2, s3 together (stopped)",
            "restart server s1 (config changed)",
            "restart server s2 (config changed)",
            "restart server s3 (config changed)",
        ]
    );
    assert!(results.steps[0].work.values().all(|work| !work.configure && work.service == ServiceState::Started));
}

#[test]
fn a_stuck_server_gets_the_corrected_config_first() {
    let results = plan(&[up("s1", OLD), up("s2", OLD), reconfigured(stuck(up("s3", OLD)))], to(OLD));
    assert_eq!(results.summary, ["start server s3 (not up yet)"]);
    let work = &results.steps[0].work["s3"];
    assert_eq!((work.configure, work.service), (true, ServiceState::Restarted));
}

#[test]
fn a_limited_run_changes_only_its_own_hosts() {
    let results = plan(&[unmanaged(reconfigured(up("s1", OLD))), empty("a1")], to(OLD));
    assert_eq!(results.summary, ["join agent a1 at https://10.0.0.1:9345 (install v1.33.4+rke2r1)"]);
    assert_refused(&[unmanaged(stopped("s1", OLD)), empty("a1")], to(OLD), "cluster.no_server");
}

#[test]
fn small_clusters_upgrade_with_a_warning() {
    let results = plan(&[up("s1", OLD), up("s2", OLD)], to(NEW));
    assert_eq!((ids(&results), results.steps.len()), (vec!["cluster.downtime"], 2));
}

#[test]
fn refuses_versions_that_endanger_the_cluster() {
    let servers = |version| ["s1", "s2", "s3"].map(|name| up(name, version));
    assert_refused(&servers(NEW), to(OLD), "version.downgrade");
    assert_refused(&servers(OLD), to("v1.35.0+rke2r1"), "version.skew");
    assert_refused(&[unmanaged(up("s1", OLD)), empty("a1")], to(NEW), "version.skew");
    assert_refused(&[unmanaged(up("s1", NEW)), empty("s2")], to(OLD), "version.downgrade");
    assert_refused(&[up("s1", OLD), up("s2", OLD), unknown("s3")], to(NEW), "cluster.unknown_server");
}

#[test]
fn an_allowed_downgrade_begins_with_the_agents() {
    let results = plan(
        &[up("s1", "v1.33.5+rke2r1"), up("a1", "v1.33.5+rke2r1")],
        json!({"version": OLD, "allow_downgrade": true}),
    );
    assert_eq!(results.steps.iter().map(|step| &step.nodes[0]).collect::<Vec<_>>(), ["a1", "s1"]);
}

#[test]
fn refuses_a_fleet_that_is_not_one_cluster() {
    let second = |changes| [up("s1", OLD), with(up("s2", OLD), json!({ "state": changes }))];
    assert_refused(&second(json!({"ca_sha256": "bb"})), to(OLD), "cluster.split");
    assert_refused(&second(json!({"node_name": "S1"})), to(OLD), "cluster.duplicate_node");
    assert_refused(&second(json!({"addresses": ["10.0.0.1"]})), to(OLD), "cluster.duplicate_node");
    assert_refused(&[up("s1", OLD), with(up("s2", OLD), json!({"role": "agent"}))], to(OLD), "service.conflict");

    let cni = |node, cni| with(node, json!({"config": {"shared_settings": {"cni": cni}}}));
    assert_refused(&[cni(empty("s1"), "canal"), cni(empty("s2"), "cilium")], to(OLD), "cluster.config_mismatch");
}

#[test]
fn a_shared_second_address_is_no_duplicate() {
    let floating = |name: &str| {
        with(up(name, OLD), json!({"state": {"addresses": [format!("10.0.0.{}", &name[1..]), "10.0.0.100"]}}))
    };
    assert_eq!(ids(&plan(&["s1", "s2"].map(floating), to(OLD))), [""; 0]);
}

#[test]
fn nothing_is_founded_against_signs_of_a_cluster() {
    let joined_agent = with(up("a1", OLD), json!({"state": {"registered": true}}));
    assert_refused(&[empty("s1"), joined_agent], to(OLD), "cluster.agents_remain");

    let lost_its_config = with(up("s1", OLD), json!({"state": {"has_datastore": false, "ca_sha256": null}}));
    assert_refused(&[lost_its_config], to(OLD), "cluster.unknown_server");

    let kept_its_disk = with(reconfigured(empty("s2")), json!({"config": {"has_datastore": true}}));
    let results = plan(&[empty("s1"), kept_its_disk], to(OLD));
    let work = &results.steps[0].work["s2"];
    assert_eq!((&results.founder, work.install, work.configure), (&None, true, true));
}

#[test]
fn a_restored_server_never_starts_beside_the_old_data() {
    let restored = with(stopped("s1", OLD), json!({"state": {"datastore_reset": true}}));
    assert_refused(&[restored.clone(), stopped("s2", OLD)], to(OLD), "cluster.restore_unfinished");
    assert_eq!(plan(&[restored, empty("s2")], to(OLD)).summary[0], "start server s1 (stopped)");
}

#[test]
fn after_a_power_cut_a_new_config_reaches_one_server_first() {
    let results = plan(&["s1", "s2", "s3"].map(|name| reconfigured(stuck(up(name, OLD)))), to(OLD));
    let changed: Vec<_> = results.steps[0].work.values().map(|work| work.configure).collect();
    assert_eq!(changed, [true, false, false]);
    assert_eq!(results.summary[1..], ["restart server s2 (config changed)", "restart server s3 (config changed)"]);
}

#[test]
fn a_change_that_broke_one_agent_does_not_reach_the_next() {
    let results = plan(&[up("s1", OLD), up("a1", OLD), reconfigured(up("a2", OLD))], to(OLD));
    let checks = ["see server s1 Ready before any restart", "see agent a1 Ready before any restart"];
    assert_eq!(results.summary, [checks[0], checks[1], "restart agent a2 (config changed)"]);
}

#[test]
fn a_join_address_in_a_drop_in_causes_no_restart() {
    let pinned = with(up("a1", OLD), json!({"state": {"server_pinned": true}}));
    assert_eq!(plan(&[up("s1", OLD), pinned], json!({"join_address": "lb"})).summary, [""; 0]);
}
