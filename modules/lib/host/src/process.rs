//! The RKE2 process that runs now, whether or not systemd started it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rke2::service::UnitStatus;
use rke2::{Distribution, Role, Version};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::executable;

pub struct Running {
    pub pid: u32,
    /// Microseconds since 1970.
    pub started_at: u64,
}

impl Running {
    pub fn find(distribution: &Distribution, role: Role, unit: Option<&UnitStatus>) -> Option<Self> {
        let of_unit = unit.and_then(|unit| Some(Self { pid: unit.main_pid?, started_at: unit.started_at? }));
        match of_unit {
            Some(main) if main.is_named(distribution) => Some(main),
            // The unit's main process is a wrapper, and RKE2 is its child.
            Some(main) => Some(Self { pid: search(distribution, role).map_or(main.pid, |found| found.pid), ..main }),
            None => search(distribution, role),
        }
    }

    /// This path opens the process's program even after its file was replaced or removed.
    fn program(&self) -> PathBuf {
        format!("/proc/{}/exe", self.pid).into()
    }

    fn is_named(&self, distribution: &Distribution) -> bool {
        let target = fs::read_link(self.program()).unwrap_or_default();
        target.file_name().is_some_and(|name| name.to_string_lossy().starts_with(distribution.name))
    }

    /// `None` also when the process is some other program, which is then never run to ask it.
    pub fn version(&self, distribution: &'static Distribution) -> Option<Version> {
        self.is_named(distribution).then(|| executable::version(distribution, &self.program()))?
    }

    /// Whether the process runs this very file.
    pub fn runs(&self, binary: &Path) -> bool {
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        identity(binary).is_some_and(|file| identity(&self.program()) == Some(file))
    }
}

fn search(distribution: &Distribution, role: Role) -> Option<Running> {
    let mut system = System::new();
    let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    // An RKE2 inside a container on this node is not this node's.
    let namespace = |pid: &dyn std::fmt::Display| fs::read_link(format!("/proc/{pid}/ns/pid")).ok();
    // K3s unpacks itself into its data dir, and goes on from there as k3s-server or k3s-agent.
    let names = [distribution.name.to_owned(), format!("{}-{role}", distribution.name)];
    let found = names.iter().flat_map(|name| system.processes_by_exact_name(name.as_ref())).filter(|process| {
        let line = process.cmd().iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        line.split(' ').skip(1).any(|word| word == role.to_string()) && namespace(&process.pid()) == namespace(&"self")
    });
    // The kernel gives the time in whole seconds; rounding up keeps files of that second from looking newer.
    let running =
        |it: &sysinfo::Process| Running { pid: it.pid().as_u32(), started_at: (it.start_time() + 1) * 1_000_000 };
    found.map(running).min_by_key(|running| running.pid)
}
