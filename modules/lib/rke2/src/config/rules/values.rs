//! Values of the right type that RKE2 exits on, or that do not do what they seem to.

use std::collections::BTreeSet;
use std::net::IpAddr;

use finding::{Finding, Severity};

use super::{Subject, place};
use crate::Role;
use crate::config::flags;
use crate::config::network::Cidr;
use crate::config::spelling::{shown_key, shown_value};
use crate::faults::{CONFIG_CIDR, CONFIG_ETCD_ENV_IGNORED, CONFIG_ETCD_URL_OVERRIDE, CONFIG_VALUE};

/// Keys with a fixed set of values. The sets that releases add to give only warnings.
const CHOICES: [(&str, &[&str], Severity); 4] = [
    ("egress-selector-mode", &["agent", "cluster", "pod", "disabled"], Severity::Error),
    ("flannel-backend", &["vxlan", "host-gw", "wireguard-native", "none"], Severity::Warning),
    ("ingress-controller", &["ingress-nginx", "traefik", "none"], Severity::Warning),
    ("secrets-encryption-provider", &["aescbc", "secretbox"], Severity::Warning),
];

const CNIS: [&str; 5] = ["canal", "calico", "cilium", "flannel", "none"];

const EXCLUDES: [(&str, &str); 4] = [
    ("node-external-ip", "cloud-provider-name"),
    ("node-external-ip", "cloud-provider-config"),
    ("cluster-reset", "server"),
    ("datastore-endpoint", "disable-apiserver"),
];

const NEEDS: [(&str, &str); 2] =
    [("cloud-provider-config", "cloud-provider-name"), ("cluster-reset-restore-path", "cluster-reset")];

pub fn choices(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (key, known, severity) in CHOICES {
        for (value, item) in subject.parts(key).into_iter().filter(|(value, _)| !known.contains(value)) {
            let finding = CONFIG_VALUE.finding(severity, format!("{key} has no value {}", shown_value(key, value)));
            findings.push(finding.evidence(place(key, item)).remedy(format!("Choose from {}.", known.join(", "))));
        }
    }
    let key = "system-default-registry";
    if subject.role == Role::Server && subject.item(key).is_some_and(|item| item.text.contains("://")) {
        let finding = CONFIG_VALUE.error(format!("{key} takes a host and port, not a URL"));
        findings.push(finding.evidence(subject.place(key)).remedy("Leave out the scheme; registries.yaml can set it."));
    }
    findings
}

pub fn cni(subject: &Subject) -> Vec<Finding> {
    let names: Vec<_> = subject.parts("cni").into_iter().map(|(name, _)| name).collect();
    if names.is_empty() || matches!(names[..], [name] | ["multus", name] if CNIS.contains(&name)) {
        return Vec::new();
    }
    let finding = CONFIG_VALUE.error(format!("cni cannot be {}", shown_value("cni", &names.join(","))));
    let remedy = format!("Choose one of {}; multus may stand before it.", CNIS.join(", "));
    vec![finding.evidence(subject.place("cni")).remedy(remedy)]
}

pub fn profile(subject: &Subject) -> Vec<Finding> {
    let Some(profile) = subject.item("profile").map(|item| item.text.as_str()) else { return Vec::new() };
    let is_before = |minor| subject.version.is_some_and(|version| version.minor < minor);
    let exists = match profile {
        "cis" => true,
        "cis-1.23" => is_before(30),
        "cis-1.5" | "cis-1.6" => is_before(25),
        "etcd" => subject.version.is_none_or(|it| flags::has_backport(it, &[(30, 14), (31, 10), (32, 6), (33, 2)])),
        _ => false,
    };
    let defaults = "protect-kernel-defaults";
    let finding = if !exists {
        let release = subject.version.map_or_else(|| "RKE2".to_owned(), ToString::to_string);
        CONFIG_VALUE.error(format!("{release} has no profile {}", shown_value("profile", profile))).remedy("Write cis.")
    } else if profile.starts_with("cis") && subject.item(defaults).is_some() && !subject.config.is_true(defaults) {
        let finding = CONFIG_VALUE.error(format!("the CIS profile excludes {defaults}: false"));
        finding.evidence(subject.place(defaults)).remedy(format!("Remove {defaults}."))
    } else {
        return Vec::new();
    };
    vec![finding.evidence(subject.place("profile"))]
}

pub fn pairs(subject: &Subject) -> Vec<Finding> {
    let is_switch = |key| subject.distribution.flag(key).is_some_and(|flag| flag.kind == flags::Kind::Bool);
    let is_on = |key| if is_switch(key) { subject.config.is_true(key) } else { !subject.config.list(key).is_empty() };
    let about = |finding: Finding, a, b| finding.evidence_lines([subject.place(a), subject.place(b)]);
    let mut findings = Vec::new();
    for (a, b) in EXCLUDES.into_iter().filter(|(a, b)| is_on(a) && is_on(b)) {
        findings.push(about(CONFIG_VALUE.error(format!("{a} excludes {b}")).remedy("Remove one of the two."), a, b));
    }
    for (a, b) in NEEDS.into_iter().filter(|(a, b)| subject.is_complete && is_on(a) && !is_on(b)) {
        findings.push(about(
            CONFIG_VALUE.error(format!("{a} needs {b}")).remedy(format!("Set {b}, or remove {a}.")),
            a,
            b,
        ));
    }
    if is_on("disable-etcd") && subject.lacks("server") && subject.lacks("datastore-endpoint") {
        let finding = CONFIG_VALUE.warning("disable-etcd without server starts a stand-alone cluster on SQLite");
        findings.push(about(finding.remedy("Set server to a node that runs etcd."), "disable-etcd", "server"));
    }
    findings
}

pub fn addresses(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for key in ["node-ip", "node-external-ip", "cluster-dns"] {
        for (text, item) in subject.parts(key).into_iter().filter(|(text, _)| text.parse::<IpAddr>().is_err()) {
            let finding = CONFIG_VALUE.error(format!("{key} {} is no IP address", shown_value(key, text)));
            findings.push(finding.evidence(place(key, item)).remedy("Give an address, with no name, port or /prefix."));
        }
    }
    for key in ["node-ip", "node-external-ip", "cluster-dns", "cluster-cidr", "service-cidr", "cni", "tls-san"] {
        for item in subject.items(key).into_iter().filter(|item| item.text.contains(", ") || item.text.contains(" ,")) {
            let finding =
                CONFIG_VALUE.warning(format!("{key} has a space beside a comma, which RKE2 may keep in the value"));
            findings.push(finding.evidence(place(key, item)).remedy("Remove the space, or write a list."));
        }
    }
    findings
}

pub fn ranges(subject: &Subject) -> Vec<Finding> {
    let keys = ["cluster-cidr", "service-cidr"];
    let mut findings = Vec::new();
    for key in keys {
        for (text, item) in subject.parts(key).into_iter().filter(|(text, _)| Cidr::parse(text).is_none()) {
            let finding = CONFIG_CIDR.error(format!("{key} {} is no address range", shown_value(key, text)));
            findings.push(
                finding
                    .evidence(place(key, item))
                    .remedy("Write an address and a prefix length, such as 10.42.0.0/16."),
            );
        }
    }
    let is_known = |key: &&str| subject.lacks(key) || !subject.items(key).is_empty();
    if subject.role == Role::Server && findings.is_empty() && keys.iter().all(is_known) {
        findings =
            clashes(subject).into_iter().map(|it| it.evidence_lines(keys.map(|key| subject.place(key)))).collect();
    }
    findings
}

fn clashes(subject: &Subject) -> Vec<Finding> {
    let (pods, services, node_ips) =
        (subject.config.cluster_cidrs(), subject.config.service_cidrs(), subject.config.node_ips());
    let families = |ranges: &[Cidr]| ranges.iter().map(Cidr::is_ipv6).collect::<BTreeSet<_>>();
    let mut findings = Vec::new();
    if let Some((pod, service)) = pods.iter().find_map(|pod| Some((pod, services.iter().find(|it| it.overlaps(pod))?)))
    {
        findings.push(CONFIG_CIDR.error(format!("cluster-cidr {pod} overlaps service-cidr {service}")));
    }
    if families(&pods) != families(&services) {
        // With no node-ip, an unset range takes the family of the node's own address, which may be IPv6.
        let is_single_stack = families(&pods).len() + families(&services).len() == 2;
        let may_follow =
            is_single_stack && node_ips.is_empty() && (subject.lacks("cluster-cidr") || subject.lacks("service-cidr"));
        let is_ipv4_node = subject.own_addresses.first().is_some_and(IpAddr::is_ipv4);
        let severity = if may_follow && !is_ipv4_node { Severity::Warning } else { Severity::Error };
        findings.push(CONFIG_CIDR.finding(severity, "cluster-cidr and service-cidr do not cover the same IP families"));
    } else if !node_ips.is_empty() && !families(&pods).is_subset(&node_ips.iter().map(IpAddr::is_ipv6).collect()) {
        let finding = CONFIG_CIDR.error("node-ip lacks an address of an IP family that cluster-cidr has");
        findings.push(finding.evidence(subject.place("node-ip")));
    }
    // Pods may share the nodes' network under some CNIs; services never do.
    if let Some(address) = node_ips.iter().find(|address| services.iter().any(|range| range.contains(**address))) {
        let finding = CONFIG_CIDR.warning(format!("node-ip {address} lies within service-cidr"));
        findings.push(
            finding.evidence(subject.place("node-ip")).remedy("Choose a service-cidr outside the nodes' network."),
        );
    }
    findings
}

pub fn etcd_environment(subject: &Subject) -> Vec<Finding> {
    let key = "etcd-extra-env";
    // etcd looks this one up itself, whatever its config file says.
    let is_ignored = |text: &str| text.starts_with("ETCD_") && !text.starts_with("ETCD_UNSUPPORTED_ARCH=");
    let ignored = subject.items(key).into_iter().filter(|item| subject.role == Role::Server && is_ignored(&item.text));
    let summary =
        |text: &str| format!("etcd ignores {} in {key}", shown_key(text.split('=').next().unwrap_or_default()));
    ignored.map(|item| CONFIG_ETCD_ENV_IGNORED.warning(summary(&item.text)).evidence(place(key, item))).collect()
}

pub fn etcd_urls(subject: &Subject) -> Vec<Finding> {
    let overrides =
        subject.items("etcd-arg").into_iter().filter_map(|item| Some((etcd_url_setting(&item.text)?, item)));
    let finding =
        |name| CONFIG_ETCD_URL_OVERRIDE.warning(format!("etcd-arg overrides {name}, which can hang the start"));
    overrides.map(|(name, item)| finding(name).evidence(place("etcd-arg", item))).collect()
}

/// The settings in which etcd gets the node's address. The metrics URL is not one: people set it, and safely.
pub const ETCD_URL_SETTINGS: [&str; 4] =
    ["advertise-client-urls", "initial-advertise-peer-urls", "listen-client-urls", "listen-peer-urls"];

pub fn etcd_url_setting(argument: &str) -> Option<&str> {
    argument
        .trim_start_matches('-')
        .split_once('=')
        .map(|(name, _)| name)
        .filter(|name| ETCD_URL_SETTINGS.contains(name))
}
