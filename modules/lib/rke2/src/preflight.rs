//! What would stop a start, judged from facts about the host and about the cluster that it is to join.

pub mod host;
pub mod join;

use std::net::IpAddr;

use finding::Severity;

use crate::config::Effective;
use crate::config::network::Endpoint;
use crate::env::Environment;
use crate::proxy::Proxy;
use crate::{Distribution, Role, Version};

/// The node that is about to start.
#[derive(Clone)]
pub struct Subject {
    pub distribution: &'static Distribution,
    pub role: Role,
    pub config: Effective,
    pub environment: Environment,
    pub node_name: Option<String>,
    /// The release that is about to be installed, if one was named.
    pub wanted: Option<Version>,
    /// The first is the one that RKE2 goes by. Empty if they are unknown.
    pub addresses: Vec<IpAddr>,
    /// Whether it holds etcd data.
    pub has_datastore: Option<bool>,
    /// A cluster has issued this node's kubelet certificate.
    pub has_certificate: bool,
    /// The unit has announced that it is up.
    pub is_active: bool,
}

impl Subject {
    pub fn runs_etcd(&self) -> bool {
        let is_chosen = self.config.is_true("cluster-init")
            || self.config.string("server").is_some()
            || self.has_datastore == Some(true);
        self.role == Role::Server
            && (self.distribution.sqlite_file.is_none() || is_chosen)
            && !self.config.is_true("disable-etcd")
            && self.config.string("datastore-endpoint").is_none()
    }

    /// Such a node needs its join address no more. A server gets its certificate before it joins etcd.
    pub fn has_joined(&self) -> bool {
        self.is_active || if self.runs_etcd() { self.has_datastore == Some(true) } else { self.has_certificate }
    }

    /// The host and port in `server`, if that is a usable URL.
    pub fn join_address(&self) -> Option<(String, u16)> {
        let endpoint = Endpoint::parse(self.config.string("server")?).ok()?;
        Some((endpoint.host, endpoint.port.unwrap_or(443)))
    }

    /// Whether other nodes know this one by that address.
    pub fn is_own(&self, host: &str) -> bool {
        let advertised = ["node-external-ip", "advertise-address"].into_iter().flat_map(|key| self.config.list(key));
        let mut own = advertised.filter_map(|text| text.parse().ok()).chain(self.addresses.iter().copied());
        host.parse().is_ok_and(|address: IpAddr| own.any(|own| own == address))
    }

    /// The unit's proxy, with the exemptions that a server adds by itself.
    pub fn proxy(&self) -> Option<Proxy> {
        let mut proxy = Proxy::from_environment(&self.environment)?;
        if self.role == Role::Server {
            let ranges = self.config.cluster_cidrs().into_iter().chain(self.config.service_cidrs());
            let domain = self.config.string("cluster-domain").unwrap_or("cluster.local");
            proxy.exempt(ranges.map(|range| range.to_string()).chain([".svc".to_owned(), format!(".{domain}")]));
        }
        Some(proxy)
    }
}

fn error_if(stops_the_start: bool) -> Severity {
    if stops_the_start { Severity::Error } else { Severity::Warning }
}

/// `HOST:PORT`, with brackets around an IPv6 address.
fn socket(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

#[cfg(test)]
mod fixture {
    use finding::Finding;

    use super::*;
    use crate::RKE2;
    use crate::config::ConfigFile;

    /// An empty node named `node-2`, at 10.0.0.2.
    pub fn subject(role: Role, config: &str) -> Subject {
        let file = ConfigFile::parse("config.yaml".as_ref(), config.as_bytes());
        Subject {
            distribution: &RKE2,
            role,
            config: Effective::load(&RKE2, role, &[file], &[], &Environment::new()),
            environment: Environment::new(),
            node_name: Some("node-2".into()),
            wanted: None,
            addresses: vec![[10, 0, 0, 2].into()],
            has_datastore: Some(false),
            has_certificate: false,
            is_active: false,
        }
    }

    pub fn verdict(findings: &[Finding]) -> String {
        findings.iter().map(|finding| format!("{} {}", finding.severity, finding.id)).collect::<Vec<_>>().join(", ")
    }
}
