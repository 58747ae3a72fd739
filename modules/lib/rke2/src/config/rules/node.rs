//! The name, labels and taints that the kubelet registers the node with.

use finding::Finding;

use super::{Subject, place};
use crate::config::spelling::shown_value;
use crate::faults::{CONFIG_NODE_LABEL, CONFIG_NODE_NAME};

/// Of the labels under kubernetes.io and k8s.io, a kubelet may set these, and those in [`KUBELET_DOMAINS`].
const KUBELET_LABELS: [&str; 10] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

const KUBELET_DOMAINS: [&str; 2] = ["kubelet.kubernetes.io", "node.kubernetes.io"];

const WORD_RULE: &str = "at most 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end";

pub fn name(subject: &Subject) -> Vec<Finding> {
    let is_given = subject.item("node-name").is_some();
    let name = subject.config.base_node_name(subject.host_name).filter(|_| is_given || subject.lacks("node-name"));
    let Some(name) = name else { return Vec::new() };
    let with_id = if subject.config.is_true("with-node-id") { format!("{name}-00000000") } else { name.clone() };
    let source = if is_given { "node-name" } else { "the host name" };
    let finding = CONFIG_NODE_NAME
        .error(format!(
            "{source} {} is no RFC 1123 subdomain, so the node cannot register",
            shown_value("node-name", &name)
        ))
        .evidence(subject.place("node-name"));
    if is_subdomain(&with_id) { Vec::new() } else { vec![finding] }
}

pub fn labels(subject: &Subject) -> Vec<Finding> {
    each_part(subject, "node-label", |label, shown| {
        let (key, value) = label.split_once('=').map_or((label, ""), |(key, value)| (key.trim(), value.trim()));
        if let Some(flaw) = flaw(key, value) {
            let finding = CONFIG_NODE_LABEL.error(format!("the label {shown} {flaw}"));
            return Some(
                finding.remedy(format!("Write name=value or domain/name=value; name and value are {WORD_RULE}.")),
            );
        }
        if is_reserved(key) {
            let finding =
                CONFIG_NODE_LABEL.error(format!("a kubelet may not give itself the label {shown}, and exits"));
            return Some(
                finding.remedy("Use a domain of your own, or set it with `kubectl label node` after the join."),
            );
        }
        let finding = CONFIG_NODE_LABEL.warning(format!("the label {shown} has no value"));
        (!label.contains('=')).then(|| finding.remedy("Write name=value, or name= for an empty value."))
    })
}

pub fn taints(subject: &Subject) -> Vec<Finding> {
    each_part(subject, "node-taint", |taint, shown| {
        let (pair, effect) = taint.split_once(':').unwrap_or((taint, ""));
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let has_effect = matches!(effect, "NoSchedule" | "PreferNoSchedule" | "NoExecute");
        let flaw = if has_effect { flaw(key, value)? } else { "has no valid effect" };
        let remedy = "Write name=value:Effect or name:Effect, with NoSchedule, PreferNoSchedule or NoExecute.";
        Some(CONFIG_NODE_LABEL.error(format!("the taint {shown} {flaw}")).remedy(remedy))
    })
}

/// RKE2 joins the items with commas, and the kubelet splits them again.
fn each_part(subject: &Subject, key: &str, judge: impl Fn(&str, &str) -> Option<Finding>) -> Vec<Finding> {
    let parts = subject.parts(key).into_iter().filter(|(part, _)| !part.is_empty());
    parts.filter_map(|(part, item)| Some(judge(part, &shown_value(key, part))?.evidence(place(key, item)))).collect()
}

fn flaw(key: &str, value: &str) -> Option<&'static str> {
    let is_key = key.split_once('/').map_or(is_word(key), |(domain, name)| is_subdomain(domain) && is_word(name));
    if !is_key {
        return Some("has a malformed name");
    }
    (!value.is_empty() && !is_word(value)).then_some("has a malformed value")
}

fn is_reserved(key: &str) -> bool {
    let Some((domain, _)) = key.split_once('/') else { return false };
    let is_under =
        |parent: &str| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    (is_under("kubernetes.io") || is_under("k8s.io"))
        && !KUBELET_LABELS.contains(&key)
        && !KUBELET_DOMAINS.into_iter().any(is_under)
}

fn is_word(text: &str) -> bool {
    text.len() <= 63 && is_made_of(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|part| is_made_of(part, |c| matches!(c, 'a'..='z' | '0'..='9'), "-"))
}

fn is_made_of(text: &str, anywhere: fn(char) -> bool, inside: &str) -> bool {
    text.starts_with(anywhere) && text.ends_with(anywhere) && text.chars().all(|c| anywhere(c) || inside.contains(c))
}
