//! No secret reaches a reply, old or new.

use super::*;

/// Every secret holds `marker`.
fn with_secrets(marker: &str) -> Value {
    let secret = |place: &str| format!("{marker}{place}");
    json!({
        "config": {
            "token": format!("K10::server:{}", secret("a")),
            "agent-token": secret("b"),
            "etcd-s3-access-key": secret("c"),
            "etcd-s3-secret-key": secret("d"),
            "etcd-s3-proxy": format!("http://user:{}@proxy", secret("e")),
            "datastore-endpoint": format!("postgres://user:{}@db/rke2", secret("f")),
            "kube-apiserver-arg": [format!("oidc-client-secret={}", secret("g")), "v=2"],
            "etcd-extra-env": [format!("AWS_SECRET_ACCESS_KEY={}", secret("h"))],
            "made-up": secret("i"),
        },
        "env": {"HTTPS_PROXY": format!("http://user:{}@proxy:3128", secret("j")), "RKE2_TOKEN": secret("k")},
        "registries": {"configs": {"m": {"auth": {"password": secret("l"), "auth": secret("m"), "pw": secret("n")}}}},
        "manifests": {"a.yaml": {"kind": "HelmChart", "metadata": {"name": "app"}, "spec": {"x": secret("o")}}},
    })
}

#[test]
fn a_diff_shows_that_each_secret_changed_and_nothing_more() {
    let node = Node::default();
    converge(&node, with_secrets("Q1"));
    node.write(CONFIG, node.read(CONFIG) + "# token: Q1z\n");
    let reply = converge(&node, with_secrets("Q2"));
    assert!(!reply.to_string().contains('Q'), "{reply:#}");

    let mut changed = Vec::new();
    for diff in reply["diff"].as_array().unwrap() {
        let [before, after] = ["before", "after"].map(|side| diff[side].as_str().unwrap().lines());
        changed.extend(before.zip(after).filter(|(old, new)| old != new).map(|(_, new)| new));
    }
    assert_eq!(changed.len(), 15, "{changed:#?}");
    assert!(changed.iter().any(|line| line.contains("postgres://user:<hidden") && line.contains(">@db/rke2")));
}

#[test]
fn a_broken_file_is_never_quoted() {
    let node = Node::default();
    node.write(CONFIG, "token Q1 [\n").write(REGISTRIES, "password: \"Q2");
    let replies = [
        refused(&node, json!({"content": "token: Q3: x", "registries": {}}), &["config.syntax"]),
        refused(&node, json!({"config": "token: Q4"}), &[]),
        refused(&node, json!({"config": {"token": "K10Q5"}, "registries": {}}), &["config.token"]),
        converge(&node, json!({"config": {}, "registries": {}})),
    ];
    assert!(!json!(replies).to_string().contains('Q'), "{replies:#?}");
}
