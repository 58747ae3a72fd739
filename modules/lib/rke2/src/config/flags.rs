//! The keys that RKE2 knows, from `flags.tsv`, and those of K3s, from `flags-k3s.tsv`.

use std::sync::LazyLock;

use crate::{RKE2, Role, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    String,
    List,
    Bool,
    Int,
    Duration,
}

#[derive(Debug)]
pub struct Flag {
    pub key: &'static str,
    pub kind: Kind,
    pub server_only: bool,
    /// The variables that set it, the preferred one first.
    pub variables: Vec<&'static str>,
    pub alias: Option<&'static str>,
    /// Whether all servers must give it the same value.
    pub critical: bool,
    /// The oldest minor in which some patch has it.
    pub since: Option<u32>,
    /// The minor that dropped it.
    pub removed: Option<u32>,
}

pub static ALL: LazyLock<Vec<Flag>> =
    LazyLock::new(|| include_str!("flags.tsv").lines().skip(1).filter_map(Flag::from_row).collect());

pub static K3S: LazyLock<Vec<Flag>> =
    LazyLock::new(|| include_str!("flags-k3s.tsv").lines().skip(1).filter_map(Flag::from_row).collect());

/// Keys that were backported, with the first patch of each minor that has them.
const BACKPORTS: [(&str, &[(u32, u32)]); 5] = [
    ("etcd-s3-retention", &[(31, 12), (32, 8), (33, 4)]),
    ("etcd-s3-bucket-lookup-type", &[(30, 13), (31, 9), (32, 5), (33, 1)]),
    ("secrets-encryption-provider", &[(30, 12), (31, 8), (32, 4)]),
    ("prime", &[(33, 10), (34, 6), (35, 3)]),
    ("helm-controller-arg", &[(34, 10), (35, 7), (36, 3)]),
];

/// The lists whose items RKE2 splits at commas.
const COMMA_SEPARATED: [&str; 12] = [
    "cluster-cidr",
    "cluster-dns",
    "cni",
    "control-plane-resource-limits",
    "control-plane-resource-requests",
    "disable",
    "node-external-dns",
    "node-external-ip",
    "node-internal-dns",
    "node-ip",
    "service-cidr",
    "tls-san",
];

/// Finds one of RKE2's flags by its key or its alias. A key that K3s has too has the same type and alias there.
pub fn find(name: &str) -> Option<&'static Flag> {
    RKE2.flag(name)
}

/// The key that a name in a file stands for: without its `+`, and with an alias resolved.
pub fn key_of(name: &str) -> &str {
    let name = name.strip_suffix('+').unwrap_or(name);
    find(name).map_or(name, |flag| flag.key)
}

impl Flag {
    fn from_row(row: &'static str) -> Option<Self> {
        let [key, roles, kind, variables, alias, critical, status] = row.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let kind = match kind {
            "string" => Kind::String,
            "list" => Kind::List,
            "bool" => Kind::Bool,
            "int" => Kind::Int,
            "duration" => Kind::Duration,
            _ => return None,
        };
        let minor = status.split_once(":1.").and_then(|(_, minor)| minor.parse().ok());
        let is_removed = status.starts_with("removed");
        Some(Self {
            key,
            kind,
            server_only: roles == "server",
            variables: variables.split(',').filter(|name| *name != "-").collect(),
            alias: (alias != "-").then_some(alias),
            critical: critical == "yes",
            since: minor.filter(|_| !is_removed),
            removed: minor.filter(|_| is_removed),
        })
    }

    pub fn is_read_by(&self, role: Role) -> bool {
        role == Role::Server || !self.server_only
    }

    pub fn splits_at_commas(&self) -> bool {
        COMMA_SEPARATED.contains(&self.key)
    }

    /// Whether a release has this key. An unknown release is taken to be a current one.
    pub fn is_in(&self, version: Option<&Version>) -> bool {
        let Some(version) = version else { return self.removed.is_none() };
        let backports = BACKPORTS.iter().find(|(key, _)| *key == self.key);
        self.since.is_none_or(|minor| version.minor >= minor)
            && self.removed.is_none_or(|minor| version.minor < minor)
            && backports.is_none_or(|(_, first_patches)| has_backport(version, first_patches))
    }
}

/// Whether a release has what came with these `(minor, patch)` releases, and with every later minor.
pub fn has_backport(version: &Version, first_patches: &[(u32, u32)]) -> bool {
    let first = first_patches.iter().find(|(minor, _)| *minor >= version.minor);
    first.is_none_or(|first| (version.minor, version.patch) >= *first)
}

/// The spellings that a boolean flag accepts.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_and_every_named_key_is_read() {
        assert_eq!(ALL.len(), include_str!("flags.tsv").lines().count() - 1);
        assert_eq!(K3S.len(), include_str!("flags-k3s.tsv").lines().count() - 1);
        assert!(K3S.iter().all(|flag| find(flag.key).is_none_or(|it| (it.kind, it.alias) == (flag.kind, flag.alias))));
        assert!(COMMA_SEPARATED.iter().all(|key| find(key).unwrap().kind == Kind::List));
        assert!(BACKPORTS.iter().all(|(key, patches)| find(key).unwrap().since == Some(patches[0].0)));
    }

    #[test]
    fn a_backported_key_depends_on_the_patch() {
        let has = |version: &str| {
            find("etcd-s3-retention").unwrap().is_in(Some(&format!("{version}+rke2r1").parse().unwrap()))
        };
        assert_eq!(["1.30.20", "1.32.7", "1.32.8", "1.33.3", "1.34.1"].map(has), [false, false, true, false, true]);
    }
}
