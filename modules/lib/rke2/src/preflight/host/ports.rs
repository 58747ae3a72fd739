//! The ports that RKE2 and its static pods listen on, and who else does.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use finding::Finding;

use super::Facts;
use crate::preflight::Subject;
use crate::{Role, faults};

/// As the kernel names them, cut to 15 bytes. The last two can stand in for kube-proxy.
const OWN_PROGRAMS: [&str; 9] = [
    "etcd",
    "kube-apiserver",
    "kube-controller",
    "kube-scheduler",
    "cloud-controlle",
    "kube-proxy",
    "kubelet",
    "cilium-agent",
    "calico-node",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listener {
    pub address: SocketAddr,
    pub inode: u64,
    pub owner: Option<Process>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    pub name: String,
    pub program: Option<PathBuf>,
    /// The text of /proc/PID/cgroup.
    pub cgroups: String,
}

impl Listener {
    /// Reads a line of /proc/net/tcp or tcp6; `None` unless it is a listening socket.
    pub fn parse(line: &str) -> Option<Self> {
        let [_, local, _, "0A", _, _, _, _, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let (address, port) = local.split_once(':')?;
        let mut bytes = hex::decode(address).ok()?;
        // The kernel prints each 32 bits as a number, and every CPU that RKE2 runs on is little-endian.
        bytes.chunks_mut(4).for_each(<[u8]>::reverse);
        let address = match <[u8; 4]>::try_from(bytes.as_slice()) {
            Ok(v4) => IpAddr::from(v4),
            Err(_) => Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
        };
        Some(Self {
            address: (address, u16::from_str_radix(port, 16).ok()?).into(),
            inode: inode.parse().ok()?,
            owner: None,
        })
    }
}

struct Need {
    port: u16,
    user: &'static str,
    /// Empty for all addresses.
    addresses: Vec<IpAddr>,
}

fn needs(subject: &Subject) -> Vec<Need> {
    let (config, distribution) = (&subject.config, subject.distribution);
    let is_server = subject.role == Role::Server;
    let runs = |switch: &str| is_server && !config.is_true(switch);
    let loopback = || vec![IpAddr::from(Ipv4Addr::LOCALHOST)];
    let bound = || Vec::from_iter(config.string("bind-address").and_then(|text| text.parse().ok()));
    let etcd = || loopback().into_iter().chain(subject.addresses.first().copied()).collect();
    let balancer = config.string("lb-server-port").and_then(|text| text.parse().ok()).unwrap_or(6444_u16);
    let (api, supervisor) = (config.api_port(), config.supervisor_port());
    // A supervisor that takes the API's port passes requests on to kube-apiserver, one port further up.
    let is_fronted = !distribution.has_own_supervisor_port();
    let behind = config.port("apiserver-port").unwrap_or(api.saturating_add(1));
    let table = [
        (is_server, supervisor, "the supervisor", bound()),
        (runs("disable-apiserver"), api, "kube-apiserver", bound()),
        (runs("disable-apiserver") && is_fronted, behind, "kube-apiserver", loopback()),
        (!runs("disable-apiserver"), balancer, "the local balancer", loopback()),
        (!runs("disable-apiserver") && api != supervisor, balancer.saturating_sub(1), "the local balancer", loopback()),
        (subject.runs_etcd(), 2379, "etcd", etcd()),
        (subject.runs_etcd(), 2380, "etcd", etcd()),
        (subject.runs_etcd(), 2381, "etcd", loopback()),
        (subject.runs_etcd(), 2382, "etcd", loopback()),
        (true, 10250, "the kubelet", bound()),
        (!config.is_true("disable-kube-proxy"), 10256, "kube-proxy", loopback()),
        (runs("disable-controller-manager"), 10257, "kube-controller-manager", loopback()),
        (runs("disable-cloud-controller"), 10258, "cloud-controller-manager", loopback()),
        (runs("disable-scheduler"), 10259, "kube-scheduler", loopback()),
    ];
    table.into_iter().filter(|row| row.0).map(|(_, port, user, addresses)| Need { port, user, addresses }).collect()
}

/// Which part of RKE2 could not listen beside a socket at this address.
pub fn blocked_user(subject: &Subject, taken: SocketAddr) -> Option<&'static str> {
    let overlaps = |need: &Need| {
        let mut addresses = need.addresses.iter();
        taken.ip().is_unspecified()
            || need.addresses.is_empty()
            || addresses.any(|address| address.is_unspecified() || *address == taken.ip())
    };
    needs(subject).into_iter().find(|need| need.port == taken.port() && overlaps(need)).map(|need| need.user)
}

fn is_own(process: &Process, subject: &Subject, facts: &Facts) -> bool {
    // A distribution's etcd and kubeadm's kubelet share their names with RKE2's, but have units of their own.
    let has_own_unit = process.cgroups.lines().any(|line| line.ends_with(&format!("/{}.service", process.name)));
    process.name.starts_with(subject.distribution.name)
        || process.program.as_ref().is_some_and(|program| program.starts_with(&facts.data_dir))
        || OWN_PROGRAMS.contains(&process.name.as_str()) && !has_own_unit
}

pub fn check(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut unknown = Vec::new();
    for Listener { address, owner, .. } in &facts.listeners {
        let Some(user) = blocked_user(subject, *address) else { continue };
        let (holder, evidence) = match owner {
            Some(process) if is_own(process, subject, facts) => continue,
            Some(Process { name, pid, .. }) => (name.as_str(), format!("{name} (pid {pid}) listens on {address}")),
            None if subject.has_certificate || subject.has_joined() => {
                unknown.push(format!("no process was found for {address}"));
                continue;
            }
            None => ("another process", format!("something listens on {address}")),
        };
        let summary = format!("{holder} holds port {}, which {user} needs", address.port());
        match findings.iter_mut().find(|finding| finding.summary == summary) {
            Some(same) => same.evidence.push(evidence),
            None => findings.push(faults::HOST_PORT_IN_USE.error(summary).evidence(evidence)),
        }
    }
    if !unknown.is_empty() {
        findings.push(faults::CHECK_UNKNOWN.info("ports are in use, perhaps by RKE2 itself").evidence_lines(unknown));
    }
    findings
}
