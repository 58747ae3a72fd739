//! What is wrong with a config. A rule is one function in [`RULES`], with its cases in `tests.rs`.

mod datastore;
mod join;
mod keys;
mod node;
#[cfg(test)]
mod tests;
mod types;
mod values;

use std::net::IpAddr;

use finding::Finding;

pub use datastore::{Datastore, member_addresses, member_node_name};

use super::{ConfigFile, Effective, Item, flags};
use crate::{Distribution, Role, Version};

/// Everything that the rules may look at.
pub struct Subject<'a> {
    pub distribution: &'a Distribution,
    pub role: Role,
    /// `None` stands for a current release.
    pub version: Option<&'a Version>,
    pub files: &'a [ConfigFile],
    pub config: &'a Effective,
    /// If not, a key that seems unset may be set in the part that could not be read.
    pub is_complete: bool,
    /// Keys whose absence is no fault, because the caller sets them before the start.
    pub supplied_later: &'a [String],
    /// From `token-file`, else from `token`.
    pub token: Option<&'a str>,
    pub host_name: Option<&'a str>,
    pub node_name: Option<&'a str>,
    /// The addresses on the node's interfaces, as far as they are known.
    pub own_addresses: &'a [IpAddr],
    /// Whether the node holds a cluster's CA from an earlier start.
    pub has_joined: bool,
    pub datastore: Option<Datastore<'a>>,
}

type Rule = fn(&Subject) -> Vec<Finding>;

const RULES: &[Rule] = &[
    datastore::data_dir_change,
    datastore::token_change,
    datastore::node_ip_change,
    datastore::node_name_change,
    keys::unknown,
    keys::duplicates,
    keys::later_documents,
    types::misread_values,
    types::lists_for_single_values,
    node::name,
    node::labels,
    node::taints,
    join::server_url,
    join::server_is_self,
    join::token,
    values::choices,
    values::cni,
    values::profile,
    values::pairs,
    values::addresses,
    values::ranges,
    values::etcd_environment,
    values::etcd_urls,
];

/// The most findings that one rule reports; a file with more is junk, and they would bury the rest.
const MAX_PER_RULE: usize = 50;

pub fn check(subject: &Subject) -> Vec<Finding> {
    RULES.iter().flat_map(|rule| worst(rule(subject))).collect()
}

pub(crate) fn worst(findings: Vec<Finding>) -> Vec<Finding> {
    finding::review(findings, &[]).into_iter().take(MAX_PER_RULE).collect()
}

impl Subject<'_> {
    /// The items of a key that count and that arrived as they were meant. The others have a finding already.
    fn items(&self, key: &str) -> Vec<&Item> {
        let Some(flag) = self.distribution.flag(key) else { return Vec::new() };
        let counted = types::counted(flag, self.config.items(key)).iter();
        counted.filter(|item| !item.text.is_empty() && !types::is_garbled(flag, item)).collect()
    }

    fn item(&self, key: &str) -> Option<&Item> {
        self.items(key).pop()
    }

    /// As [`Self::items`], split at commas.
    fn parts(&self, key: &str) -> Vec<(&str, &Item)> {
        let items = self.items(key).into_iter();
        items.flat_map(|item| item.text.split(',').map(move |part| (part.trim(), item))).collect()
    }

    /// Whether a key is known to have no value at the next start.
    fn lacks(&self, key: &str) -> bool {
        self.is_complete
            && self.config.list(key).is_empty()
            && !self.supplied_later.iter().any(|later| flags::key_of(later.trim()) == key)
    }

    /// Evidence for a key: where it is set, or else where it is not.
    fn place(&self, key: &str) -> String {
        match (self.config.items(key).last(), self.files.first()) {
            (Some(item), _) => place(key, item),
            (None, Some(main)) => format!("{}: no {key}", main.path.display()),
            (None, None) => format!("no {key}"),
        }
    }
}

fn place(key: &str, item: &Item) -> String {
    format!("{}: {key}", item.origin)
}
