use finding::Finding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The Node's name, in any letter case. By default, this server's.
    pub name: Option<String>,
    /// V(schedulable) lifts a cordon that this module set. V(drained) cordons too. V(absent) does not drain first.
    /// A Node that does not exist is no change in any state.
    pub state: State,
    /// The deadline for all of it, in seconds.
    #[serde(default = "five_minutes")]
    pub timeout: u32,
    /// Whether a drain may evict pods with an emptyDir, whose data is then lost.
    #[serde(default = "yes")]
    pub delete_emptydir_data: bool,
    /// Whether a drain may evict pods with no controller, which nothing makes again.
    #[serde(default)]
    pub force: bool,
    /// With V(absent), refuse if a live host has the name: if its etcd member answers, or if its Lease does not lapse
    /// within O(timeout).
    #[serde(default)]
    pub only_if_down: bool,
    /// Ids of a drain's findings to waive; the pods that they name stay on the node. No check of a removal can be
    /// waived.
    #[serde(default)]
    pub ignore: Vec<String>,
}

fn five_minutes() -> u32 {
    300
}

fn yes() -> bool {
    true
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Schedulable,
    Cordoned,
    Drained,
    Absent,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Results {
    /// The pods that were evicted, as C(namespace/name).
    pub evicted: Vec<String>,
    /// What stood in the way, or is worth knowing.
    pub findings: Vec<Finding>,
}
