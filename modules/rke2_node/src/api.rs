//! The Kubernetes API, asked again until the deadline while it gives no answer. Each request is tried at least once.

use std::time::Duration;

use finding::Finding;
use host::deadline::Deadline;
use host::http::{Failure, Response};
use host::kube::Kube;
use rke2::{faults, kube};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::pods::Pod;

const REQUEST_LIMIT: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(500);

pub struct Api {
    kube: Kube,
    deadline: Deadline,
}

pub fn node_path(name: &str) -> String {
    format!("/api/v1/nodes/{name}")
}

impl Api {
    pub fn new(kube: Kube, deadline: Deadline) -> Self {
        Self { kube, deadline }
    }

    /// Sleeps between two looks; false once the deadline has passed.
    pub fn pause(&self) -> bool {
        self.deadline.pause(PAUSE)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Finding> {
        self.retry(&format!("read {path}"), || self.kube.get(path, REQUEST_LIMIT))
    }

    pub fn node(&self, name: &str) -> Result<Option<kube::Node>, Finding> {
        self.get(&node_path(name))
    }

    pub fn pods(&self, node: &str) -> Result<Vec<Pod>, Finding> {
        let on_node = format!("spec.nodeName={node}");
        let list = || self.kube.list("/api/v1/pods", &[("fieldSelector", &on_node)], REQUEST_LIMIT);
        self.retry(&format!("list the pods on {node}"), list)
    }

    /// Patches the Node as `decide` says. If it has changed since it was read, `decide` is asked again.
    pub fn update_node(&self, name: &str, decide: impl Fn(&kube::Node) -> Option<Value>) -> Result<(), Finding> {
        let path = node_path(name);
        self.retry(&format!("update the Node {name}"), || {
            let Some(node) = self.kube.get::<kube::Node>(&path, REQUEST_LIMIT)? else { return Ok(()) };
            let Some(mut patch) = decide(&node) else { return Ok(()) };
            patch["metadata"]["resourceVersion"] = node.metadata.resource_version.into();
            accept(&self.send("PATCH", &path, "application/merge-patch+json", &patch)?, &[])
        })
    }

    /// Deletes this very object, and not a newer one of its name.
    pub fn delete(&self, path: &str, uid: &str) -> Result<(), Finding> {
        let options = json!({"preconditions": {"uid": uid}});
        let delete = || accept(&self.send("DELETE", path, "application/json", &options)?, &[404, 409]);
        self.retry(&format!("delete {path}"), delete)
    }

    /// Asks once: a refusal is an answer too.
    pub fn post(&self, path: &str, body: &Value) -> Result<Response, Failure> {
        self.send("POST", path, "application/json", body)
    }

    fn send(&self, method: &str, path: &str, media_type: &str, body: &Value) -> Result<Response, Failure> {
        self.kube.send(method, path, Some((media_type, body.to_string().as_bytes())), REQUEST_LIMIT)
    }

    fn retry<T>(&self, action: &str, attempt: impl Fn() -> Result<T, Failure>) -> Result<T, Finding> {
        loop {
            match attempt() {
                Ok(answer) => return Ok(answer),
                // A server that is starting also answers 401 and 403 for a moment. A bad certificate stays bad.
                Err(Failure::Unreachable(_) | Failure::Other(_)) if self.pause() => {}
                Err(why) => {
                    let finding = faults::API_UNAVAILABLE.error(format!("cannot {action}"));
                    return Err(finding.evidence(format!("{}: {why}", self.kube.api_url())));
                }
            }
        }
    }
}

fn accept(response: &Response, as_good: &[u16]) -> Result<(), Failure> {
    let is_done = response.is_success() || as_good.contains(&response.status);
    if is_done { Ok(()) } else { Err(Failure::Other(response.complaint())) }
}
