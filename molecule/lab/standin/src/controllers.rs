//! What RKE2's controllers, the node lifecycle controller and the CNI do to Nodes.
//! Every server runs all of it: each step is idempotent, so no leader is needed.

use crate::etcd::Etcd;
use crate::http::Address;
use crate::kube::{self, Api, LEASES, NODES, text};
use crate::node::Node;
use crate::{kubelet, log, supervisor};
use anyhow::Result;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::time::{Duration, Instant};

const GRACE: Duration = Duration::from_secs(20);
const FINALIZER: &str = "wrangler.cattle.io/node";
const MEMBER_NAME: &str = "etcd.rke2.cattle.io/node-name";
const MEMBER_ADDRESS: &str = "etcd.rke2.cattle.io/node-address";
const REMOVE: &str = "etcd.rke2.cattle.io/remove";
const REMOVED: &str = "etcd.rke2.cattle.io/removed-node-name";

struct Controllers<'a> {
    own: &'a Node,
    api: &'a Api,
    etcd: &'a Etcd,
    member: &'a str,
    cni: &'a str,
    /// Each Lease's renewal time, and when this server first saw it.
    renewals: HashMap<String, (String, Instant)>,
}

pub fn run(own: &Node, api: &Api, etcd: &Etcd, member: &str, cni: &str) -> ! {
    let mut controllers = Controllers { own, api, etcd, member, cni, renewals: HashMap::new() };
    let reconcile = |nodes: &[Value]| {
        controllers.note_renewals()?;
        // One Node's trouble must not hold up the others.
        let outcomes: Vec<_> = nodes.iter().map(|node| controllers.reconcile(node)).collect();
        outcomes.into_iter().collect()
    };
    api.follow(NODES, "", 4, reconcile, |error| log::info(format!("error syncing nodes: {error}, requeuing")))
}

fn annotation<'a>(node: &'a Value, key: &str) -> &'a str {
    text(&node["metadata"]["annotations"][key])
}

impl Controllers<'_> {
    fn note_renewals(&mut self) -> Result<()> {
        for lease in kube::items(&self.api.get(LEASES)?["items"]) {
            let (name, renewed) = (kube::name(lease), text(&lease["spec"]["renewTime"]));
            if self.renewals.get(name).is_none_or(|(seen, _)| seen != renewed) {
                self.renewals.insert(name.into(), (renewed.into(), Instant::now()));
            }
        }
        Ok(())
    }

    fn reconcile(&self, node: &Value) -> Result<()> {
        if node["metadata"]["deletionTimestamp"].is_string() {
            return self.finalize(node);
        }
        if !kube::items(&node["metadata"]["finalizers"]).contains(&FINALIZER.into()) {
            self.patch_metadata(node, &json!({"finalizers": [FINALIZER]}))?;
        }
        if let Some((_, reason, _)) = kubelet::CNIS.iter().find(|(cni, ..)| *cni == self.cni)
            && kube::condition(node, "NetworkUnavailable").is_null()
        {
            self.set_condition(node, "NetworkUnavailable", "False", reason, "The CNI is running on this node")?;
        }
        if kube::name(node) == self.own.name {
            self.mark_own(node)?;
        }
        if self.renewals.get(kube::name(node)).is_some_and(|(_, seen)| seen.elapsed() > GRACE) {
            self.mark_silent(node)?;
        }
        self.follow_removal_request(node)
    }

    fn mark_own(&self, node: &Value) -> Result<()> {
        if annotation(node, MEMBER_NAME) != self.member {
            let labels =
                json!({"node-role.kubernetes.io/control-plane": "true", "node-role.kubernetes.io/etcd": "true"});
            let annotations = json!({MEMBER_NAME: self.member, MEMBER_ADDRESS: self.own.ip});
            self.patch_metadata(node, &json!({"labels": labels, "annotations": annotations}))?;
        }
        if annotation(node, REMOVED) == self.member {
            return Ok(());
        }
        self.set_condition(
            node,
            "EtcdIsVoter",
            "True",
            "MemberNotLearner",
            "Node is a voting member of the etcd cluster",
        )
    }

    fn mark_silent(&self, node: &Value) -> Result<()> {
        let member = Address { host: annotation(node, MEMBER_ADDRESS).into(), port: 2379 };
        if kube::condition(node, "EtcdIsVoter")["status"] == "True" && member.dial(Duration::from_secs(1)).is_err() {
            self.set_condition(node, "EtcdIsVoter", "False", "Unhealthy", "Node is unhealthy")?;
        }
        self.set_condition(node, "Ready", "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.")
    }

    fn follow_removal_request(&self, node: &Value) -> Result<()> {
        let (member, removed) = (annotation(node, MEMBER_NAME), annotation(node, REMOVED));
        if removed.is_empty() && !member.is_empty() && annotation(node, REMOVE).eq_ignore_ascii_case("true") {
            self.remove_member(member)?;
            self.patch_metadata(node, &json!({"annotations": {REMOVED: member, MEMBER_ADDRESS: null}}))?;
            self.set_condition(node, "EtcdIsVoter", "False", "NotAMember", "Node is not a member of the etcd cluster")?;
        } else if !removed.is_empty() && removed != member {
            // The server has joined again, as a new member.
            self.patch_metadata(node, &json!({"annotations": {REMOVE: null, REMOVED: null}}))?;
        }
        Ok(())
    }

    fn finalize(&self, node: &Value) -> Result<()> {
        self.remove_member(annotation(node, MEMBER_NAME))?;
        self.api.delete(&supervisor::password_secret(kube::name(node)))?;
        self.api.delete(&format!("{LEASES}/{}", kube::name(node)))?;
        self.patch_metadata(node, &json!({"$deleteFromPrimitiveList/finalizers": [FINALIZER]}))
    }

    fn remove_member(&self, name: &str) -> Result<()> {
        if let Some(member) = self.etcd.members()?.iter().find(|member| !name.is_empty() && member.name == name) {
            log::info(format!("Removing name={name} id={} address={} from etcd", member.id, member.peer_url));
            self.etcd.remove(member)?;
        }
        Ok(())
    }

    fn patch_metadata(&self, node: &Value, metadata: &Value) -> Result<()> {
        self.api.patch(&format!("{NODES}/{}", kube::name(node)), &json!({"metadata": metadata}))
    }

    fn set_condition(&self, node: &Value, kind: &str, status: &str, reason: &str, message: &str) -> Result<()> {
        let old = kube::condition(node, kind);
        if old["reason"] == reason {
            return Ok(());
        }
        let mut condition = kube::fresh_condition(node, kind, status, reason, message);
        if kind == "Ready" {
            // Only the kubelet has a heartbeat.
            condition["lastHeartbeatTime"] = old["lastHeartbeatTime"].clone();
        }
        self.api.patch(&format!("{NODES}/{}/status", kube::name(node)), &json!({"status": {"conditions": [condition]}}))
    }
}
