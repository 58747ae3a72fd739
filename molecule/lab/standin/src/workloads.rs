//! Pods bound to this node. Nothing runs: they are reported as running, and their deletion is finished.

use crate::kube::{self, Api, NODES, text};
use crate::node::Node;
use crate::{kubelet, log, pods};
use anyhow::Result;
use serde_json::{Value, json};

const MIRROR: &str = "kubernetes.io/config.mirror";

pub fn run(node: &Node, api: &Api) -> ! {
    let reconcile = |bound: &[Value]| {
        bound.iter().try_for_each(|pod| settle(api, pod))?;
        let manifests = pods::COMPONENTS.iter().filter_map(|component| pods::manifest(node, component));
        manifests.into_iter().try_for_each(|manifest| mirror(node, api, manifest, bound))
    };
    let failed = |error| {
        kubelet::complain(node, "reflector.go:200", format!("\"Failed to watch\" err={error:?} type=\"*v1.Pod\""))
    };
    api.follow("/api/v1/pods", &format!("spec.nodeName={}", node.name), 10, reconcile, failed)
}

fn settle(api: &Api, pod: &Value) -> Result<()> {
    let path = format!("/api/v1/namespaces/{}/pods/{}", text(&pod["metadata"]["namespace"]), kube::name(pod));
    if pod["metadata"]["deletionTimestamp"].is_string() {
        return api.delete(&path);
    }
    if pod["status"]["phase"] != "Pending" {
        return Ok(());
    }
    let now = log::now();
    let conditions = ["PodScheduled", "Initialized", "ContainersReady", "Ready"]
        .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": now}));
    let containers = kube::items(&pod["spec"]["containers"]).iter().map(|container| {
        json!({"name": container["name"], "image": container["image"], "ready": true, "state": {"running": {"startedAt": now}}})
    });
    let status = json!({"phase": "Running", "startTime": now, "conditions": conditions, "containerStatuses": containers.collect::<Value>()});
    api.patch(&format!("{path}/status"), &json!({"status": status}))
}

/// Shows a static pod in the API, where a drain must leave it alone.
fn mirror(node: &Node, api: &Api, mut pod: Value, bound: &[Value]) -> Result<()> {
    const PODS: &str = "/api/v1/namespaces/kube-system/pods";
    let name = format!("{}-{}", kube::name(&pod), node.name);
    let uid = pod["metadata"]["uid"].take();
    match bound.iter().find(|other| kube::name(other) == name) {
        Some(current) if current["metadata"]["annotations"][MIRROR] == uid => return Ok(()),
        Some(_) => api.delete(&format!("{PODS}/{name}"))?,
        None => {}
    }
    let owner = api.get(&format!("{NODES}/{}", node.name))?;
    pod["metadata"] = json!({
        "name": name, "labels": pod["metadata"]["labels"], "annotations": {MIRROR: uid, "kubernetes.io/config.source": "file"},
        "ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": owner["metadata"]["uid"], "controller": true}],
    });
    pod["spec"] = json!({"nodeName": node.name, "hostNetwork": true, "containers": pod["spec"]["containers"]});
    api.create(PODS, &pod).map(drop)
}
