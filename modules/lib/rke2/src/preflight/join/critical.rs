//! The settings that a joining server must share with the cluster.

use std::net::IpAddr;

use base64::Engine;
use finding::Finding;
use serde_json::Value;

use super::{Answer, Facts, status};
use crate::preflight::{Subject, error_if};
use crate::{Role, faults};

/// The supervisor's field, the config key, and whether RKE2 refuses a join over it.
const FIELDS: [(&str, &str, bool); 15] = [
    ("ClusterIPRanges", "cluster-cidr", true),
    ("ServiceIPRanges", "service-cidr", true),
    ("ClusterDNSs", "cluster-dns", true),
    ("ClusterDomain", "cluster-domain", true),
    ("DisableCCM", "disable-cloud-controller", true),
    ("EgressSelectorMode", "egress-selector-mode", true),
    ("EmbeddedRegistry", "embedded-registry", true),
    ("SupervisorMetrics", "supervisor-metrics", true),
    ("EncryptProvider", "secrets-encryption-provider", true),
    ("DisableHelmController", "disable-helm-controller", true),
    ("DisableNPC", "disable-network-policy", true),
    ("FlannelBackend", "flannel-backend", true),
    ("FlannelExternalIP", "flannel-external-ip", true),
    ("FlannelIPv6Masq", "flannel-ipv6-masq", true),
    ("DisableKubeProxy", "disable-kube-proxy", false),
];

/// Takes the shared keys, and nothing else, from the supervisor's config, which also holds a secret. Keys that its
/// release lacks are left out.
pub fn shared_settings(config: &Value) -> Vec<(&'static str, String)> {
    let values = FIELDS.iter().filter_map(|(field, key, _)| Some((*key, text(config.get(field)?)?)));
    values.filter(|(_, value)| !value.is_empty()).collect()
}

/// As the config file would spell it.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::Bool(flag) => Some(flag.to_string()),
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => Some(items.iter().map(text).collect::<Option<Vec<_>>>()?.join(",")),
        Value::Object(range) => {
            let address: IpAddr = range.get("IP")?.as_str()?.parse().ok()?;
            let mask = base64::prelude::BASE64_STANDARD.decode(range.get("Mask")?.as_str()?).ok()?;
            // Go may hold the mask of an IPv4 range in 16 bytes.
            let mask = mask.iter().rev().take(if address.is_ipv4() { 4 } else { 16 });
            Some(format!("{address}/{}", mask.map(|byte| byte.count_ones()).sum::<u32>()))
        }
        Value::Null | Value::Number(_) => None,
    }
}

pub fn check(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    if subject.role != Role::Server {
        return Vec::new();
    }
    let Some(Answer::Ok(theirs)) = &facts.settings else { return agent_token(facts).into_iter().collect() };
    // RKE2 compares only on a server with no etcd data. Others differ for a while when a setting is rolled out.
    let is_compared = !(subject.runs_etcd() && subject.has_joined());
    let ours = subject.config.shared_settings();
    let mismatch = |(key, cluster): &(&str, String)| {
        let own = ours.get(*key).filter(|own| *own != cluster)?;
        let is_fatal = is_compared && FIELDS.iter().any(|(_, name, is_fatal)| name == key && *is_fatal);
        let origin = subject.config.items(key).last().map(|item| format!("{key} is set at {}", item.origin));
        let summary = format!("{key} is {own} on this server, but {cluster} in the cluster");
        let finding = faults::JOIN_CRITICAL_MISMATCH.finding(error_if(is_fatal), summary);
        Some(finding.evidence(origin.unwrap_or_else(|| format!("{key} is not set on this server"))))
    };
    theirs.iter().filter_map(mismatch).collect()
}

fn agent_token(facts: &Facts) -> Option<Finding> {
    let differs = status(&facts.settings) == Some(401) && matches!(status(&facts.as_server), Some(200 | 403));
    differs.then(|| {
        faults::JOIN_CRITICAL_MISMATCH
            .warning("agent-token is not the cluster's, so this server would turn its agents away")
            .evidence("the cluster takes the server token, but answers HTTP 401 to this server's agent token")
            .evidence("the other shared settings could not be compared")
    })
}
