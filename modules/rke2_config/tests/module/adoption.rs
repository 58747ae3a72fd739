//! Taking over files that something else wrote, and the further files.

use testkit::{Node, failed, json};

use crate::{CONFIG, converge, run};

fn restarts(role: &str, before: &str, after: &str) -> bool {
    let node = Node::default();
    node.write("/etc/hostname", "cp-1\n").write(CONFIG, before);
    let arguments = json!({"role": role, "content": after, "keep": ["server", "token"]});
    converge(&node, arguments)["restart_reasons"] != json!([])
}

#[test]
fn a_key_at_its_default_is_the_same_as_none() {
    for stated in [
        "data-dir: /var/lib/rancher/rke2/",
        "cni: [canal]",
        "snapshotter: overlayfs",
        "cluster-cidr: 10.42.0.0/16\nservice-cidr: 10.43.0.0/16",
        "node-name: CP-1",
        "debug: false",
    ] {
        assert!(!restarts("server", stated, "{}") && !restarts("server", "{}", stated), "{stated}");
    }
    assert!(!restarts("server", "tls-san: [a, b, a]", "tls-san: [b, a]"));
    assert!(!restarts("agent", "cluster-cidr: 10.9.0.0/16", "{}"));
}

#[test]
fn a_key_that_only_looks_like_a_default_is_a_change() {
    // With no release installed, its default ingress is unknown.
    for stated in ["cni: cilium", "node-name: cp-2", "tls-san-security: false", "ingress-controller: ingress-nginx"] {
        assert!(restarts("server", stated, "{}"), "{stated}");
    }
    assert!(restarts("server", "node-ip: 'fd00::1'\ncluster-cidr: 10.42.0.0/16", "node-ip: 'fd00::1'"));
}

#[test]
fn a_list_kept_with_a_plus_only_grows() {
    let node = Node::default();
    node.write(CONFIG, "tls-san: [old, both]");
    let with = |names| converge(&node, json!({"config": {"tls-san": names}, "keep": ["tls-san+"]}));
    assert_eq!(with(json!("both"))["changed"], false);
    assert_eq!(with(json!(["new", "both"]))["restart_reasons"], json!(["config"]));
    assert!(node.read(CONFIG).ends_with("tls-san:\n  - old\n  - both\n  - new\n"));
    with(json!(null));
    assert!(!node.read(CONFIG).contains("tls-san"));
}

#[test]
fn of_the_further_files_only_the_kubelets_config_needs_a_restart() {
    let node = Node::default();
    let kubelet = "/etc/rancher/rke2/kubelet-config.yaml";
    node.write(CONFIG, format!("kubelet-arg: ['--config={kubelet}']").as_str()).write(kubelet, "kind: K\nmaxPods: 1");
    let write = |path: &str, content| converge(&node, json!({"files": [{"path": path, "content": content}]}));
    assert_eq!(write(kubelet, json!("maxPods: 1\nkind: K\n"))["changed"], false);
    assert_eq!(write(kubelet, json!("maxPods: 2\nkind: K\n"))["restart_reasons"], json!(["config"]));

    let reply = write("agent/pod-manifests/a.yaml", json!("kind: Pod\nsecret: planted"));
    assert_eq!(reply["restart_reasons"], json!([]));
    assert_eq!(reply["files"], json!(["/var/lib/rancher/rke2/agent/pod-manifests/a.yaml"]));
    assert!(!reply["diff"].to_string().contains("planted"));
    assert_eq!(write("agent/pod-manifests/a.yaml", json!(null))["changed"], true);
}

#[test]
fn a_file_that_is_only_created_keeps_what_rke2_wrote_to_it() {
    let node = Node::default();
    let arguments = json!({"files": [{"path": "/cache", "content": "", "create_only": true}]});
    assert_eq!(converge(&node, arguments.clone())["changed"], true);
    node.write("/cache", "{}");
    assert_eq!(converge(&node, arguments)["changed"], false);
}

#[test]
fn further_files_cannot_stand_in_for_checked_ones() {
    let node = Node::default();
    for path in [CONFIG, "/etc/rancher/rke2/config.yaml.d/a.yaml", "../a", ""] {
        assert!(failed(&run(&node, json!({"files": [{"path": path, "content": "a: b"}]}))), "{path}");
    }
    assert!(node.contents().is_empty());
}
