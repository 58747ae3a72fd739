//! The kubelet's part: it registers the Node, reports its status and renews its Lease.

use crate::images::Images;
use crate::kube::{self, Api, LEASES, NODES, text};
use crate::node::Node;
use crate::{files, log, pods, system, version, workloads};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::fmt::Display;
use std::thread;
use std::time::{Duration, Instant};

const LEASE_SECONDS: u64 = 4;
const STATUS_PERIOD: Duration = Duration::from_secs(300);
const NO_NETWORK: &str = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady \
                          message:Network plugin returns error: cni plugin not initialized";
/// Each CNI, the reason that it gives in the NetworkUnavailable condition, and the image that it needs.
pub const CNIS: [(&str, &str, &str); 4] = [
    ("canal", "CanalIsUp", "rancher/hardened-calico:"),
    ("calico", "CalicoIsUp", "rancher/mirrored-calico-node:"),
    ("cilium", "CiliumIsUp", "rancher/mirrored-cilium-cilium:"),
    ("flannel", "FlannelIsUp", "rancher/hardened-flannel:"),
];

pub fn api(node: &Node) -> Result<Api> {
    Api::new(&node.path("agent/server-ca"), &node.path("agent/client-kubelet"))
}

fn record(node: &Node, text: &str) {
    files::append(node.path("agent/logs/kubelet.log"), text);
}

pub fn complain(node: &Node, source: &str, message: impl Display) {
    record(node, &log::klog('E', source, message));
}

/// Returns once the kubelet runs, which with a bad flag is never.
pub fn start(node: &'static Node, images: Images) -> Result<()> {
    let flags = user_flags(node);
    log::info(format!("Running kubelet --hostname-override={} --node-ip={} {}", node.name, node.ip, flags.join(" ")));
    while let Err(error) = check_flags(node, &flags) {
        log::error(format!("Kubelet exited: {error}"));
        thread::sleep(Duration::from_secs(5));
    }
    record(
        node,
        &log::klog('I', "server.go:530", format!("\"Kubelet version\" kubeletVersion={:?}", version::release())),
    );
    for component in pods::COMPONENTS {
        thread::spawn(move || pods::keep_running(node, component));
    }
    let api = api(node)?;
    thread::spawn(move || {
        register(node, &api);
        thread::scope(|scope| {
            scope.spawn(|| workloads::run(node, &api));
            report(node, &api, &images)
        })
    });
    Ok(())
}

fn user_flags(node: &Node) -> Vec<String> {
    let lists = [("node-labels", "node-label"), ("register-with-taints", "node-taint")];
    let lists = lists.iter().filter(|(_, key)| !node.config.list(key).is_empty());
    let lists = lists.map(|(flag, key)| format!("--{flag}={}", node.config.list(key).join(",")));
    lists
        .chain(node.config.list("kubelet-arg").iter().map(|item| format!("--{}", item.trim_start_matches('-'))))
        .collect()
}

/// The real kubelet judges the flags. If they are good, it gets as far as the config file that is not there.
fn check_flags(node: &Node, flags: &[String]) -> Result<()> {
    const NO_CONFIG: &str = "/nonexistent/kubelet.yaml";
    if flags.is_empty() {
        return Ok(());
    }
    let output = system::program("kubelet").args(flags).args(["--config", NO_CONFIG]).output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if !complaint.contains(NO_CONFIG) {
        record(node, &complaint);
    }
    ensure!(complaint.contains(NO_CONFIG), "exit status {}", output.status.code().unwrap_or(1));
    Ok(())
}

fn arch() -> &'static str {
    if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" }
}

pub fn labels(node: &Node) -> Value {
    let own = [
        ("kubernetes.io/arch", arch()),
        ("kubernetes.io/hostname", &node.name),
        ("kubernetes.io/os", "linux"),
        ("node.kubernetes.io/instance-type", "rke2"),
    ];
    own.into_iter()
        .chain(node.config.split("node-label").into_iter().filter_map(|label| label.split_once('=')))
        .collect()
}

/// Once per start, as the real one does: a Node that is deleted later stays away.
fn register(node: &Node, api: &Api) {
    let taints = node.config.split("node-taint").into_iter().filter_map(|taint| {
        let (pair, effect) = taint.rsplit_once(':')?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        Some(json!({"key": key, "value": value, "effect": effect}))
    });
    let object =
        json!({"metadata": {"name": node.name, "labels": labels(node)}, "spec": {"taints": taints.collect::<Value>()}});
    let failed = |error| {
        let message = format!("\"Unable to register node with API server\" err={error:?} node={:?}", node.name);
        complain(node, "kubelet_node_status.go:107", message);
    };
    if !log::retry(7, failed, || api.create(NODES, &object)) {
        // A real kubelet takes a while to start, so the status from before a restart outlasts the unit's READY.
        thread::sleep(Duration::from_secs(1));
    }
    record(
        node,
        &log::klog('I', "kubelet_node_status.go:78", format!("\"Successfully registered node\" node={:?}", node.name)),
    );
}

fn report(node: &Node, api: &Api, images: &Images) -> ! {
    let mut status_due = Instant::now();
    let reconcile = |found: &[Value]| {
        let [object] = found else { return Ok(()) };
        renew_lease(node, api)?;
        let ready = ready_condition(object, images);
        if Instant::now() >= status_due || kube::condition(object, "Ready")["status"] != ready["status"] {
            api.patch(&format!("{NODES}/{}/status", node.name), &status(node, &ready))?;
            status_due = Instant::now() + STATUS_PERIOD;
        }
        Ok(())
    };
    let failed = |error| {
        complain(
            node,
            "kubelet_node_status.go:548",
            format!("\"Error updating node status, will retry\" err={error:?}"),
        )
    };
    api.follow(NODES, &format!("metadata.name={}", node.name), LEASE_SECONDS, reconcile, failed)
}

fn ready_condition(object: &Value, images: &Images) -> Value {
    let network = kube::condition(object, "NetworkUnavailable");
    let needed = CNIS.iter().find(|(_, reason, _)| *reason == text(&network["reason"]));
    let has_image = needed.is_none_or(|(_, _, image)| images.iter().any(|tag| tag.starts_with(image)));
    if network["status"] == "False" && has_image {
        kube::fresh_condition(object, "Ready", "True", "KubeletReady", "kubelet is posting ready status")
    } else {
        kube::fresh_condition(object, "Ready", "False", "KubeletNotReady", NO_NETWORK)
    }
}

fn status(node: &Node, ready: &Value) -> Value {
    let mut addresses = vec![json!({"$patch": "replace"}), json!({"type": "InternalIP", "address": node.ip})];
    addresses
        .extend(node.config.split("node-external-ip").iter().map(|ip| json!({"type": "ExternalIP", "address": ip})));
    addresses.push(json!({"type": "Hostname", "address": node.name}));
    let info = json!({"kubeletVersion": version::release(), "operatingSystem": "linux", "architecture": arch()});
    json!({"status": {"addresses": addresses, "nodeInfo": info, "conditions": [ready]}})
}

fn renew_lease(node: &Node, api: &Api) -> Result<()> {
    let spec = json!({"holderIdentity": node.name, "leaseDurationSeconds": 40, "renewTime": log::precise_now(6)});
    let lease = json!({"metadata": {"name": node.name}, "spec": spec});
    api.patch(&format!("{LEASES}/{}", node.name), &lease).or_else(|_| api.create(LEASES, &lease).map(drop))
}
