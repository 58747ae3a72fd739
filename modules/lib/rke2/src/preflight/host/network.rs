//! The node's addresses, its routes and its proxy settings.

use std::net::IpAddr;

use finding::Finding;

use super::Facts;
use crate::preflight::Subject;
use crate::{Role, address, faults};

pub fn node_ip(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let Some(interfaces) = &facts.interfaces else { return Vec::new() };
    let is_local =
        |ip: &IpAddr| ip.is_loopback() || ip.is_unspecified() || interfaces.iter().any(|(_, local)| local == ip);
    let usable = address::rank(interfaces, &[]);
    let present = interfaces.iter().filter(|(_, ip)| usable.contains(ip)).map(|(name, ip)| format!("{name} has {ip}"));
    let set_at = subject.config.items("node-ip").last().map(|item| format!("node-ip is set at {}", item.origin));
    let foreign = subject.config.node_ips().into_iter().filter(|ip| !is_local(ip));
    let finding = |ip| {
        let finding =
            faults::HOST_NODE_IP_NOT_LOCAL.error(format!("node-ip {ip} is on none of this node's interfaces"));
        let finding = finding.evidence_lines(set_at.clone()).evidence_lines(present.clone().take(8));
        match subject.role {
            Role::Agent => finding,
            Role::Server => {
                let remedy =
                    format!("{} etcd needs local addresses at which the servers reach each other.", finding.remedy);
                finding.remedy(remedy)
            }
        }
    };
    foreign.map(finding).collect()
}

pub fn default_route(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    if facts.has_default_route != Some(false) {
        return Vec::new();
    }
    let finding = match subject.config.list("node-ip").is_empty() {
        true => {
            faults::HOST_NO_DEFAULT_ROUTE.error("with no default route and no node-ip, RKE2 cannot pick an address")
        }
        false => faults::HOST_NO_DEFAULT_ROUTE.warning("with no default route, Services cannot be reached"),
    };
    vec![finding.evidence("/proc/net/route and /proc/net/ipv6_route list no default route")]
}

/// A warning: a proxy may well carry this traffic. The join checks find out whether it does.
pub fn proxy(subject: &Subject, _: &Facts) -> Vec<Finding> {
    let Some(proxy) = subject.proxy() else { return Vec::new() };
    let own = subject.addresses.first().map(|ip| ("this node's address", (ip.to_string(), subject.config.api_port())));
    let targets = subject.join_address().map(|address| ("the join address", address)).into_iter().chain(own);
    let carried = targets.filter(|(_, (host, port))| proxy.carries(host, *port));
    let carried: Vec<_> = carried.map(|(what, (host, _))| format!("NO_PROXY does not cover {what}, {host}")).collect();
    if carried.is_empty() {
        return Vec::new();
    }
    let summary = format!("traffic within the cluster would go through the proxy {}", proxy.address());
    vec![faults::HOST_PROXY.warning(summary).evidence_lines(carried)]
}
