//! What is refused before anything is written.

use std::fs;
use std::path::Path;

use host::Root;
use host::settings::{MainConfig, Proposal, Settings};
use rke2::{RKE2, Role};

use super::*;

/// A server that founded a cluster, and has nothing in its config.
fn founder() -> Node {
    let (node, server) = (Node::default(), "/var/lib/rancher/rke2/server");
    node.write("/etc/hostname", "first")
        .mkdir(&format!("{server}/db/etcd/member/wal"))
        .write(&format!("{server}/db/etcd/config"), "advertise-client-urls: https://10.0.0.1:2379\n")
        .write(&format!("{server}/token"), format!("K10{}::server:old-secret\n", "0".repeat(64)));
    node
}

#[test]
fn the_shared_cases_give_exactly_their_answers() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases");
    let table = fs::read_to_string(cases.join("expected.tsv")).unwrap();
    let rows: Vec<Vec<_>> =
        table.lines().filter(|row| row.starts_with("config/")).map(|row| row.split('\t').collect()).collect();
    assert_eq!(rows.len(), fs::read_dir(cases.join("config")).unwrap().count());
    let sorted = |mut ids: Vec<&str>| {
        ids.sort_unstable();
        ids.join(" ")
    };
    for row in rows {
        let (node, path) = (Node::default(), cases.join(row[0]));
        let expected = sorted(row[2].split(' ').filter(|id| *id != "-").collect());

        let (root, role) =
            (Root::new(node.root()).unwrap(), if row[1] == "agent" { Role::Agent } else { Role::Server });
        let proposal = Proposal { config: Some(MainConfig::File(path.clone())), ..Proposal::default() };
        let settings = Settings::proposed(&root, &RKE2, role, None, &proposal);
        let findings = settings.check(&root, &RKE2, &settings, None, &[]);
        assert_eq!(sorted(findings.iter().map(|finding| finding.id).collect()), expected, "{} by path", row[0]);

        let reply = run(&node, json!({"role": role, "content": fs::read_to_string(path).unwrap()}));
        assert_eq!(sorted(finding_ids(&reply)), expected, "{} as content", row[0]);
    }
}

#[test]
fn a_named_file_that_is_absent_is_no_empty_config() {
    let node = Node::default();
    let proposal = Proposal { config: Some(MainConfig::File(node.path("/absent.yaml"))), ..Proposal::default() };
    let settings = Settings::proposed(&Root::new(node.root()).unwrap(), &RKE2, Role::Server, None, &proposal);
    assert!(matches!(&settings.problems[..], [problem] if problem.is_error()));
}

#[test]
fn errors_refuse_unless_waived_and_warnings_do_not() {
    let node = Node::default();
    let config = json!({"write-kubeconfig-mode": 420, "cluster-init": true, "node-name": "A"});
    let reply = refused(&node, json!({"config": config}), &["config.octal_mode", "config.unknown_key"]);
    assert_eq!(reply["node_name"], "a");
    let reply = converge(&node, json!({"config": config, "ignore": ["config.octal_mode"]}));
    assert_eq!(finding_ids(&reply), ["config.unknown_key"]);
}

#[test]
fn the_release_decides_what_is_valid() {
    let arguments = |version| json!({"config": {"profile": "cis-1.23"}, "version": version});
    refused(&Node::default(), arguments("v1.30.1+rke2r1"), &["config.value"]);
    converge(&Node::default(), arguments("v1.29.1+rke2r1"));
}

#[test]
fn drop_ins_are_checked_too() {
    let (node, drop_in) = (Node::default(), format!("{CONFIG}.d/10.yaml"));
    node.write(&drop_in, "debug: true\ntoken: a: b\n");
    let reply = refused(&node, json!({"config": {}}), &["config.syntax"]);
    assert_eq!(json!([reply["findings"][0]["evidence"], reply["data_dir"]]), json!([[format!("{drop_in}:2")], null]));

    node.write(&drop_in, "debug: true").link(&format!("{CONFIG}.d/20.yaml"), "10.yaml");
    assert_eq!(converge(&node, json!({"config": {}}))["findings"], json!([]));
    node.link(&format!("{CONFIG}.d/30.yaml"), "/gone");
    assert_eq!(finding_ids(&converge(&node, json!({"config": {}}))), ["config.dangling_link"]);
    node.link(&format!("{CONFIG}.d/40.yaml"), "40.yaml");
    refused(&node, json!({"config": {}}), &["check.unknown", "config.dangling_link"]);
}

#[test]
fn an_agent_needs_a_server_and_a_token_unless_they_come_later() {
    let node = Node::default();
    refused(&node, json!({"role": "agent", "config": {}}), &["config.server_url", "config.token"]);
    refused(&node, json!({"role": "agent", "registries": {"mirrors": []}}), &["config.registries"]);
    converge(&node, json!({"role": "agent", "registries": {"mirrors": {"a": null}}}));
    let reply = converge(&node, json!({"role": "agent", "config": {}, "keep": ["server", "token"]}));
    assert_eq!(json!([reply["findings"], reply["shared_settings"]]), json!([[], null]));

    node.write("/etc/token", "secret\n");
    let env = json!({"RKE2_URL": "https://lb:9345"});
    assert_eq!(
        converge(&node, json!({"role": "agent", "config": {"token-file": "/etc/token"}, "env": env}))["findings"],
        json!([])
    );
}

#[test]
fn a_server_is_never_cut_off_from_its_datastore() {
    let node = founder();
    node.write("/etc/token", "new-secret");
    refused(&node, json!({"config": {"token": "new-secret"}}), &["config.token_change"]);
    refused(&node, json!({"config": {"token-file": "/etc/token"}}), &["config.token_change"]);
    refused(&node, json!({"env": {"RKE2_TOKEN": "new-secret"}}), &["config.token_change"]);
    refused(&node, json!({"config": {"node-ip": "10.0.0.2"}}), &["config.node_ip_change"]);
    refused(&node, json!({"config": {"node-name": "second"}}), &["config.node_name_change"]);
    refused(&node, json!({"config": {"data-dir": "/srv"}}), &["config.data_dir_change"]);

    node.link("/srv", "/var/lib/rancher/rke2");
    converge(&node, json!({"config": {"node-ip": "10.0.0.1", "node-name": "First", "data-dir": "/srv"}}));
}

#[test]
fn a_founder_gains_its_server_and_token_without_a_restart() {
    let node = founder();
    for token in ["old-secret", "K10::server:old-secret"] {
        let reply = converge(&node, json!({"config": {"server": "https://first:9345", "token": token}}));
        assert_eq!(json!([reply["changed"], reply["restart_reasons"], reply["findings"]]), json!([true, [], []]));
    }
}

#[test]
fn a_k3s_node_is_refused_and_left_as_it_is() {
    let node = testkit::k3s::server();
    let before = node.contents();
    let reply = run(&node, json!({"config": {"node-name": "a"}}));
    assert!(failed(&reply) && finding_ids(&reply) == ["install.k3s"] && node.contents() == before, "{reply}");
}
