//! The module's options and results.

use std::collections::BTreeMap;
use std::path::PathBuf;

use finding::Finding;
use host::Root;
use rke2::restart::Reason;
use rke2::{Role, Version};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The node's role. By default it is the one that the node has, or else C(server).
    pub role: Option<Role>,
    /// The whole of config.yaml, as RKE2's own keys. A null value leaves its key out. Quote modes, as in C("0644").
    pub config: Option<Map<String, Value>>,
    /// The text of config.yaml, in place of O(config). It is written as given, without a byte order mark or CRLF.
    pub content: Option<String>,
    /// Keys that keep their present value in config.yaml when O(config) does not name them. Their absence is no
    /// finding, so that a caller can check a config before it knows C(server) and C(token). A list that is named
    /// with a plus, as in C(tls-san+), keeps its items and gains those in O(config).
    #[serde(default)]
    pub keep: Vec<String>,
    /// The whole of registries.yaml. An empty mapping creates no file.
    pub registries: Option<Map<String, Value>>,
    /// The whole of the unit's environment file in /etc/default. Numbers and booleans become text, and a null value
    /// leaves its variable out. An empty mapping creates no file.
    pub env: Option<Map<String, Value>>,
    /// Files for C(server/manifests) in the data dir, by name. Each is text, an object or a list of objects; null
    /// removes the file. Other files in the folder stay. An agent gets none.
    #[serde(default)]
    pub manifests: Map<String, Value>,
    /// Further files, such as static pods or the kubelet's config. Of these, only the file that C(kubelet-arg) names
    /// as C(config) is a reason to restart.
    #[serde(default)]
    pub files: Vec<File>,
    /// The release that the checks assume. By default it is the installed one, or else a current one.
    pub version: Option<Version>,
    /// The ids of findings to waive.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// A mounted image or a copied tree to work on in place of the running system.
    #[serde(default = "Root::default_path")]
    pub root: PathBuf,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct File {
    /// An absolute path, or one below the data dir.
    pub path: String,
    /// The file's text. Without it, the file is removed.
    pub content: Option<String>,
    /// Leave the file as it is if it exists.
    #[serde(default)]
    pub create_only: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Results {
    /// The keys of config.yaml whose meaning changes.
    pub changed_keys: Vec<String>,
    /// The files that are written, removed or given a tighter mode.
    pub files: Vec<PathBuf>,
    /// Which of C(config), C(registries) and C(environment) change in a way that RKE2 sees only after a restart.
    pub restart_reasons: Vec<Reason>,
    /// What is wrong with the settings as they will be. After an error nothing is written.
    pub findings: Vec<Finding>,
    /// The node's name after the write; null if it cannot be told.
    pub node_name: Option<String>,
    /// The addresses in C(node-ip) after the write; null if they cannot be told.
    pub node_ips: Option<Vec<String>>,
    /// The data dir after the write; null if it cannot be told.
    pub data_dir: Option<PathBuf>,
    /// Whether that data dir holds etcd data; null if it cannot be told.
    pub has_datastore: Option<bool>,
    /// The settings that all servers must share, with defaults filled in; null on an agent.
    pub shared_settings: Option<BTreeMap<String, String>>,
}
