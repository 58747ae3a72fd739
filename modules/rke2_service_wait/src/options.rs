use finding::Finding;
use rke2::service::UnitStatus;
use rke2::{AnyVersion, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Whose unit to watch. By default, the role that the node has.
    pub role: Option<Role>,
    /// V(active) is the unit's own notice that it is up. The others need that too, and then an answer from the
    /// supervisor, a ready API, or the Ready condition of this node. A server without an API server or a kubelet
    /// is waited for as far as it goes.
    #[serde(default)]
    pub wait_for: Goal,
    /// The deadline, in seconds.
    #[serde(default = "ten_minutes")]
    pub timeout: u32,
    /// With V(node_ready), the release whose kubelet must have reported.
    pub version: Option<AnyVersion>,
    /// With V(node_ready), whether the node's CNI must be up. Set it to false where the CNI is installed later.
    /// By default it is false only on a server whose C(cni) is C(none); an agent cannot know that by itself.
    pub require_cni: Option<bool>,
    /// Ids of findings that shall not end the wait early.
    #[serde(default)]
    pub ignore: Vec<String>,
}

fn ten_minutes() -> u32 {
    600
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    #[default]
    Active,
    Supervisor,
    Api,
    NodeReady,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Results {
    /// Seconds waited.
    pub elapsed: f64,
    /// The unit at the end of the wait.
    pub service: Option<UnitStatus>,
    /// Why the wait failed, the likeliest cause first; empty if it did not.
    pub findings: Vec<Finding>,
}
