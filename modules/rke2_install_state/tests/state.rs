//! The module under a root. What needs systemd and a live process is tested in the lab.

use testkit::{Node, Value, failed, finding_ids, json, k3s};

const VERSION: &str = "v1.33.4+rke2r1";

fn state(node: &Node, arguments: Value) -> Value {
    let reply = node.run(env!("CARGO_BIN_EXE_rke2_install_state"), arguments);
    assert!(!failed(&reply) && reply["changed"] == false, "{reply}");
    reply
}

fn binary(version: &str) -> String {
    format!("#!/bin/sh\necho 'rke2 version {version} (0a1b2c3d)'\n")
}

#[test]
fn an_empty_node_needs_an_install_and_its_running_system_is_unknown() {
    let reply = state(&Node::default(), json!({"version": VERSION}));
    assert_eq!([&reply["installed"], &reply["has_datastore"], &reply["registered"]], [false; 3]);
    assert_eq!([&reply["action"], &reply["data_dir"]], ["install", "/var/lib/rancher/rke2"]);
    for unknown in ["binary", "version", "role", "service", "running_version", "restart_required", "addresses"] {
        assert_eq!(reply.get(unknown), Some(&Value::Null), "{unknown}");
    }
}

#[test]
fn compares_versions_with_no_unit_at_all() {
    let node = Node::default();
    node.write_program("/opt/rke2/bin/rke2", binary(VERSION));
    for (wanted, action) in [
        (json!(null), "none"),
        (json!("1.33.4+rke2r1"), "none"),
        (json!("v1.33.4-rc1+rke2r2"), "upgrade"),
        (json!("v1.33.4-rc1+rke2r1"), "downgrade"),
    ] {
        let reply = state(&node, json!({ "version": wanted }));
        assert_eq!([&reply["action"], &reply["prefix"], &reply["version"]], [action, "/opt/rke2", VERSION]);
    }
}

#[test]
fn the_units_binary_wins_and_other_copies_are_reported() {
    let node = Node::default();
    node.write_program("/usr/local/bin/rke2", binary("v1.30.1+rke2r1"))
        .write_program("/srv/rke2/bin/rke2", binary(VERSION))
        .write("/etc/systemd/system/rke2-agent.service", "[Service]\nExecStart=/srv/rke2/bin/rke2 agent\n");
    let reply = state(&node, json!({}));
    assert_eq!([&reply["binary"], &reply["version"], &reply["role"]], ["/srv/rke2/bin/rke2", VERSION, "agent"]);
    assert_eq!(reply["other_binaries"], json!(["/usr/local/bin/rke2"]));
    assert_eq!(finding_ids(&reply), ["install.extra_copy"]);
}

#[test]
fn a_damaged_binary_means_install() {
    for content in ["", "\x7fELF\x02\x01\x01", "#!/bin/sh\nexit 1\n"] {
        let node = Node::default();
        node.write_program("/usr/local/bin/rke2", content);
        let reply = state(&node, json!({"version": VERSION}));
        assert_eq!((&reply["action"], finding_ids(&reply)), (&json!("install"), vec!["install.damaged"]));
    }
}

#[test]
fn follows_drop_ins_and_the_environment_to_the_datastore() {
    let node = Node::default();
    node.write("/etc/rancher/rke2/config.yaml", "\u{feff}data-dir: /old\r\ntoken: planted-secret\r\n")
        .write("/etc/rancher/rke2/config.yaml.d/50-disk.YML", "data-dir: /srv/data\n")
        .write("/etc/default/rke2-server", "RKE2_NODE_NAME=First\n")
        .write("/srv/data/server/tls/server-ca.crt", "abc")
        .mkdir("/srv/data/server/db/etcd/member/wal");
    let reply = state(&node, json!({}));
    assert_eq!([&reply["data_dir"], &reply["node_name"], &reply["role"]], ["/srv/data", "first", "server"]);
    assert_eq!(reply["has_datastore"], true);
    assert_eq!(reply["ca_sha256"], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert!(!reply.to_string().contains("planted-secret"));
}

#[test]
fn a_broken_config_never_passes_for_an_empty_server() {
    let node = Node::default();
    node.write("/etc/rancher/rke2/config.yaml", "data-dir: /srv/data\ntoken: [planted-secret\n");
    let reply = state(&node, json!({"role": "server"}));
    assert_eq!((&reply["has_datastore"], finding_ids(&reply)), (&Value::Null, vec!["config.syntax"]));
    assert!(!reply.to_string().contains("planted-secret"));
}

#[test]
fn reads_a_k3s_server_and_never_calls_rke2_its_upgrade() {
    let node = k3s::node("k3s", &["server", "--data-dir", "/srv/k3s", "--cluster-init", "--node-name=edge"]);
    node.write("/srv/k3s/server/db/state.db", "");
    let reply = state(&node, json!({"version": "v1.33.4+k3s2"}));
    let found = ["distribution", "version", "method", "role", "data_dir", "node_name", "action"].map(|key| &reply[key]);
    assert_eq!(found, ["k3s", k3s::VERSION, "binary", "server", "/srv/k3s", "edge", "upgrade"]);
    assert!(reply["has_datastore"] == true && finding_ids(&reply).is_empty(), "{reply}");
    for wanted in ["v1.30.1+rke2r1", "v1.34.1+rke2r1"] {
        let reply = state(&node, json!({ "version": wanted }));
        assert!(reply["action"] == "install" && finding_ids(&reply) == ["install.k3s"], "{reply}");
    }
}

#[test]
fn a_k3s_agent_is_one_under_any_usual_unit_name() {
    for unit in ["k3s-agent", "k3s-node", "k3s"] {
        let node = k3s::node(unit, &["agent"]);
        node.write(&format!("/etc/systemd/system/{unit}.service.env"), "K3S_URL='https://lb:6443'\nRKE2_NODE_NAME=a\n");
        let reply = state(&node, json!({}));
        assert_eq!([&reply["role"], &reply["server"]], ["agent", "https://lb:6443"], "{unit}");
        assert!(reply["node_name"].is_null());
    }
}

#[test]
fn neither_leftovers_nor_k3s_beside_rke2_make_a_k3s_node() {
    let emptied = Node::default();
    emptied.write(k3s::CONFIG, "data-dir: /srv\n").write("/var/lib/rancher/k3s/server/db/state.db", "");
    let reply = state(&emptied, json!({}));
    assert!(reply["distribution"].is_null() && reply["data_dir"] == "/var/lib/rancher/rke2", "{reply}");

    let both = k3s::server();
    both.write_program("/opt/rke2/bin/rke2", binary(VERSION));
    assert_eq!(state(&both, json!({}))["distribution"], "rke2");
}

#[test]
fn tells_what_the_planner_cannot_override() {
    let node = Node::default();
    let facts = || ["server_pinned", "datastore_reset"].map(|key| state(&node, json!({}))[key].clone());
    node.write("/etc/rancher/rke2/config.yaml", "server: https://a:9345\n");
    assert_eq!(facts(), [false; 2]);
    node.write("/etc/rancher/rke2/config.yaml.d/join.yaml", "server: https://b:9345\n")
        .write("/var/lib/rancher/rke2/server/db/reset-flag", "");
    assert_eq!(facts(), [true; 2]);
}
