//! Static pods: their manifests, and the kubelet's loop that keeps one process running for each.

use crate::kube::{self, text};
use crate::node::Node;
use crate::{files, kubelet, log, shim, system, version, yaml};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

pub const COMPONENTS: [&str; 2] = ["etcd", "kube-apiserver"];
const GRACE: Duration = Duration::from_secs(1);
const MAX_BACK_OFF: Duration = Duration::from_secs(10);

fn manifest_path(node: &Node, component: &str) -> PathBuf {
    node.path(&format!("agent/pod-manifests/{component}.yaml"))
}

pub fn manifest(node: &Node, component: &str) -> Option<Value> {
    Some(yaml::parse(&files::read(manifest_path(node, component)).ok()?).ok()??.json())
}

fn uid(manifest: &Value) -> &str {
    text(&manifest["metadata"]["uid"])
}

/// Writes the manifest and waits for its pod. A new release, argument or content of `inputs` replaces the pod.
pub fn run(node: &Node, component: &str, image: &str, arguments: &[String], inputs: &[PathBuf]) -> Result<()> {
    let contents = inputs.iter().map(files::read).collect::<Result<String>>()?;
    let container = json!({
        "name": component, "image": format!("rancher/{image}:{}", version::tag()), "command": [component], "args": arguments,
        "env": [{"name": "FILE_HASH", "value": system::sha256(contents)}],
    });
    let wanted = format!("{:.32}", system::sha256(container.to_string()));
    let labels = json!({"component": component, "tier": "control-plane"});
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": component, "namespace": "kube-system", "uid": wanted, "labels": labels},
        "spec": {"hostNetwork": true, "containers": [container]},
    });
    files::write(manifest_path(node, component), files::PUBLIC, yaml::emit(&pod))?;
    log::retry(
        20,
        |reason| log::info(format!("Pod for {component} not synced ({reason}), retrying")),
        || {
            ensure!(Sandbox::last(component).is_some_and(|sandbox| sandbox.uid == wanted), "pod sandbox not found");
            Ok(())
        },
    );
    log::info(format!("Pod for {component} is synced"));
    Ok(())
}

/// Ends the control plane's pods until their manifests are written again.
pub fn remove_all(node: &Node) {
    for component in COMPONENTS.iter().rev() {
        let _ = std::fs::remove_file(manifest_path(node, component));
        if let Some(sandbox) = Sandbox::last(component) {
            sandbox.stop();
        }
        let _ = std::fs::remove_file(Sandbox::record(component));
    }
}

/// What the pod of the present manifest wrote in its latest run.
pub fn latest_log(node: &Node, component: &str) -> Option<String> {
    let folder = log_folder(node, &manifest(node, component)?);
    files::read(folder.join(format!("{}.log", files::list(&folder).len().checked_sub(1)?))).ok()
}

fn log_folder(node: &Node, manifest: &Value) -> PathBuf {
    let component = kube::name(manifest);
    format!("/var/log/pods/kube-system_{component}-{}_{}/{component}", node.name, uid(manifest)).into()
}

/// The latest shim of a component. Its record is under /run, so it outlives the unit but not the power.
struct Sandbox {
    pid: i32,
    uid: String,
}

impl Sandbox {
    fn record(component: &str) -> String {
        format!("/run/k3s/containerd/{component}.sandbox")
    }

    fn last(component: &str) -> Option<Self> {
        let record = files::read(Self::record(component)).ok()?;
        let (pid, uid) = record.split_once(' ')?;
        Some(Self { pid: pid.parse().ok()?, uid: uid.into() })
    }

    fn is_alive(&self) -> bool {
        files::read(format!("/proc/{}/cmdline", self.pid)).is_ok_and(|line| line.contains(shim::NAME))
    }

    fn start(node: &Node, manifest: &Value) -> Result<()> {
        let container = &manifest["spec"]["containers"][0];
        let folder = log_folder(node, manifest);
        let log_file = folder.join(format!("{}.log", files::list(&folder).len()));
        files::append(&log_file, "");
        let mut shim = Command::new(node.path("bin").join(shim::NAME).canonicalize()?);
        shim.arg(log_file).args(["command", "args"].iter().flat_map(|key| kube::items(&container[key])).map(text));
        shim.env_clear().process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = shim.spawn().context("failed to start shim")?;
        files::write(Self::record(kube::name(manifest)), files::PRIVATE, format!("{} {}", child.id(), uid(manifest)))?;
        thread::spawn(move || child.wait());
        Ok(())
    }

    fn stop(&self) {
        for signal in [libc::SIGTERM, libc::SIGKILL] {
            if !self.is_alive() {
                return;
            }
            // SAFETY: kill takes no pointers.
            unsafe { libc::kill(-self.pid, signal) };
            let deadline = Instant::now() + GRACE;
            while self.is_alive() && Instant::now() < deadline {
                thread::sleep(log::POLL / 4);
            }
        }
        // The shim can be gone a moment before its program has let go of the ports.
        thread::sleep(log::POLL);
    }
}

/// Keeps the component's process in step with its manifest, for ever.
pub fn keep_running(node: &Node, component: &str) {
    let mut back_off = Duration::ZERO;
    let mut next_start = Instant::now();
    loop {
        thread::sleep(log::POLL);
        let Some(manifest) = manifest(node, component) else { continue };
        let pod = format!("{component}-{}", node.name);
        if !is_subdomain(&pod) {
            let problem = format!("invalid pod: [metadata.name: Invalid value: {pod:?}: {NOT_A_SUBDOMAIN}]");
            let path = manifest_path(node, component);
            kubelet::complain(
                node,
                "file.go:187",
                format!("\"Could not process manifest file\" err={problem:?} path={path:?}"),
            );
            thread::sleep(Duration::from_secs(20));
            continue;
        }
        match Sandbox::last(component) {
            Some(old) if old.uid != uid(&manifest) => {
                old.stop();
                back_off = Duration::ZERO;
            }
            Some(current) if current.is_alive() || Instant::now() < next_start => continue,
            _ => {}
        }
        if let Err(error) = Sandbox::start(node, &manifest) {
            kubelet::complain(
                node,
                "pod_workers.go:1301",
                format!("\"Error syncing pod, skipping\" err=\"{error:#}\" pod=\"kube-system/{pod}\""),
            );
            thread::sleep(MAX_BACK_OFF);
        }
        back_off = (2 * back_off).clamp(Duration::from_secs(1), MAX_BACK_OFF);
        next_start = Instant::now() + back_off;
    }
}

const NOT_A_SUBDOMAIN: &str = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, \
                               '-' or '.', and must start and end with an alphanumeric character";

fn is_subdomain(name: &str) -> bool {
    name.split('.').all(|label| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '-'))
    })
}
