//! The questions that a plan asks of each node, answered from its state and its pending config.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use rke2::address::https_url;
use rke2::restart::Reason;
use rke2::service::UnitStatus;
use rke2::{RKE2, Role, Version};

use crate::options::{NodeOption, Options, PendingConfig, State};

pub struct Fleet<'a> {
    pub options: &'a Options,
    /// The nodes whose state is known.
    pub nodes: Vec<Node<'a>>,
    pub unknown: Vec<&'a NodeOption>,
}

impl<'a> Fleet<'a> {
    pub fn new(options: &'a Options) -> Self {
        let mut fleet = Self { options, nodes: Vec::new(), unknown: Vec::new() };
        for given in &options.nodes {
            let is_known = |state: &&State| match given.role {
                Role::Server => state.has_datastore.is_some() && !runs_from_elsewhere(state),
                Role::Agent => state.installed.is_some(),
            };
            match given.state.as_ref().filter(is_known) {
                Some(state) => fleet.nodes.push(Node {
                    name: &given.name,
                    role: given.role,
                    managed: given.managed,
                    state,
                    config: given.config.as_ref().filter(|_| given.managed),
                    wanted: options.version.as_ref().filter(|_| given.managed),
                    join_url: join_url(given.join_address.as_deref()).or(join_url(options.join_address.as_deref())),
                    restart_requested: options.restart,
                }),
                None => fleet.unknown.push(given),
            }
        }
        fleet
    }

    pub fn of(&self, role: Role) -> impl Iterator<Item = &Node<'a>> + Clone {
        self.nodes.iter().filter(move |node| node.role == role)
    }

    pub fn managed(&self, role: Role) -> impl Iterator<Item = &Node<'a>> + Clone {
        self.of(role).filter(|node| node.managed)
    }

    /// The servers that are part of a cluster.
    pub fn members(&self) -> impl Iterator<Item = &Node<'a>> + Clone {
        self.of(Role::Server).filter(|node| node.has_joined())
    }

    pub fn unknown_servers(&self) -> Vec<&str> {
        self.unknown.iter().filter(|node| node.role == Role::Server).map(|node| node.name.as_str()).collect()
    }

    pub fn has_cluster(&self) -> bool {
        self.members().next().is_some()
    }

    /// Who founds, if founding is safe. A server that is already trying keeps the job, wherever it is listed.
    pub fn founder(&self) -> Option<&Node<'a>> {
        if self.has_cluster() || !self.unknown_servers().is_empty() {
            return None;
        }
        let already_founding = self.of(Role::Server).find(|node| node.is_running() && node.state.server.is_none());
        already_founding.or(self.managed(Role::Server).next()).filter(|node| node.managed)
    }

    pub fn has_cni(&self) -> bool {
        let cni = self.of(Role::Server).find_map(|node| node.shared_settings()?.get("cni"));
        !cni.is_some_and(|names| names.split(',').any(|name| name == "none"))
    }
}

/// A server that is up has a CA. If none was found, its config no longer names the data dir that it uses.
fn runs_from_elsewhere(state: &State) -> bool {
    let is_active = state.service.as_ref().is_some_and(UnitStatus::is_active);
    is_active && state.has_datastore == Some(false) && state.ca_sha256.is_none()
}

fn join_url(address: Option<&str>) -> Option<String> {
    match address?.trim() {
        "" => None,
        url if url.contains("://") => Some(url.to_owned()),
        // An IPv6 address has colons too, but more than one and no bracket before the last.
        address if address.contains("]:") || address.matches(':').count() == 1 => Some(format!("https://{address}")),
        host => Some(https_url(host, RKE2.supervisor_port)),
    }
}

pub struct Node<'a> {
    pub name: &'a str,
    pub role: Role,
    pub managed: bool,
    pub state: &'a State,
    config: Option<&'a PendingConfig>,
    pub wanted: Option<&'a Version>,
    /// Where the user wants it to join.
    pub join_url: Option<String>,
    restart_requested: bool,
}

impl<'a> Node<'a> {
    /// A server without etcd of its own has no datastore, so being up is what shows that it has joined.
    pub fn has_joined(&self) -> bool {
        match self.role {
            Role::Server => self.has_datastore() || self.is_up() && self.state.ca_sha256.is_some(),
            Role::Agent => self.is_up(),
        }
    }

    /// In its data dir, or in the one that it is about to get, as on a reinstalled server whose data disk was kept.
    pub fn has_datastore(&self) -> bool {
        self.state.has_datastore == Some(true) || self.config.is_some_and(|config| config.has_datastore == Some(true))
    }

    pub fn is_up(&self) -> bool {
        match &self.state.service {
            Some(unit) if !unit.active_state.is_empty() => unit.is_active() && !unit.job_pending,
            _ => self.state.running_version.is_some(),
        }
    }

    /// Up, or trying to come up.
    pub fn is_running(&self) -> bool {
        self.is_up() || self.state.service.as_ref().is_some_and(UnitStatus::is_running)
    }

    /// What it runs, or would run if it were started.
    pub fn version(&self) -> Option<&'a Version> {
        self.state.running_version.as_ref().or(self.state.version.as_ref())
    }

    /// What it will run once the plan is done.
    pub fn final_version(&self) -> Option<&'a Version> {
        let on_disk = self.state.version.as_ref().filter(|_| self.managed);
        self.wanted.or(on_disk).or(self.version())
    }

    pub fn changes_version(&self) -> bool {
        self.version().is_some() && self.final_version() != self.version()
    }

    /// Whether it has a working binary and a unit.
    pub fn can_start(&self) -> bool {
        let has_unit = self.state.service.as_ref().is_none_or(|unit| unit.load_state != "not-found");
        self.state.version.is_some() && has_unit && self.state.install_incomplete != Some(true)
    }

    pub fn needs_install(&self) -> bool {
        !self.can_start() || self.wanted.is_some_and(|wanted| self.state.version.as_ref() != Some(wanted))
    }

    pub fn needs_enabling(&self) -> bool {
        self.state.service.as_ref().is_some_and(|unit| unit.is_loaded() && !unit.enabled)
    }

    pub fn has_pending_files(&self) -> bool {
        self.config.is_some_and(|config| !config.files.is_empty())
    }

    /// The inputs that differ from what its process read, or will once the pending config is written.
    pub fn stale_inputs(&self) -> BTreeSet<Reason> {
        let pending = self.config.iter().flat_map(|config| &config.restart_reasons);
        pending.chain(self.state.restart_reasons.iter().flatten()).copied().collect()
    }

    /// Why it must restart, if it runs; empty if it need not.
    pub fn restart_reasons(&self) -> Vec<String> {
        let versions = self.version().zip(self.final_version()).filter(|(from, to)| from != to);
        let stale = self.stale_inputs().into_iter().filter(|input| *input != Reason::Binary || versions.is_none());
        let mut reasons: Vec<_> = versions.iter().map(|(from, to)| format!("{from} to {to}")).collect();
        reasons.extend(stale.map(|input| format!("{input} changed")));
        if reasons.is_empty() && (self.restart_requested || self.state.restart_required == Some(true)) {
            reasons.push("restart requested".into());
        }
        reasons
    }

    pub fn node_name(&self) -> Option<&'a str> {
        self.config.and_then(|config| config.node_name.as_deref()).or(self.state.node_name.as_deref())
    }

    /// The address that the cluster knows it by.
    pub fn address(&self) -> Option<IpAddr> {
        let configured = self.config.and_then(|config| config.node_ips.as_ref()?.first()?.trim().parse().ok());
        configured.or_else(|| self.state.addresses.as_ref()?.first().copied())
    }

    pub fn supervisor_url(&self) -> String {
        let host = self.address().map_or_else(|| self.name.to_owned(), |address| address.to_string());
        https_url(&host, RKE2.supervisor_port)
    }

    /// The settings that servers must share, as they will be. A server that is yet to be configured has none.
    pub fn shared_settings(&self) -> Option<&'a BTreeMap<String, String>> {
        let present = self.state.shared_settings.as_ref().filter(|_| self.has_joined());
        self.config.and_then(|config| config.shared_settings.as_ref()).or(present)
    }
}
