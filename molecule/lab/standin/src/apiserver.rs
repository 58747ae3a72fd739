//! The real kube-apiserver, as a static pod.

use crate::critical::{self, Range};
use crate::kube::Api;
use crate::node::Node;
use crate::{log, pods};
use anyhow::Result;
use serde_json::json;
use std::collections::BTreeMap;

const FILES: [(&str, &str); 8] = [
    ("client-ca-file", "client-ca.crt"),
    ("etcd-cafile", "etcd/server-ca.crt"),
    ("etcd-certfile", "etcd/client.crt"),
    ("etcd-keyfile", "etcd/client.key"),
    ("service-account-key-file", "service.key"),
    ("service-account-signing-key-file", "service.key"),
    ("tls-cert-file", "serving-kube-apiserver.crt"),
    ("tls-private-key-file", "serving-kube-apiserver.key"),
];

pub fn admin(node: &Node) -> Result<Api> {
    Api::new(&node.path("server/tls/server-ca"), &node.path("server/tls/client-admin"))
}

/// Runs the apiserver, and returns a client once it is ready.
pub fn start(node: &Node) -> Result<Api> {
    let arguments = arguments(node)?;
    log::info(format!("Running kube-apiserver {}", arguments.join(" ")));
    let inputs = FILES.map(|(_, file)| node.path("server/tls").join(file));
    pods::run(node, "kube-apiserver", "hardened-kubernetes", &arguments, &inputs)?;
    let api = admin(node)?;
    log::retry(
        10,
        |error| log::info(format!("Waiting for API server to become available: {error}")),
        || {
            api.ready()?;
            grant_controller_role(&api)
        },
    );
    log::info("Kube API server is now running");
    Ok(api)
}

fn arguments(node: &Node) -> Result<Vec<String>> {
    let issuer = format!("https://kubernetes.default.svc.{}", critical::domain(&node.config));
    let services = Range::services(&node.config)?.cidr();
    let files = FILES.map(|(flag, file)| (flag, node.path("server/tls").join(file).display().to_string()));
    let mut flags = BTreeMap::from([
        ("advertise-address", node.advertised_ip()),
        ("allow-privileged", "true"),
        ("anonymous-auth", "false"),
        ("authorization-mode", "Node,RBAC"),
        // These two wait for a controller-manager, which the lab does not run.
        ("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition"),
        ("enable-admission-plugins", "NodeRestriction"),
        ("etcd-servers", "https://127.0.0.1:2379"),
        ("profiling", "false"),
        ("secure-port", "6443"),
        ("service-account-issuer", &issuer),
        ("service-cluster-ip-range", &services),
    ]);
    flags.extend(files.iter().map(|(flag, path)| (*flag, path.as_str())));
    for item in node.config.list("kube-apiserver-arg") {
        let item = item.trim_start_matches('-');
        flags.extend([item.split_once('=').unwrap_or((item, "true"))]);
    }
    Ok(flags.iter().map(|(flag, value)| format!("--{flag}={value}")).collect())
}

fn grant_controller_role(api: &Api) -> Result<()> {
    const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
    const NAME: &str = "system:rke2-controller";
    let rules = json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}]);
    api.create(&format!("{RBAC}/clusterroles"), &json!({"metadata": {"name": NAME}, "rules": rules}))?;
    let binding = json!({
        "metadata": {"name": NAME}, "roleRef": {"kind": "ClusterRole", "name": NAME}, "subjects": [{"kind": "User", "name": NAME}],
    });
    api.create(&format!("{RBAC}/clusterrolebindings"), &binding).map(drop)
}
