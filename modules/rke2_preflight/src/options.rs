//! The module's options and results.

use std::path::PathBuf;

use finding::{Finding, Severity};
use host::Root;
use host::preflight::Check;
use rke2::distribution::Name;
use rke2::{AnyVersion, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The role to check for. By default it is the one that the node has, or else C(server).
    pub role: Option<Role>,
    /// What to take the node for. By default C(k3s) if O(config_path) is under /etc/rancher/k3s, O(version) is a K3s
    /// release, or the node has K3s and no RKE2; and else C(rke2).
    pub distribution: Option<Name>,
    /// What to check. Only V(join) uses the network, and only if the config has C(server).
    #[serde(default = "all_checks")]
    pub checks: Vec<Check>,
    /// The whole of config.yaml, as RKE2's own keys. The node's drop-ins still apply.
    pub config: Option<Map<String, Value>>,
    /// The text of config.yaml, in place of O(config).
    pub content: Option<String>,
    /// A config file to check, with the drop-ins in the folder of that name plus C(.d). It is not looked up under
    /// O(root).
    pub config_path: Option<PathBuf>,
    /// Keys that keep their present value in config.yaml when O(config) does not name them. Their absence is no
    /// finding, so that a caller can check a config before it knows C(server) and C(token).
    #[serde(default)]
    pub keep: Vec<String>,
    /// The whole of registries.yaml.
    pub registries: Option<Map<String, Value>>,
    /// The whole of the unit's environment file in /etc/default.
    pub env: Option<Map<String, Value>>,
    /// The release that the node is to run. By default it is the installed one, or else a current one.
    pub version: Option<AnyVersion>,
    /// The deadline for all the join probes together, in seconds.
    #[serde(default = "default_timeout")]
    pub timeout: u32,
    /// The least severity that fails the task.
    #[serde(default)]
    pub fail_on: FailOn,
    /// The ids of findings to waive.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// A mounted image or a copied tree to check in place of the running system. A C(check.unknown) finding then
    /// lists what could not be checked.
    #[serde(default = "Root::default_path")]
    pub root: PathBuf,
}

impl Options {
    /// The distribution that the options name or imply. An RKE2 version implies none: a K3s node must stay in view.
    pub fn named_distribution(&self) -> Option<Name> {
        let of_version = self.version.as_ref().map(|it| it.0.distribution()).filter(|name| *name == Name::K3s);
        self.distribution.or_else(|| Name::of_config(self.config_path.as_ref()?)).or(of_version)
    }
}

fn all_checks() -> Vec<Check> {
    Check::ALL.to_vec()
}

fn default_timeout() -> u32 {
    12
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

impl FailOn {
    pub fn includes(self, severity: Severity) -> bool {
        matches!((self, severity), (Self::Error | Self::Warning, Severity::Error) | (Self::Warning, Severity::Warning))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    /// The role that was checked for.
    pub role: Role,
    /// The distribution that was checked for.
    pub distribution: Name,
    /// The checks that were asked for.
    pub checks: Vec<Check>,
    /// What is wrong, the likeliest cause first.
    pub findings: Vec<Finding>,
}
