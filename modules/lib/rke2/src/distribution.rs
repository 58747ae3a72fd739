//! The names and paths that differ between distributions, and the layout of a data dir.

use std::fmt;
use std::path::{Path, PathBuf};

use finding::Finding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::flags::{self, Flag};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Server,
    Agent,
}

impl Role {
    pub const ALL: [Self; 2] = [Self::Server, Self::Agent];

    #[must_use]
    pub fn other(self) -> Self {
        match self {
            Self::Server => Self::Agent,
            Self::Agent => Self::Server,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Server => "server",
            Self::Agent => "agent",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Name {
    Rke2,
    K3s,
}

impl Name {
    pub fn distribution(self) -> &'static Distribution {
        match self {
            Self::Rke2 => &RKE2,
            Self::K3s => &K3S,
        }
    }

    /// Whose config folder a path leads through, also within a copied tree.
    pub fn of_config(path: &Path) -> Option<Self> {
        let is_inside = |folder: &str| path.ancestors().any(|above| above.ends_with(folder.trim_start_matches('/')));
        [Self::Rke2, Self::K3s].into_iter().find(|name| is_inside(name.distribution().config_dir))
    }
}

/// The documented minimum for a node.
#[derive(Clone, Copy, Debug)]
pub struct Minimum {
    pub memory_mib: u64,
    pub cpus: usize,
    /// Room for a release's images, packed and unpacked.
    pub free_gib: u64,
}

#[derive(Debug)]
pub struct Distribution {
    pub id: Name,
    /// Its name in a sentence.
    pub title: &'static str,
    /// The executable's name, also used in paths, URLs and log lines.
    pub name: &'static str,
    server_unit: &'static str,
    agent_unit: &'static str,
    /// Where installers put `bin/`, in the order that a search tries them.
    pub prefixes: &'static [&'static str],
    pub config_dir: &'static str,
    pub default_data_dir: &'static str,
    pub env_prefix: &'static str,
    pub supervisor_port: u16,
    pub api_port: u16,
    /// One binary holds it all: there is no tarball, no runtime image and no static pod.
    pub is_one_binary: bool,
    /// Where in the data dir a server keeps its data, if it does not use etcd unless it is told to.
    pub sqlite_file: Option<&'static str>,
    /// The key that turns the packaged CNI off with `none`.
    pub cni_key: &'static str,
    server_minimum: Minimum,
    agent_minimum: Minimum,
    flags: fn() -> &'static [Flag],
    /// Findings are written for RKE2. These pairs, in order, make them true of this distribution.
    rewording: &'static [(&'static str, &'static str)],
}

pub const RKE2: Distribution = Distribution {
    id: Name::Rke2,
    title: "RKE2",
    name: "rke2",
    server_unit: "rke2-server",
    agent_unit: "rke2-agent",
    prefixes: &["/usr/local", "/opt/rke2", "/usr"],
    config_dir: "/etc/rancher/rke2",
    default_data_dir: "/var/lib/rancher/rke2",
    env_prefix: "RKE2_",
    supervisor_port: 9345,
    api_port: 6443,
    is_one_binary: false,
    sqlite_file: None,
    cni_key: "cni",
    server_minimum: Minimum { memory_mib: 4096, cpus: 2, free_gib: 5 },
    agent_minimum: Minimum { memory_mib: 4096, cpus: 2, free_gib: 5 },
    flags: || &flags::ALL,
    rewording: &[],
};

pub const K3S: Distribution = Distribution {
    id: Name::K3s,
    title: "K3s",
    name: "k3s",
    server_unit: "k3s",
    agent_unit: "k3s-agent",
    prefixes: &["/usr/local", "/opt", "/usr"],
    config_dir: "/etc/rancher/k3s",
    default_data_dir: "/var/lib/rancher/k3s",
    env_prefix: "K3S_",
    supervisor_port: 6443,
    api_port: 6443,
    is_one_binary: true,
    sqlite_file: Some("server/db/state.db"),
    cni_key: "flannel-backend",
    server_minimum: Minimum { memory_mib: 2048, cpus: 2, free_gib: 2 },
    agent_minimum: Minimum { memory_mib: 512, cpus: 1, free_gib: 2 },
    flags: || &flags::K3S,
    rewording: &[
        ("RKE2's", "K3s'"),
        ("an RKE2", "a K3s"),
        ("RKE2", "K3s"),
        ("`rke2 ", "`k3s "),
        ("rke2-selinux", "k3s-selinux"),
        ("6443 and 9345", "6443"),
        ("its port 9345.", "its port 6443. A first server needs no `server`; give it cluster-init: true for etcd."),
        ("pass port 9345", "pass port 6443"),
        ("ADDRESS:9345", "ADDRESS:6443"),
        ("; the API's port 6443 answers like this", ""),
        ("kubelet.log", "the journal"),
        ("its etcd pod", "its etcd"),
        (
            "Apply share/rke2/rke2-cis-sysctl.conf, and on servers create the user and group etcd.",
            "Set the kernel parameters that the line names, or remove protect-kernel-defaults.",
        ),
    ],
};

/// The install script's names for the units, and those that widespread playbooks give an agent's.
pub static K3S_UNIT_NAMINGS: [Distribution; 3] = [
    K3S,
    Distribution { agent_unit: "k3s-node", ..K3S },
    Distribution { server_unit: "k3s-server", agent_unit: "k3s", ..K3S },
];

impl Default for &Distribution {
    fn default() -> Self {
        &RKE2
    }
}

impl Distribution {
    pub fn flags(&self) -> &'static [Flag] {
        (self.flags)()
    }

    /// Finds a flag by its key or its alias.
    pub fn flag(&self, name: &str) -> Option<&'static Flag> {
        self.flags().iter().find(|flag| flag.key == name || flag.alias == Some(name))
    }

    pub fn minimum(&self, role: Role) -> Minimum {
        match role {
            Role::Server => self.server_minimum,
            Role::Agent => self.agent_minimum,
        }
    }

    /// Whether nodes join at another port than the API's.
    pub fn has_own_supervisor_port(&self) -> bool {
        self.supervisor_port != self.api_port
    }

    /// Puts findings into this distribution's terms. Evidence is quoted, and stays as it is.
    pub fn reword(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        for text in findings.iter_mut().flat_map(|finding| [&mut finding.summary, &mut finding.remedy]) {
            for (from, to) in self.rewording {
                *text = text.replace(from, to);
            }
        }
        findings
    }

    /// The unit's name without `.service`: systemd's `%N`.
    pub fn unit_stem(&self, role: Role) -> &'static str {
        match role {
            Role::Server => self.server_unit,
            Role::Agent => self.agent_unit,
        }
    }

    pub fn unit(&self, role: Role) -> String {
        format!("{}.service", self.unit_stem(role))
    }

    pub fn binary(&self, prefix: impl AsRef<Path>) -> PathBuf {
        prefix.as_ref().join("bin").join(self.name)
    }

    pub fn config_file(&self) -> PathBuf {
        Path::new(self.config_dir).join("config.yaml")
    }

    pub fn registries_file(&self) -> PathBuf {
        Path::new(self.config_dir).join("registries.yaml")
    }

    /// The environment files that every unit reads, in order; the last one wins.
    pub fn env_files(&self, role: Role) -> [PathBuf; 2] {
        ["/etc/default", "/etc/sysconfig"].map(|dir| Path::new(dir).join(self.unit_stem(role)))
    }
}

/// The folder that `data-dir` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataDir(pub PathBuf);

impl DataDir {
    pub const RESET_FLAG: &str = "server/db/reset-flag";

    pub fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.join(path)
    }

    /// A server has a datastore exactly when this is a directory.
    pub fn etcd_wal(&self) -> PathBuf {
        self.join("server/db/etcd/member/wal")
    }

    /// Left by a restore or a reset, and removed by the next start.
    pub fn reset_flag(&self) -> PathBuf {
        self.join(Self::RESET_FLAG)
    }

    pub fn etcd_config(&self) -> PathBuf {
        self.join("server/db/etcd/config")
    }

    pub fn images(&self) -> PathBuf {
        self.join("agent/images")
    }

    pub fn manifests(&self) -> PathBuf {
        self.join("server/manifests")
    }

    /// The token that a server hands to joiners of this role.
    pub fn token(&self, joiner: Role) -> PathBuf {
        self.join(match joiner {
            Role::Server => "server/token",
            Role::Agent => "server/agent-token",
        })
    }

    /// The CA behind the supervisor and the API, as a node of this role holds it.
    pub fn server_ca(&self, role: Role) -> PathBuf {
        self.join(match role {
            Role::Server => "server/tls/server-ca.crt",
            Role::Agent => "agent/server-ca.crt",
        })
    }
}
