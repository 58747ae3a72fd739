use std::path::PathBuf;

use finding::Finding;
use rke2::{Arch, Version};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The folder to fill, which C(rke2_install) takes as its C(src). It is created if need be.
    pub dest: PathBuf,
    /// The release to download. It wins over O(channel).
    pub version: Option<Version>,
    /// The channel that names the release when O(version) is not given, such as V(latest) or V(v1.33).
    #[serde(default = "default_channel")]
    pub channel: String,
    /// The address that C(/VERSION/FILE) is added to. It may hold C(user:password@), which is kept secret.
    #[serde(default = "default_url")]
    pub url: String,
    /// The address that C(/CHANNEL) is added to.
    #[serde(default = "default_channel_url")]
    pub channel_url: String,
    /// The CPU of the nodes. By default, that of the machine which downloads.
    pub arch: Option<Cpu>,
    /// The image bundles, as names such as V(combined), V(core) and V(cilium), or as whole file names. An empty list
    /// means none. By default, those that O(cni) and O(ingress_controller) need.
    pub bundles: Option<Vec<String>>,
    /// RKE2's C(cni) setting. Without it, canal.
    #[serde(default)]
    pub cni: Vec<String>,
    /// RKE2's C(ingress-controller) setting. Without it, the one that a new cluster of this release gets.
    #[serde(default)]
    pub ingress_controller: Vec<String>,
    /// A PEM file of CA certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    /// An HTTP proxy for every request, or V(none). By default, C(HTTPS_PROXY), C(HTTP_PROXY) and C(NO_PROXY) decide.
    pub proxy: Option<String>,
    /// Seconds of silence after which a transfer counts as stalled.
    #[serde(default = "default_timeout")]
    pub timeout: u32,
    /// How often a request is repeated after a passing fault. The count starts again whenever a file has grown.
    #[serde(default = "default_retries")]
    pub retries: u32,
    /// Seconds after which the run gives up. The next run resumes.
    #[serde(default = "default_deadline")]
    pub deadline: u32,
}

fn default_channel() -> String {
    "stable".into()
}

fn default_url() -> String {
    "https://github.com/rancher/rke2/releases/download".into()
}

fn default_channel_url() -> String {
    "https://update.rke2.io/v1-release/channels".into()
}

fn default_timeout() -> u32 {
    30
}

fn default_retries() -> u32 {
    5
}

fn default_deadline() -> u32 {
    7200
}

/// A CPU as RKE2 or `uname` spells it.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cpu {
    Amd64,
    Arm64,
    X86_64,
    Aarch64,
}

impl Options {
    pub fn arch(&self) -> Arch {
        match self.arch {
            Some(Cpu::Amd64 | Cpu::X86_64) => Arch::Amd64,
            Some(Cpu::Arm64 | Cpu::Aarch64) => Arch::Arm64,
            None => Arch::NATIVE,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    /// The release that the folder holds.
    pub version: Version,
    /// The names of the files asked for, the checksum file first.
    pub files: Vec<String>,
    /// Warnings about other files in the folder.
    pub findings: Vec<Finding>,
}
