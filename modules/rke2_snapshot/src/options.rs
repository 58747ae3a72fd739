use std::time::Duration;

use finding::Finding;
use host::node::Node;
use rke2::faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// V(saved) takes a new snapshot each time. V(listed) reads the snapshot folder if RKE2 is down. V(restored) makes
    /// this server the only member of a cluster with the snapshot's content. V(rejoining) sets another server's etcd
    /// data, CAs and credentials aside, so that its next start joins the restored cluster.
    pub state: State,
    /// With V(saved), the start of the snapshot's name. With V(restored), the snapshot: its name in the snapshot
    /// folder or in S3, its location as listed, or an absolute path on the node.
    pub name: Option<String>,
    /// Whether to use S3. By default, as C(etcd-s3) in the node's config says. A path is always a local file.
    pub s3: Option<bool>,
    /// The deadline for RKE2's own work, in seconds. By default 300, and 1800 for a restore.
    pub timeout: Option<u32>,
    /// Must be true for V(restored) and V(rejoining) to act. All that was written after the snapshot is lost.
    #[serde(default)]
    pub confirm: bool,
    /// With V(restored), restore the snapshot even if it is the one that was restored last.
    #[serde(default)]
    pub again: bool,
    /// With V(rejoining), the RV(restore_id) that V(restored) returned.
    pub restore_id: Option<String>,
    /// Ids of findings to waive. Of the checks before a restore, those of the token and of disk space can be waived.
    #[serde(default)]
    pub ignore: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Saved,
    Listed,
    Restored,
    Rejoining,
}

impl Options {
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref().map(str::trim).filter(|name| !name.is_empty())
    }

    pub fn uses_s3(&self, node: &Node) -> bool {
        self.s3.unwrap_or_else(|| node.settings.config.is_true("etcd-s3"))
    }

    pub fn limit(&self) -> Duration {
        Duration::from_secs(self.timeout.unwrap_or(if self.state == State::Restored { 1800 } else { 300 }).into())
    }

    pub fn require_confirmation(&self, of: &str) -> Result<(), Finding> {
        if self.confirm { Ok(()) } else { Err(faults::SNAPSHOT_REFUSED.error(format!("{of} needs confirm: true"))) }
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Results {
    /// With V(saved) and V(listed), this server's snapshots and those in S3, the oldest first.
    pub snapshots: Vec<Snapshot>,
    /// The one that was saved or restored. Null for a save in check mode.
    pub snapshot: Option<Snapshot>,
    /// What tells this restore from any other. Check mode makes one up for a restore that is still due.
    pub restore_id: Option<String>,
    /// Whether an earlier run has done this restore, or this rejoin.
    pub already_restored: bool,
    /// What is worth knowing.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    /// The name of the file or object.
    pub name: String,
    /// A C(file://) or C(s3://) URL.
    pub location: String,
    /// In bytes, if it is known.
    pub size: Option<u64>,
    /// An RFC 3339 time, if it is known.
    pub created: Option<String>,
}
