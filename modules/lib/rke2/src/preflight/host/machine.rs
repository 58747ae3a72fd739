//! The kernel, the disk and the size of the machine.

use finding::Finding;

use super::Facts;
use crate::distribution::Minimum;
use crate::faults;
use crate::preflight::{Subject, error_if};

const GIB: u64 = 1 << 30;
/// A machine reports less memory than it has, as the firmware, the kernel and kdump take their part.
const REPORTED_PER_MILLE: u64 = 825;
const NEARLY_FULL: u64 = GIB;
/// Below this share RKE2's kubelet evicts pods.
const EVICTION_PERCENT: u64 = 5;

fn amount(bytes: u64) -> String {
    if bytes < GIB { format!("{} MiB", bytes >> 20) } else { format!("{:.1} GiB", bytes as f64 / GIB as f64) }
}

pub fn disk(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let Some(disk) = &facts.disk else { return Vec::new() };
    let summary = match disk.free {
        _ if !disk.has_free_inodes => "the data dir's file system has no inodes left",
        ..NEARLY_FULL => "the data dir's file system is nearly full",
        free if free < disk.size / 100 * EVICTION_PERCENT => {
            "so little of the disk is free that the kubelet evicts pods"
        }
        free if free < subject.distribution.minimum(subject.role).free_gib * GIB => {
            "the data dir's file system has little room for a release's images"
        }
        _ => return Vec::new(),
    };
    let finding = faults::HOST_RESOURCES.finding(error_if(disk.free < NEARLY_FULL || !disk.has_free_inodes), summary);
    vec![
        finding
            .evidence(format!("{}: {} free of {}", disk.path.display(), amount(disk.free), amount(disk.size)))
            .remedy("Free space there, or on a new node set data-dir to a folder on a larger disk."),
    ]
}

pub fn size(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let Minimum { memory_mib, cpus: least_cpus, .. } = subject.distribution.minimum(subject.role);
    let least_memory = if memory_mib < 1024 { format!("{memory_mib} MB") } else { format!("{} GB", memory_mib >> 10) };
    let memory = facts.memory.filter(|bytes| *bytes < (memory_mib << 20) * REPORTED_PER_MILLE / 1000);
    let memory = memory.map(|bytes| format!("{} of memory; the minimum is {least_memory}", amount(bytes)));
    let cpus =
        facts.cpus.filter(|cpus| *cpus < least_cpus).map(|cpus| format!("{cpus} CPU; the minimum is {least_cpus}"));
    let short: Vec<_> = memory.into_iter().chain(cpus).collect();
    if short.is_empty() {
        return Vec::new();
    }
    vec![faults::HOST_RESOURCES.warning("the node is smaller than RKE2's documented minimum").evidence_lines(short)]
}

pub fn noexec(_: &Subject, facts: &Facts) -> Vec<Finding> {
    let Some(mount) = &facts.noexec_mount else { return Vec::new() };
    let summary = format!("no program can run from the data dir {}", facts.data_dir.display());
    vec![faults::HOST_NOEXEC.error(summary).evidence(format!("{} is mounted noexec", mount.display()))]
}

pub fn cgroups(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let Some(cgroups) = &facts.cgroups else { return Vec::new() };
    let needed: &[&str] = if cgroups.is_v2 { &["cpu", "cpuset", "memory"] } else { &["memory"] };
    let off: Vec<_> = needed.iter().copied().filter(|name| !cgroups.enabled.iter().any(|on| on == name)).collect();
    if !off.is_empty() {
        let finding = faults::HOST_CGROUPS.error(format!("cgroup controllers are off: {}", off.join(", ")));
        let version = if cgroups.is_v2 { 2 } else { 1 };
        return vec![finding.evidence(format!("cgroup v{version} has: {}", cgroups.enabled.join(" ")))];
    }
    let release = subject.wanted.as_ref().or(facts.installed.as_ref());
    let refuses_v1 = release.is_some_and(|release| (release.major, release.minor) >= (1, 35))
        && !subject.config.list("kubelet-arg").iter().any(|argument| argument.contains("fail-cgroupv1=false"));
    if cgroups.is_v2 || !refuses_v1 {
        return Vec::new();
    }
    // A warning, as a kubelet config file can allow it too.
    vec![
        faults::HOST_CGROUPS
            .warning("from Kubernetes 1.35 the kubelet refuses cgroup v1 by default")
            .evidence("/sys/fs/cgroup is not a cgroup v2 mount")
            .remedy("Boot with systemd.unified_cgroup_hierarchy=1, or add fail-cgroupv1=false to kubelet-arg."),
    ]
}
