use std::path::PathBuf;

use finding::Finding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// What to wait for, and to fail without. With V(nothing) it looks once, and never fails for what it finds.
    /// V(healthy) waits until RV(healthy) is true. V(spare) is the gate before this server restarts: it waits until
    /// the other voters make a quorum, no other server is joining, and etcd has no alarm. One or two voters pass with
    /// a warning if all are healthy. A node with no etcd member passes, and so does one whose member is down already.
    #[serde(default)]
    pub require: Require,
    /// How long to wait for O(require), in seconds. A look that has begun is finished. Check mode looks once.
    #[serde(default = "two_minutes")]
    pub timeout: u32,
    /// Ids of findings to waive.
    #[serde(default)]
    pub ignore: Vec<String>,
}

fn two_minutes() -> u32 {
    120
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Require {
    #[default]
    Nothing,
    Healthy,
    Spare,
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    /// Whether every etcd member is a healthy voter, etcd has no alarm, every node is ready and this node's
    /// certificates are valid. Null if nothing is known to be wrong, but something could not be read.
    pub healthy: Option<bool>,
    /// Null on a node with no etcd member, and if no member answers.
    pub etcd: Option<Etcd>,
    /// The cluster's nodes; on an agent, only its own. Null if the API does not answer.
    pub nodes: Option<Vec<Node>>,
    /// This node's certificates, the first to expire first. Null if they cannot be read.
    pub certificates: Option<Vec<Certificate>>,
    /// The days left on the first of them to expire.
    pub certificate_days: Option<i64>,
    /// What is wrong, the worst first.
    pub findings: Vec<Finding>,
}

#[derive(Serialize, JsonSchema)]
pub struct Etcd {
    /// The members, by name.
    pub members: Vec<Member>,
    /// The leader's member name.
    pub leader: Option<String>,
    /// The alarms in force, such as C(NOSPACE).
    pub alarms: Option<Vec<String>>,
    /// How many members vote.
    pub voters: usize,
    /// How many of them are known to be healthy.
    pub healthy_voters: usize,
    /// Whether etcd has a quorum.
    pub has_quorum: Option<bool>,
    /// Whether it would have one without this server.
    pub survives_loss: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Member {
    /// The member's name; null if it has never started.
    pub name: Option<String>,
    /// The node that it is named after.
    pub node_name: Option<String>,
    /// Its id, in hex.
    pub id: String,
    /// Where the other members reach it.
    pub peer_url: String,
    /// Whether it is still joining, and has no vote.
    pub learner: bool,
    /// Null if it could not be asked.
    pub healthy: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Node {
    /// The Node's name.
    pub name: String,
    /// Its roles, such as C(control-plane) and C(etcd).
    pub roles: Vec<String>,
    /// Its kubelet's version.
    pub version: Option<String>,
    /// Whether its Ready condition is true.
    pub ready: bool,
    /// False if it is cordoned.
    pub schedulable: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Certificate {
    /// The file.
    pub path: PathBuf,
    /// Whole days; negative once it has expired.
    pub days_left: i64,
}
