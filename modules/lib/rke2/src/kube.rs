//! The parts of Kubernetes objects that Drover reads.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Metadata,
    pub spec: NodeSpec,
    pub status: NodeStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub deletion_timestamp: Option<String>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<Owner>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub kind: String,
    pub controller: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub unschedulable: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeStatus {
    pub conditions: Vec<Condition>,
    pub node_info: NodeInfo,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeInfo {
    pub kubelet_version: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub message: String,
    pub last_heartbeat_time: Option<String>,
}

impl Node {
    pub fn is_ready(&self) -> bool {
        self.ready_condition().is_some_and(Condition::is_true)
    }

    pub fn roles(&self) -> impl Iterator<Item = &str> {
        self.metadata.labels.keys().filter_map(|label| label.strip_prefix("node-role.kubernetes.io/"))
    }

    pub fn ready_condition(&self) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.r#type == "Ready")
    }
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    /// When the kubelet last reported it, by the node's own clock, in seconds since 1970.
    pub fn heartbeat(&self) -> Option<i64> {
        self.last_heartbeat_time.as_deref()?.parse().ok().map(jiff::Timestamp::as_second)
    }

    /// Whether a missing network plugin is all that the kubelet complains of. It puts several complaints in brackets.
    pub fn lacks_only_a_cni(&self) -> bool {
        self.status == "False" && self.message.contains("NetworkPluginNotReady") && !self.message.starts_with('[')
    }
}

/// Whether an object can have this name, an RFC 1123 subdomain. Such a name is safe in a URL.
pub fn is_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let is_plain = label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// The API address in a kubeconfig that RKE2 wrote, which has one cluster and one line for it.
pub fn kubeconfig_server(kubeconfig: &str) -> Option<String> {
    let url = kubeconfig.lines().find_map(|line| line.trim().strip_prefix("server:"))?;
    Some(url.trim().trim_matches(['"', '\'']).trim_end_matches('/').to_owned())
}
