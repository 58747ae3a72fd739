use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use finding::Finding;
use rke2::restart::Reason;
use rke2::service::UnitStatus;
use rke2::{Role, Version};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Every server of the cluster, and the agents to plan for. Steps follow this order.
    pub nodes: Vec<NodeOption>,
    /// The release that the nodes should run. Without it, each keeps its own.
    pub version: Option<Version>,
    /// The address to join at, such as a load balancer's name or a whole URL. Without it, a running server's.
    pub join_address: Option<String>,
    /// How many running agents restart together.
    #[serde(default = "one")]
    pub agent_batch_size: NonZeroUsize,
    /// Restart running nodes even if nothing changed, as is needed to renew certificates.
    #[serde(default)]
    pub restart: bool,
    /// Accept a O(version) that is older than a node's.
    #[serde(default)]
    pub allow_downgrade: bool,
    /// Ids of findings to waive. No waiver founds a cluster beside an unknown server.
    #[serde(default)]
    pub ignore: Vec<String>,
}

fn one() -> NonZeroUsize {
    NonZeroUsize::MIN
}

#[derive(Deserialize, JsonSchema)]
pub struct NodeOption {
    /// The host's name in the inventory.
    pub name: String,
    /// The role that it should have.
    pub role: Role,
    /// Its result from C(rke2_install_state). Null, or the result of a task that did not run, means unknown.
    pub state: Option<State>,
    /// Its result from C(rke2_config) in check mode, which says what is about to change.
    pub config: Option<PendingConfig>,
    /// Its own address to join at, in place of the general one.
    pub join_address: Option<String>,
    /// Whether the play may change it. A server outside C(--limit) counts, but gets no step.
    #[serde(default = "yes")]
    pub managed: bool,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("opaque" = true))]
pub struct State {
    pub installed: Option<bool>,
    pub version: Option<Version>,
    pub running_version: Option<Version>,
    pub install_incomplete: Option<bool>,
    pub configured_role: Option<Role>,
    pub service: Option<UnitStatus>,
    pub node_name: Option<String>,
    pub addresses: Option<Vec<IpAddr>>,
    pub server: Option<String>,
    pub server_pinned: bool,
    pub has_datastore: Option<bool>,
    pub datastore_reset: Option<bool>,
    pub registered: Option<bool>,
    pub ca_sha256: Option<String>,
    pub token_files: Option<BTreeMap<Role, PathBuf>>,
    pub shared_settings: Option<BTreeMap<String, String>>,
    pub restart_required: Option<bool>,
    pub restart_reasons: Option<Vec<Reason>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("opaque" = true))]
pub struct PendingConfig {
    pub files: Vec<PathBuf>,
    pub restart_reasons: Vec<Reason>,
    pub node_name: Option<String>,
    pub has_datastore: Option<bool>,
    pub node_ips: Option<Vec<String>>,
    pub shared_settings: Option<BTreeMap<String, String>>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Results {
    /// The server that founds a new cluster; null if there is a cluster already.
    pub founder: Option<String>,
    /// What to do, in order. The nodes of one step act together.
    pub steps: Vec<Step>,
    /// One line per step, for people.
    pub summary: Vec<String>,
    /// A server that is up, or will be after the first step: the one to ask for the token and the API.
    pub anchor: Option<String>,
    /// Where the anchor keeps the token for joiners of each role; null unless a node joins an existing cluster.
    pub token_files: Option<BTreeMap<Role, PathBuf>>,
    /// The C(server) URL of each node that the play may change, at its next start; null for none.
    pub join_urls: BTreeMap<String, Option<String>>,
    /// False if the servers have C(cni) set to C(none), so that no node is Ready until a CNI is added.
    pub has_cni: bool,
    /// The nodes that need the release's files.
    pub installs: Vec<String>,
    /// The nodes that are started for the first time, and can all be prepared at once.
    pub newcomers: Vec<String>,
    /// What stands against the plan, the likeliest cause first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Step {
    /// C(found), C(join), C(start), C(restart), C(wait) for Ready, or C(configure) with no restart.
    pub action: Action,
    /// The role of its nodes.
    pub role: Role,
    /// The hosts that take part.
    pub nodes: Vec<String>,
    /// Who, what and why, in one line.
    pub summary: String,
    /// For each host, whether to C(snapshot), C(install) and C(configure), the C(server) URL to write, the
    /// C(service) state to ask for, the C(version) to expect afterwards, and the C(reasons).
    pub work: BTreeMap<String, Work>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Found,
    Join,
    Start,
    Restart,
    Wait,
    Configure,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Work {
    pub snapshot: bool,
    pub install: bool,
    pub configure: bool,
    pub server: Option<String>,
    pub service: ServiceState,
    pub version: Option<Version>,
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ServiceState {
    Started,
    Restarted,
}
