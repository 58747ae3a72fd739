use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use finding::Finding;
use host::Root;
use host::installation::Method;
use rke2::restart::Reason;
use rke2::service::UnitStatus;
use rke2::{AnyVersion, Arch, Role, Version};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The release that the node should have; RV(action) says how to get there.
    pub version: Option<AnyVersion>,
    /// The role to read the unit and config for. By default, the one that the node has.
    pub role: Option<Role>,
    /// A mounted image or a copied tree to read in place of the running system.
    #[serde(default = "Root::default_path")]
    pub root: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    /// Whether there is a working binary.
    pub installed: Option<bool>,
    /// C(rke2) or C(k3s), or null if there is no binary.
    pub distribution: Option<&'static str>,
    /// The binary that the unit starts, or else the first one found.
    pub binary: Option<PathBuf>,
    /// Further copies of the binary, which are not in use.
    pub other_binaries: Vec<PathBuf>,
    /// The folder above the binary's C(bin).
    pub prefix: Option<PathBuf>,
    /// C(tar), C(rpm) or C(binary).
    pub method: Option<Method>,
    /// Whether an install by C(rke2_install) was interrupted. The next one finishes it.
    pub install_incomplete: bool,
    /// The release on disk.
    pub version: Option<Version>,
    /// The release that runs, also if its file has been replaced since.
    pub running_version: Option<Version>,
    /// C(install), C(upgrade), C(downgrade) or C(none). A damaged binary means C(install), and so does a O(version)
    /// of the other distribution.
    pub action: Option<Action>,
    /// The role that was asked for, or else RV(configured_role).
    pub role: Option<Role>,
    /// The role that the node has, judged by its units and its data.
    pub configured_role: Option<Role>,
    /// The file of the role's unit.
    pub unit_file: Option<PathBuf>,
    /// What systemd says about that unit.
    pub service: Option<UnitStatus>,
    /// Whether the running process is older than its binary, config, registries or environment.
    pub restart_required: Option<bool>,
    /// Which of those have changed.
    pub restart_reasons: Option<Vec<Reason>>,
    /// The effective data dir.
    pub data_dir: PathBuf,
    /// The name that the node registers with.
    pub node_name: Option<String>,
    /// The node's CPU, C(amd64) or C(arm64).
    pub arch: Arch,
    /// The node's addresses, beginning with the one that RKE2 goes by.
    pub addresses: Option<Vec<IpAddr>>,
    /// The URL that the node is configured to join at.
    pub server: Option<String>,
    /// Whether a drop-in or the unit's command line sets that URL, so that config.yaml cannot change it.
    pub server_pinned: bool,
    /// Whether the node holds etcd data, or K3s' SQLite file.
    pub has_datastore: Option<bool>,
    /// Whether that data was restored or reset, and RKE2 has not started since.
    pub datastore_reset: Option<bool>,
    /// Whether a cluster has accepted the node, which shows in a certificate for its kubelet.
    pub registered: Option<bool>,
    /// The hash of the cluster's CA, as a full token spells it.
    pub ca_sha256: Option<String>,
    /// On a server, the files that hold the token for a joining C(server) and C(agent).
    pub token_files: Option<BTreeMap<Role, PathBuf>>,
    /// On a server, the settings that all servers must share.
    pub shared_settings: Option<BTreeMap<String, String>>,
    /// What is damaged, or could not be read.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Install,
    Upgrade,
    Downgrade,
    None,
}

impl Action {
    pub fn between(installed: Option<&Version>, wanted: Option<&Version>) -> Self {
        match (installed, wanted) {
            (None, _) => Self::Install,
            (Some(installed), Some(wanted)) if installed.distribution() != wanted.distribution() => Self::Install,
            (Some(installed), Some(wanted)) if installed < wanted => Self::Upgrade,
            (Some(installed), Some(wanted)) if installed > wanted => Self::Downgrade,
            _ => Self::None,
        }
    }
}
