//! Talking to the kube-apiserver, always on this node's port 6443.

use crate::http::{Address, Client};
use crate::pki::{self, Identity};
use crate::{files, tls, yaml};
use anyhow::Result;
use serde_json::{Value, json};
use std::path::Path;

pub const NODES: &str = "/api/v1/nodes";
pub const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";

pub struct Api(Client);

impl Api {
    pub fn new(ca: &Path, identity: &Path) -> Result<Self> {
        let tls = tls::client(Some(&files::read(pki::crt(ca))?), Some(&Identity::load(identity)?))?;
        Ok(Self(Client::new(Address::loopback(6443), tls).timeout(5)))
    }

    pub fn ready(&self) -> Result<()> {
        self.0.get("/readyz")?.text().map(drop)
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.0.get(path)?.json()
    }

    /// Creates the object. False if it already exists.
    pub fn create(&self, collection: &str, object: &Value) -> Result<bool> {
        let answer = self.0.send("Post", collection, object)?;
        Ok(answer.code != 409 && answer.text().map(|_| true)?)
    }

    pub fn patch(&self, path: &str, patch: &Value) -> Result<()> {
        self.0.send("Patch", path, patch)?.text().map(drop)
    }

    /// Deletes the object at once, if it exists.
    pub fn delete(&self, path: &str) -> Result<()> {
        let answer = self.0.send("Delete", path, &json!({"gracePeriodSeconds": 0}))?;
        if answer.code == 404 { Ok(()) } else { answer.text().map(drop) }
    }

    /// Hands the matching objects to `reconcile` for ever: after each change, and at least every `seconds`.
    pub fn follow(
        &self,
        collection: &str,
        fields: &str,
        seconds: u64,
        mut reconcile: impl FnMut(&[Value]) -> Result<()>,
        complain: impl Fn(String),
    ) -> ! {
        let query = format!("{collection}?fieldSelector={fields}");
        loop {
            crate::log::retry(10, &complain, || {
                let list = self.get(&query)?;
                reconcile(items(&list["items"]))?;
                let seen = text(&list["metadata"]["resourceVersion"]);
                let watch = format!("{query}&watch=true&resourceVersion={seen}&timeoutSeconds={seconds}");
                // The watch is only an alarm clock: however it ends, the next list tells the truth.
                let _ = self.0.timeout(seconds + 2).get(&watch);
                Ok(())
            });
            std::thread::sleep(crate::log::POLL / 4);
        }
    }
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

/// A condition as of now, which keeps its transition time while its status stays the same.
pub fn fresh_condition(node: &Value, kind: &str, status: &str, reason: &str, message: &str) -> Value {
    let (old, now) = (condition(node, kind), crate::log::now());
    let since = if old["status"] == status { text(&old["lastTransitionTime"]) } else { &now };
    json!({
        "type": kind, "status": status, "reason": reason, "message": message,
        "lastHeartbeatTime": now, "lastTransitionTime": since,
    })
}

/// A kubeconfig whose one context, cluster and user are all called `name`.
pub fn kubeconfig(name: &str, mut cluster: Value, user: &Value) -> String {
    cluster["server"] = "https://127.0.0.1:6443".into();
    yaml::emit(&json!({
        "apiVersion": "v1", "kind": "Config", "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }))
}

pub fn write_kubeconfig_by_path(path: &Path, ca: &Path, identity: &Path) -> Result<()> {
    let user = json!({"client-certificate": pki::crt(identity), "client-key": pki::key(identity)});
    files::write(path, files::PRIVATE, kubeconfig("local", json!({"certificate-authority": pki::crt(ca)}), &user))
}
