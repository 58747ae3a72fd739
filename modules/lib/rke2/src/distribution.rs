//! The names and paths that differ between distributions, and the layout of a data dir.

use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

#[derive(Debug, PartialEq, Eq)]
pub struct Distribution {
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
}

pub const RKE2: Distribution = Distribution {
    name: "rke2",
    server_unit: "rke2-server",
    agent_unit: "rke2-agent",
    prefixes: &["/usr/local", "/opt/rke2", "/usr"],
    config_dir: "/etc/rancher/rke2",
    default_data_dir: "/var/lib/rancher/rke2",
    env_prefix: "RKE2_",
    supervisor_port: 9345,
    api_port: 6443,
};

impl Distribution {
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
    pub fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.join(path)
    }

    /// A server has a datastore exactly when this is a directory.
    pub fn etcd_wal(&self) -> PathBuf {
        self.join("server/db/etcd/member/wal")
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
