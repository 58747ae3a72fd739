//! A node as RKE2 would see it at its next start: its role, its unit and its settings.

use std::net::IpAddr;

use rke2::{DataDir, Distribution, Role, address};

use crate::installation::Installation;
use crate::settings::Settings;
use crate::unit::{self, UnitFile};
use crate::{Result, Root, distribution, net};

pub struct Node {
    pub root: Root,
    pub distribution: &'static Distribution,
    pub role: Role,
    pub unit: Option<UnitFile>,
    pub settings: Settings,
}

impl Node {
    /// Without `role` it is the one that the node has, or else a server's. What cannot be read ends up in
    /// `settings.problems`.
    pub fn read(root: Root, role: Option<Role>) -> Self {
        let distribution = distribution::select(&root, None);
        Self::read_as(root, distribution, role)
    }

    pub fn read_as(root: Root, distribution: &'static Distribution, role: Option<Role>) -> Self {
        let role = role.or_else(|| detect_role(&root, distribution)).unwrap_or(Role::Server);
        let found = UnitFile::find(&root, distribution, role);
        let unit = found.as_ref().ok().cloned().flatten();
        let mut settings = Settings::read(&root, distribution, role, unit.as_ref());
        settings.problems.extend(found.err().map(|error| error.unknown()));
        Self { root, distribution, role, unit, settings }
    }

    pub fn unit_name(&self) -> String {
        self.distribution.unit(self.role)
    }

    pub fn data_dir(&self) -> &DataDir {
        &self.settings.data_dir
    }

    pub fn installation(&self) -> Result<Installation> {
        let other_unit = || UnitFile::find(&self.root, self.distribution, self.role.other()).ok().flatten();
        Installation::read(&self.root, self.distribution, self.unit.clone().or_else(other_unit).as_ref())
    }

    /// Whether it holds etcd data; `None` if that cannot be told. With a config that cannot be read the data dir is a
    /// guess, so finding nothing there proves nothing.
    pub fn has_datastore(&self) -> Option<bool> {
        let found = self.root.is_dir(self.data_dir().etcd_wal()).ok()?;
        (found || self.settings.is_complete()).then_some(found)
    }

    /// As [`Self::has_datastore`], but K3s' SQLite file counts too.
    pub fn has_any_datastore(&self) -> Option<bool> {
        match self.distribution.sqlite_file {
            Some(file) if self.root.exists(self.data_dir().join(file)).ok()? => Some(true),
            _ => self.has_datastore(),
        }
    }

    /// The cluster's CA, as PEM, if the node has one yet.
    pub fn server_ca(&self) -> Result<Option<Vec<u8>>> {
        match self.root.read(self.data_dir().server_ca(self.role))? {
            Some(pem) => Ok(Some(pem)),
            None => self.root.read(self.data_dir().server_ca(self.role.other())),
        }
    }

    /// The addresses in `node-ip`, then those of the interfaces. The first is the one that RKE2 goes by.
    pub fn addresses(&self) -> Option<Vec<IpAddr>> {
        let interfaces = self.root.is_live().then(net::interface_addresses)??;
        let configured = self.settings.config.list("node-ip");
        let mut addresses: Vec<IpAddr> = configured.iter().filter_map(|text| text.trim().parse().ok()).collect();
        for address in address::rank(&interfaces, &net::default_route_interfaces().unwrap_or_default()) {
            if !addresses.contains(&address) {
                addresses.push(address);
            }
        }
        Some(addresses)
    }
}

/// The role that a node has, by the best evidence: what runs, what starts at boot, its data, its only unit.
pub fn detect_role(root: &Root, distribution: &'static Distribution) -> Option<Role> {
    let only = |test: &dyn Fn(Role) -> bool| match Role::ALL.map(test) {
        [true, false] => Some(Role::Server),
        [false, true] => Some(Role::Agent),
        _ => None,
    };
    let unit = |role| UnitFile::find(root, distribution, role).ok().flatten();
    // systemd keeps this link while a unit runs, which spares a connection to it.
    let runs = |role| root.read_link(format!("/run/systemd/units/invocation:{}", distribution.unit(role))).is_some();
    let has_data = |role| {
        let data_dir = Settings::read(root, distribution, role, unit(role).as_ref()).data_dir;
        root.exists(data_dir.server_ca(role)).unwrap_or(false)
            || role == Role::Server && root.is_dir(data_dir.etcd_wal()).unwrap_or(false)
    };
    only(&runs)
        .or_else(|| only(&|role| unit::is_enabled(root, &distribution.unit(role))))
        // A server holds an agent's files too.
        .or_else(|| Role::ALL.into_iter().find(|role| has_data(*role)))
        .or_else(|| only(&|role| unit(role).is_some_and(|unit| !unit.masked)))
}
