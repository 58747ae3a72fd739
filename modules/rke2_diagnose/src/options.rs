use std::path::PathBuf;

use finding::Finding;
use host::Root;
use rke2::Role;
use rke2::distribution::Name;
use rke2::service::UnitStatus;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Log files to read in place of the node, as plain text or gzip. Nothing else is read, and no connection is made.
    #[serde(default)]
    pub logs: Vec<PathBuf>,
    /// Where to write a support archive, a C(.tar.gz) with mode 0600. It holds the ends of the logs, the config, the
    /// unit and the findings, with secrets removed.
    pub bundle: Option<PathBuf>,
    /// The role to read the unit, its journal and the config for. By default, the one that the node has.
    pub role: Option<Role>,
    /// What to take the node for. By default C(k3s) if it has K3s and no RKE2, and else C(rke2).
    pub distribution: Option<Name>,
    /// Ids of findings to leave out.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// A mounted image or a copied tree to read in place of the running system.
    #[serde(default = "Root::default_path")]
    pub root: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    /// What is wrong, with the likeliest cause first.
    pub findings: Vec<Finding>,
    /// The last distinct errors of the present start, known or not.
    pub last_errors: Vec<String>,
    /// What systemd says about the unit; null with O(logs) or O(root).
    pub service: Option<UnitStatus>,
    /// The support archive, if one was asked for.
    pub bundle: Option<PathBuf>,
}
