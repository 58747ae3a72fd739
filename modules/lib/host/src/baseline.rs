//! Remembers what a running RKE2 was started with, so that only a change of meaning calls for a restart.
//!
//! The record lives in /run and is only an aid: without it, the times of the files decide.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rke2::Role;
use rke2::restart::{self, Baseline, Input, Process, Reason};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::node::Node;
use crate::systemd::Systemd;
use crate::write::{Lock, write_file};
use crate::{Result, Root, deadline};

/// In the etcd config of the member that founded the cluster.
const FOUNDED: &str = "initial-cluster-state: new";

/// How long an installer may wait for a founder before it goes on.
const FOUNDING_MICROS: u64 = 30 * 60 * 1_000_000;

/// The inputs that the process started at `started_at`, in microseconds since 1970, has not seen.
pub fn stale_inputs(node: &Node, started_at: u64) -> Vec<Reason> {
    restart::stale_inputs(&inputs_since(node, started_at), load(node).as_ref(), started_at)
}

/// To be called just before any of the node's files is changed.
pub fn keep(root: &Root, role: Role, lock: &Lock) -> Result<()> {
    if !root.is_live() {
        return Ok(());
    }
    let node = Node::read(root.clone(), Some(role));
    let unit = Systemd::connect().and_then(|systemd| systemd.status(&node.unit_name())).ok();
    match unit.filter(|unit| unit.main_pid.is_some()).and_then(|unit| unit.started_at) {
        Some(time) => {
            store(&node, &restart::baseline_before_change(&inputs_since(&node, time), load(&node).as_ref(), time), lock)
        }
        None => Ok(()),
    }
}

/// To be called just before a start is queued.
pub fn expect_start(node: &Node, lock: &Lock) -> Result<()> {
    let fingerprint = inputs(node).into_iter().map(|input| (input.reason, input.digest)).collect();
    store(node, &Baseline::new(Process::QueuedAt(deadline::now().as_micros() as u64), fingerprint), lock)
}

fn path(node: &Node) -> PathBuf {
    format!("/run/drover/{}.baseline.json", node.distribution.unit_stem(node.role)).into()
}

fn load(node: &Node) -> Option<Baseline> {
    serde_json::from_slice(&node.root.read(path(node)).ok()??).ok()
}

fn store(node: &Node, baseline: &Baseline, lock: &Lock) -> Result<()> {
    write_file(&node.root, &path(node), 0o600, json!(baseline).to_string().as_bytes(), lock)
}

fn inputs(node: &Node) -> [Input; 3] {
    let settings = &node.settings;
    settings.effects(node, None).map(|(reason, effect)| {
        let sources = match reason {
            Reason::Registries => vec![settings.registries_source.clone()],
            Reason::Environment => settings.env_sources.clone(),
            _ => settings.config_sources.iter().cloned().chain(settings.kubelet_config()).collect(),
        };
        input(node, reason, effect, &sources)
    })
}

/// Installers give a founder its `server` just after its first start. That explains a write to its main file, which
/// would otherwise count as a change that it has not read.
fn inputs_since(node: &Node, started_at: u64) -> [Input; 3] {
    let mut inputs = inputs(node);
    if gained_server_after_founding(node, started_at) == Some(true) {
        let settings = &node.settings;
        let others: Vec<_> = settings.config_sources.iter().skip(1).cloned().chain(settings.kubelet_config()).collect();
        for config in inputs.iter_mut().filter(|input| input.reason == Reason::Config) {
            config.written_at = input(node, Reason::Config, Value::Null, &others).written_at;
        }
    }
    inputs
}

fn gained_server_after_founding(node: &Node, started_at: u64) -> Option<bool> {
    node.settings.config.string("server")?;
    let etcd_config = node.data_dir().etcd_config();
    let is_founder = node.root.read_text(&etcd_config).ok()??.lines().any(|line| line.trim() == FOUNDED);
    let is_soon_after_start = |path: &PathBuf| {
        let written_at = input(node, Reason::Config, Value::Null, std::slice::from_ref(path)).written_at;
        written_at.is_some_and(|time| (started_at..started_at.saturating_add(FOUNDING_MICROS)).contains(&time))
    };
    // Only a member's first start writes its name.
    let files = [&etcd_config.with_file_name("name"), node.settings.config_sources.first()?];
    Some(is_founder && files.into_iter().all(is_soon_after_start))
}

fn input(node: &Node, reason: Reason, mut meaning: Value, sources: &[PathBuf]) -> Input {
    meaning.sort_all_objects();
    let files: Vec<_> = sources.iter().filter_map(|path| node.root.metadata(path).ok()?).collect();
    let micros =
        |seconds: i64, nanos: i64| seconds.saturating_mul(1_000_000).saturating_add(nanos / 1000).max(0) as u64;
    let last = |time: &dyn Fn(&Metadata) -> u64| files.iter().map(time).max();
    // A removed file leaves its mark on the folder that held it.
    let folders = sources.iter().filter_map(|path| node.root.metadata(path.parent()?).ok()?);
    let touched = folders.chain(files.iter().cloned()).map(|file| micros(file.ctime(), file.ctime_nsec()));
    Input {
        reason,
        digest: hex::encode(Sha256::digest(meaning.to_string())),
        written_at: last(&|file| micros(file.mtime(), file.mtime_nsec())),
        touched_at: touched.max(),
    }
}
