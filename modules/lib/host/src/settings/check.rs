//! Gathers what the config rules need to know about the node, and runs them.

use std::net::IpAddr;

use finding::Finding;
use rke2::config::rules::{self, Datastore, Subject};
use rke2::registries::Registries;
use rke2::{Distribution, Role, Version, address, faults};

use super::{Settings, short_text};
use crate::{Result, Root, net};

impl Settings {
    /// Every finding about these settings, with `problems` first.
    ///
    /// `present` is what the node has now: `self` again, if nothing is proposed. The absence of a key in
    /// `supplied_later` is no finding.
    pub fn check(
        &self,
        root: &Root,
        distribution: &Distribution,
        present: &Self,
        version: Option<&Version>,
        supplied_later: &[String],
    ) -> Vec<Finding> {
        let mut findings = self.problems.clone();
        findings.extend(self.dangling_links.iter().map(|link| {
            let summary = "a drop-in is a link that leads nowhere, so RKE2 may start with no config at all";
            faults::CONFIG_DANGLING_LINK.warning(summary).evidence(link.display().to_string())
        }));
        let datastore = self.datastore(root, present).unwrap_or_else(|error| {
            findings.push(error.unknown());
            None
        });
        findings.extend(rules::check(&Subject {
            distribution,
            role: self.role,
            version,
            files: &self.files,
            config: &self.config,
            is_complete: self.config_is_complete,
            supplied_later,
            token: self.token.as_deref(),
            host_name: self.host_name.as_deref(),
            node_name: self.node_name.as_deref(),
            own_addresses: &own_addresses(root),
            has_joined: root.exists(self.data_dir.server_ca(self.role)).unwrap_or(false),
            datastore,
        }));
        findings.extend(self.registries_file.iter().flat_map(Registries::check));
        findings
    }

    /// The datastore of a server that has `present` now and would have these settings.
    pub fn datastore<'a>(&'a self, root: &Root, present: &'a Self) -> Result<Option<Datastore<'a>>> {
        if self.role != Role::Server {
            return Ok(None);
        }
        for data_dir in [&present.data_dir, &self.data_dir] {
            let is_etcd = root.is_dir(data_dir.etcd_wal())?;
            // A server that is told to join leaves its SQLite file aside.
            let sqlite = self.config.distribution().sqlite_file.filter(|_| self.config.string("server").is_none());
            if is_etcd || sqlite.map_or(Ok(false), |file| root.exists(data_dir.join(file)))? {
                let text = |path| short_text(root, path).unwrap_or_default();
                return Ok(Some(Datastore {
                    folder: &data_dir.0,
                    is_etcd,
                    is_left_behind: root.canonical(&data_dir.0)? != root.canonical(&self.data_dir.0)?,
                    token: short_text(root, data_dir.token(Role::Server)),
                    member_addresses: rules::member_addresses(&text(data_dir.etcd_config())),
                    member_node_name: rules::member_node_name(&text(data_dir.etcd_config().with_file_name("name"))),
                    present_config: &present.config,
                    present_token: present.token.as_deref(),
                }));
            }
        }
        Ok(None)
    }
}

fn own_addresses(root: &Root) -> Vec<IpAddr> {
    if !root.is_live() {
        return Vec::new();
    }
    address::rank(&net::interface_addresses().unwrap_or_default(), &net::default_route_interfaces().unwrap_or_default())
}
