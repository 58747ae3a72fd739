//! What the module takes and returns.

use std::path::PathBuf;

use finding::Finding;
use host::Root;
use rke2::Version;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Present,
    Absent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    #[default]
    Tar,
    Rpm,
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The folder on the node that holds the release's tarball, its checksum file and any image bundles.
    /// Required unless O(state=absent).
    pub src: Option<PathBuf>,
    /// The release that O(src) must hold, such as C(v1.33.4+rke2r1). By default, whichever it holds.
    pub version: Option<Version>,
    /// With V(rpm) the package manager installs RKE2 itself, and only the images are staged, if O(src) exists and has
    /// any. That needs O(version). A node that was installed by the other method is refused.
    #[serde(default)]
    pub method: Method,
    /// Where C(bin/rke2) goes. By default an existing install's prefix, else C(/usr/local), or C(/opt/rke2) if that
    /// is a mount point or read-only.
    pub prefix: Option<PathBuf>,
    /// RKE2's data dir, below which images are staged. By default, the one that the node's config names.
    pub data_dir: Option<PathBuf>,
    /// Further image archives on the node. They are staged as they are, after a check of their format.
    #[serde(default)]
    pub images: Vec<PathBuf>,
    /// Install a release that is older than the node's.
    #[serde(default)]
    pub allow_downgrade: bool,
    /// Whether RKE2 is to be installed or removed.
    #[serde(default)]
    pub state: State,
    /// Lets O(state=absent) delete an etcd datastore and snapshots. Without it, a node that has any is left as it is.
    #[serde(default)]
    pub delete_data: bool,
    /// Ids of findings to waive. A missing or malformed file, and data at risk, cannot be waived.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// A mounted image or copied tree to work on in place of the running system. O(src) and O(images) are not
    /// looked up below it.
    #[serde(default = "Root::default_path")]
    pub root: PathBuf,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Results {
    /// The installed release; null after a removal.
    pub version: Option<Version>,
    /// The folder above C(bin/rke2); null after a removal.
    pub prefix: Option<PathBuf>,
    /// The staged image archives.
    pub images: Vec<PathBuf>,
    /// The files and folders that were deleted.
    pub removed: Vec<PathBuf>,
    /// What stopped the run, or deserves a look.
    pub findings: Vec<Finding>,
}
