//! Brings a server to a full stop. Stopping its unit alone would leave etcd running.

use std::time::Duration;

use host::deadline::Deadline;
use host::node::Node;
use host::process::Running;
use host::systemd::Systemd;
use host::write::{Lock, remove_file};
use host::{Context, Error, Result, pods};
use rustix::process::{Pid, Signal, kill_process_group};

/// A little more than systemd waits before it kills a unit.
const STOP_LIMIT: Duration = Duration::from_secs(100);
const PAUSE: Duration = Duration::from_millis(50);

/// RKE2 writes these anew at a start. Until then the kubelet would run the old ones, on the old data.
const STATIC_PODS: [&str; 5] =
    ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "cloud-controller-manager"];

pub fn halt(node: &Node, lock: &Lock) -> Result<()> {
    let (systemd, unit, deadline) = (Systemd::connect()?, node.unit_name(), Deadline::after(STOP_LIMIT));
    if !systemd.status(&unit)?.is_stopped() {
        systemd.stop(&unit)?;
    }
    while let Some(status) = Some(systemd.status(&unit)?).filter(|status| !status.is_stopped()) {
        if !deadline.pause(PAUSE) {
            return Err(Error::other(format!("stop {unit}"), status.describe()));
        }
    }
    end_abandoned_reset(node)?;
    pods::end(&node.root, std::slice::from_ref(&node.data_dir().0))?;
    let manifest = |pod| node.data_dir().join(format!("agent/pod-manifests/{pod}.yaml"));
    STATIC_PODS.into_iter().try_for_each(|pod| remove_file(&node.root, &manifest(pod), lock))
}

/// A reset leads a process group of its own, and so outlives a run that is killed.
fn end_abandoned_reset(node: &Node) -> Result<()> {
    let deadline = Deadline::after(STOP_LIMIT / 10);
    while let Some(Running { pid, .. }) = Running::find(node.distribution, node.role, None) {
        let process = format!("/proc/{pid}");
        let words = node.root.read_text(format!("{process}/cmdline")).ok().flatten().unwrap_or_default();
        if let Some(group) = Pid::from_raw(pid.cast_signed()).filter(|_| words.contains("--cluster-reset")) {
            kill_process_group(group, Signal::KILL).context("end the earlier reset", &process)?;
        }
        if !deadline.pause(PAUSE) {
            return Err(Error::other("stop RKE2", format!("process {pid} runs outside the unit; end it first")));
        }
    }
    Ok(())
}
