//! What is written, where, and when nothing is.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn writes_every_file_privately_and_says_what_the_node_will_be() {
    let node = Node::default();
    node.write("/etc/hostname", "First\n");
    let namespace = json!({"kind": "Namespace", "metadata": {"name": "no"}});
    let reply = converge(
        &node,
        json!({
            "config": {"token": "0123", "data-dir": "/srv/rke2", "node-ip": "10.0.0.1", "cni": ["cilium"], "server": null},
            "registries": {"mirrors": {"*": {"endpoint": ["https://mirror"]}}},
            "env": {"A": 1, "B": true, "C": "say \"$x\"", "D": null},
            "manifests": {"a.yaml": [namespace, namespace], "b.json": namespace, "c.yaml.skip": ""},
        }),
    );

    let manifest = |name| format!("/srv/rke2/server/manifests/{name}");
    let files = [&manifest("a.yaml"), &manifest("b.json"), &manifest("c.yaml.skip"), REGISTRIES, CONFIG, ENV];
    assert_eq!(reply["files"], json!(files));
    assert_eq!(files.map(|path| node.mode(path)), [0o600; 6]);
    assert_eq!(node.mode("/srv/rke2/server"), 0o700);
    assert!(
        node.read(CONFIG)
            .ends_with("\ntoken: \"0123\"\ndata-dir: /srv/rke2\nnode-ip: \"10.0.0.1\"\ncni:\n  - cilium\n")
    );
    assert!(node.read(ENV).ends_with("\nA=\"1\"\nB=\"true\"\nC=\"say \\\"\\$x\\\"\"\n"));
    assert_eq!(node.read(files[0]), ["kind: Namespace\nmetadata:\n  name: \"no\"\n"; 2].join("---\n"));
    assert_eq!(reply["changed_keys"], json!(["cni", "data-dir", "node-ip", "token"]));
    assert_eq!(reply["restart_reasons"], json!(["config", "registries", "environment"]));
    assert_eq!(
        json!([reply["node_name"], reply["node_ips"], reply["data_dir"]]),
        json!(["first", ["10.0.0.1"], "/srv/rke2"])
    );
    assert_eq!(reply["shared_settings"]["cni"], "cilium");
    assert_eq!(reply["findings"], json!([]));
}

#[test]
fn the_same_meaning_changes_nothing() {
    let node = Node::default();
    node.write(CONFIG, "\u{feff}# mine\r\ntls-san: lb\r\nwrite-kubeconfig-mode: 644\r\n")
        .write(REGISTRIES, "mirrors: {b: , a: {endpoint: [m]}}")
        .write(ENV, "# mine\nB='2'\nA=1")
        .write(&format!("{MANIFESTS}/a.yaml"), "---\n{b: 2, a: yes} # mine\n");
    let reply = converge(
        &node,
        json!({
            "config": {"write-kubeconfig-mode": "644", "tls-san": ["lb"]},
            "registries": {"mirrors": {"a": {"endpoint": ["m"]}, "b": {}}},
            "env": {"A": 1, "B": "2"},
            "manifests": {"a.yaml": {"a": true, "b": 2}, "absent.yaml": null},
        }),
    );
    assert_eq!(reply["changed"], false);
}

#[test]
fn content_is_written_as_given() {
    let node = Node::default();
    converge(&node, json!({"content": "\u{feff}# mine\r\ncni:   canal\r\n"}));
    assert_eq!(node.read(CONFIG), "# mine\ncni:   canal\n");
}

#[test]
fn an_absent_option_leaves_its_file_and_an_empty_one_empties_it() {
    let node = Node::default();
    assert_eq!(converge(&node, json!({"registries": {}, "env": {}}))["changed"], false);
    assert!(node.contents().is_empty());

    node.write(REGISTRIES, "mirrors: {a: }").write(ENV, "A=1");
    assert_eq!(converge(&node, json!({"config": {}}))["files"], json!([CONFIG]));
    let reply = converge(&node, json!({"registries": {}, "env": {}}));
    assert_eq!(reply["restart_reasons"], json!(["registries", "environment"]));
}

#[test]
fn tightens_a_secret_file_in_place() {
    let node = Node::default();
    node.write(CONFIG, "token: abc");
    fs::set_permissions(node.path(CONFIG), fs::Permissions::from_mode(0o644)).unwrap();
    let modified = || fs::metadata(node.path(CONFIG)).unwrap().modified().unwrap();
    let before = modified();
    let reply = converge(&node, json!({"config": {"token": "abc"}}));
    assert_eq!(json!([reply["files"], reply["changed_keys"], reply["restart_reasons"]]), json!([[CONFIG], [], []]));
    assert_eq!((node.mode(CONFIG), modified()), (0o600, before));
}

#[test]
fn keeps_the_named_keys_even_from_a_broken_file() {
    let node = Node::default();
    node.write(CONFIG, "s: https://lb:9345\ntls-san: [a\ntoken: '007'\n");
    converge(&node, json!({"config": {"debug": true}, "keep": ["server", "token", "node-name"]}));
    assert!(node.read(CONFIG).ends_with("\ndebug: true\nserver: \"https://lb:9345\"\ntoken: \"007\"\n"));

    let reply = converge(&node, json!({"config": {"debug": true, "server": null}, "keep": "server,token"}));
    assert_eq!(reply["changed_keys"], json!(["server"]));

    node.write(CONFIG, "token: 'unclosed\n");
    refused(&node, json!({"config": {}, "keep": ["token"]}), &["config.syntax"]);
}

#[test]
fn writes_where_the_unit_will_look() {
    let node = Node::default();
    node.write(
        UNIT,
        "[Service]\nEnvironmentFile=-/etc/default/%N\nExecStart=/usr/bin/rke2 server -d /srv --config /a.yaml\n",
    );
    let reply = converge(
        &node,
        json!({
            "env": {"RKE2_CONFIG_FILE": "/etc/b.yaml"},
            "config": {"private-registry": "/etc/r.yaml"},
            "registries": {"mirrors": {"a": null}},
            "manifests": {"m.yaml": "a: b"},
        }),
    );
    assert_eq!(reply["files"], json!(["/srv/server/manifests/m.yaml", "/etc/r.yaml", "/etc/b.yaml", ENV]));
}

#[test]
fn a_key_that_a_drop_in_overrides_needs_no_restart() {
    let node = Node::default();
    node.write(&format!("{CONFIG}.d/B.YML"), "node-name: upper")
        .write(&format!("{CONFIG}.d/a.yaml"), "node-name: lower")
        .write(&format!("{CONFIG}.d/z.yaml.bak"), "[")
        .mkdir(&format!("{CONFIG}.d/z.yaml"));
    let reply = converge(&node, json!({"config": {"node-name": "not_used"}}));
    assert_eq!(
        json!([reply["changed_keys"], reply["restart_reasons"], reply["node_name"]]),
        json!([["node-name"], [], "lower"])
    );
}

#[test]
fn says_when_a_variable_has_no_effect() {
    let node = Node::default();
    let packaged = "HOME=/root\nRKE2_SELINUX=true\n";
    node.write("/etc/sysconfig/rke2-server", packaged);
    let reply = converge(&node, json!({"env": {"HOME": "/root", "RKE2_SELINUX": false}}));
    assert_eq!(finding_ids(&reply), ["config.env_overridden"]);
    assert_eq!(reply["findings"][0]["evidence"], json!(["/etc/sysconfig/rke2-server: RKE2_SELINUX"]));
    assert_eq!(node.read("/etc/sysconfig/rke2-server"), packaged);

    node.write(UNIT, "[Service]\nExecStart=/usr/bin/rke2 server\n");
    assert_eq!(finding_ids(&converge(&node, json!({"env": {"A": 1}}))), ["config.env_overridden"]);
}

#[test]
fn manifests_stay_in_their_folder_and_on_servers() {
    let node = Node::default();
    for name in ["../a.yaml", "/a.yaml", "..", "", "a/b.yaml"] {
        refused(&node, json!({"manifests": {name: "a: b"}}), &[]);
    }
    refused(&node, json!({"manifests": {"a.yaml": "a: [b"}}), &["config.manifest"]);
    let reply = converge(&node, json!({"role": "agent", "manifests": {"a.yaml": "a: b"}}));
    assert_eq!((finding_ids(&reply), &reply["changed"]), (vec!["config.wrong_role"], &json!(false)));

    assert_eq!(
        finding_ids(&converge(&node, json!({"manifests": {"a": "a: b", "b.yaml": "a: b"}}))),
        ["config.manifest"]
    );
    let reply = converge(&node, json!({"manifests": {"a": null}}));
    assert_eq!(reply["restart_reasons"], json!([]));
    assert_eq!(["a", "b.yaml"].map(|name| node.path(MANIFESTS).join(name).exists()), [false, true]);
}

#[test]
fn refuses_variables_that_a_file_cannot_hold() {
    for env in [json!({"A B": 1}), json!({"A": [1]}), json!({"A": "\0"})] {
        assert!(refused(&Node::default(), json!({"env": env}), &[])["msg"].as_str().unwrap().starts_with("env: A"));
    }
}

#[test]
fn one_file_that_cannot_be_staged_leaves_all_as_they_were() {
    let node = Node::default();
    node.write(CONFIG, "debug: false").mkdir(&format!("{ENV}.drover-staged"));
    let reply = refused(&node, json!({"config": {"debug": true}, "env": {"A": 1}}), &["host.access"]);
    assert_eq!(reply["data_dir"], "/var/lib/rancher/rke2");
}
