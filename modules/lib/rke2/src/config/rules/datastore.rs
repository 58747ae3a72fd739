//! Changes that cut a server off from the datastore that it has.

use std::net::IpAddr;
use std::path::Path;

use finding::Finding;

use super::Subject;
use super::values::{ETCD_URL_SETTINGS, etcd_url_setting};
use crate::config::Effective;
use crate::config::network::Endpoint;
use crate::config::spelling::shown_value;
use crate::faults::{CONFIG_DATA_DIR_CHANGE, CONFIG_NODE_IP_CHANGE, CONFIG_NODE_NAME_CHANGE, CONFIG_TOKEN_CHANGE};
use crate::token::same_secret;
use crate::{address, yaml};

/// What a server's datastore was made with. Its own files tell best; without them, the config in place tells.
pub struct Datastore<'a> {
    /// The data dir that holds it.
    pub folder: &'a Path,
    /// If not it is SQLite, which knows no addresses or names.
    pub is_etcd: bool,
    /// Whether the config under review leads to another data dir.
    pub is_left_behind: bool,
    /// The server's own token file.
    pub token: Option<String>,
    pub member_addresses: Vec<IpAddr>,
    pub member_node_name: Option<String>,
    pub present_config: &'a Effective,
    pub present_token: Option<&'a str>,
}

/// The node's own addresses in the config file that RKE2 wrote for etcd.
pub fn member_addresses(etcd_config: &str) -> Vec<IpAddr> {
    let Ok(Some(document)) = yaml::parse(etcd_config) else { return Vec::new() };
    let settings = document.pairs().into_iter().filter(|(key, _)| ETCD_URL_SETTINGS.contains(&key.text()));
    let urls = settings.flat_map(|(_, urls)| urls.text().split(','));
    let mut addresses: Vec<_> =
        urls.filter_map(|url| Endpoint::parse(url.trim()).ok()?.address()).filter(address::is_routable).collect();
    addresses.sort();
    addresses.dedup();
    addresses
}

/// A member is called `<node name>-<8 hex>`.
pub fn member_node_name(member: &str) -> Option<String> {
    let (name, id) = member.trim().rsplit_once('-')?;
    (id.len() == 8).then(|| name.to_owned())
}

pub fn data_dir_change(subject: &Subject) -> Vec<Finding> {
    let left = subject.datastore.as_ref().filter(|datastore| datastore.is_left_behind && subject.is_complete);
    Vec::from_iter(left.map(|datastore| {
        let (old, new) = (datastore.folder.display(), subject.config.data_dir(subject.distribution));
        CONFIG_DATA_DIR_CHANGE
            .error(format!(
                "data-dir would be {}, but this server's datastore is in {old}",
                shown_value("data-dir", &new.0.to_string_lossy())
            ))
            .evidence(subject.place("data-dir"))
    }))
}

pub fn token_change(subject: &Subject) -> Vec<Finding> {
    let Some(datastore) = &subject.datastore else { return Vec::new() };
    let summary = match (subject.token, datastore.token.as_deref().or(datastore.present_token)) {
        (Some(new), Some(old)) if same_secret(new, old) => return Vec::new(),
        (Some(_), Some(_)) => "the token is not the one that this server's datastore is encrypted with",
        (Some(_), None) => "a token would be set, and nothing here shows that it is the datastore's",
        // With no token set, a server takes the one in its token file.
        (None, Some(_)) if datastore.token.is_none() && subject.lacks("token") && subject.lacks("token-file") => {
            "the token would be removed, and this server has no token file to fall back on"
        }
        (None, _) => return Vec::new(),
    };
    let key = if subject.config.string("token-file").is_some() { "token-file" } else { "token" };
    let compared = if datastore.token.is_some() { "the server's token file" } else { "the config in place" };
    let evidence =
        [subject.place(key), format!("compared with {compared}; the datastore is in {}", datastore.folder.display())];
    vec![CONFIG_TOKEN_CHANGE.error(summary).evidence_lines(evidence)]
}

pub fn node_ip_change(subject: &Subject) -> Vec<Finding> {
    let Some(datastore) = subject.datastore.as_ref().filter(|it| it.is_etcd) else { return Vec::new() };
    let present = datastore.present_config.node_ips().first().copied();
    let is_overridden = datastore.present_config.list("etcd-arg").iter().any(|item| etcd_url_setting(item).is_some());
    let mut known = datastore.member_addresses.clone();
    if known.is_empty() || is_overridden {
        known.extend(present);
    }
    let summary = match (subject.config.node_ips().first(), known.first()) {
        (Some(new), _) if known.contains(new) => return Vec::new(),
        (Some(new), Some(old)) => format!("node-ip {new} is not {old}, the address of this server's etcd member"),
        (Some(new), None) => {
            format!("node-ip would be {new}, and nothing here shows that the etcd member has that address")
        }
        (None, Some(old)) if present.is_some() && subject.lacks("node-ip") => {
            format!("node-ip would be removed, leaving etcd to the default route's address in place of {old}")
        }
        (None, _) => return Vec::new(),
    };
    let evidence = [subject.place("node-ip"), format!("the datastore is in {}", datastore.folder.display())];
    vec![CONFIG_NODE_IP_CHANGE.error(summary).evidence_lines(evidence)]
}

pub fn node_name_change(subject: &Subject) -> Vec<Finding> {
    let Some(datastore) = subject.datastore.as_ref().filter(|it| it.is_etcd && subject.is_complete) else {
        return Vec::new();
    };
    let naming = |config: &Effective| (config.base_node_name(subject.host_name), config.is_true("with-node-id"));
    let (old, new) = (naming(datastore.present_config), naming(subject.config));
    if old == new || subject.node_name.is_some() && subject.node_name == datastore.member_node_name.as_deref() {
        return Vec::new();
    }
    let shown = |(name, with_id): (Option<String>, bool)| {
        name.map_or_else(|| "the host's name".to_owned(), |name| shown_value("node-name", &name))
            + if with_id { " with a node id" } else { "" }
    };
    let summary =
        format!("this server has a datastore, and its name would change from {} to {}", shown(old), shown(new));
    vec![CONFIG_NODE_NAME_CHANGE.error(summary).evidence(subject.place("node-name"))]
}
