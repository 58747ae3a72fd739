//! The processes that outlive a stopped unit.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rke2::{RKE2, Role};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

use crate::deadline::Deadline;
use crate::{Error, Result, Root};

const KILL_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
struct Process {
    pid: i32,
    parent: i32,
    /// A containerd shim of RKE2's, or a process in one of its units.
    is_rke2s: bool,
}

/// RKE2's processes and their descendants, children before their parents. None under a root.
pub fn processes(root: &Root, data_dirs: &[PathBuf]) -> Result<Vec<i32>> {
    if !root.is_live() {
        return Ok(Vec::new());
    }
    let mut program_dirs: Vec<_> = data_dirs.iter().map(|data_dir| data_dir.join("data")).collect();
    program_dirs.extend(program_dirs.iter().map(|dir| root.canonical(dir)).collect::<Result<Vec<_>>>()?);
    let entries = root.list("/proc")?;
    let table: Vec<_> = entries.iter().filter_map(|entry| read_process(entry, &program_dirs)).collect();
    Ok(doomed(&table, rustix::process::getpid().as_raw_pid()))
}

/// Kills until none is left: a process may fork while the table is being read.
pub fn end(root: &Root, data_dirs: &[PathBuf]) -> Result<()> {
    let deadline = Deadline::after(KILL_PATIENCE);
    loop {
        let pids = processes(root, data_dirs)?;
        if pids.is_empty() {
            return Ok(());
        }
        for pid in pids.iter().copied().filter_map(Pid::from_raw) {
            match kill_process(pid, Signal::KILL) {
                Ok(()) | Err(Errno::SRCH) => {}
                Err(error) => return Err(Error::new(format!("end process {}", pid.as_raw_pid()), error.into())),
            }
        }
        if !deadline.pause(Duration::from_millis(50)) {
            return Err(Error::other(
                "end RKE2's pods",
                format!("processes {pids:?} do not die; reboot, and run again"),
            ));
        }
    }
}

/// `None` for an entry that is no process, or one that has ended.
fn read_process(entry: &Path, program_dirs: &[PathBuf]) -> Option<Process> {
    let pid = entry.file_name()?.to_str()?.parse().ok()?;
    let stat = String::from_utf8_lossy(&fs::read(entry.join("stat")).ok()?).into_owned();
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let (_, parent) = (fields.next().filter(|state| *state != "Z")?, fields.next()?.parse().ok()?);

    let command = fs::read(entry.join("cmdline")).unwrap_or_default();
    let invoked = Path::new(OsStr::from_bytes(command.split(|byte| *byte == 0).next().unwrap_or_default()));
    let is_shim = |program: &Path| {
        let is_named_so = program.file_name().is_some_and(|name| name.as_bytes().starts_with(b"containerd-shim"));
        is_named_so && program_dirs.iter().any(|dir| program.starts_with(dir))
    };
    let is_shim = is_shim(invoked) || fs::read_link(entry.join("exe")).is_ok_and(|program| is_shim(&program));
    let is_in_unit = is_in_unit(&fs::read_to_string(entry.join("cgroup")).unwrap_or_default());
    // A container on this machine may run an RKE2 of its own, with the same paths and unit names.
    let is_local = || fs::read_link(entry.join("ns/pid")).ok() == fs::read_link("/proc/self/ns/pid").ok();
    Some(Process { pid, parent, is_rke2s: (is_shim || is_in_unit) && is_local() })
}

fn is_in_unit(cgroups: &str) -> bool {
    cgroups.lines().flat_map(|line| line.split('/')).any(|step| Role::ALL.iter().any(|role| step == RKE2.unit(*role)))
}

/// This module and what started it are spared, even if that is a pod.
fn doomed(table: &[Process], own_pid: i32) -> Vec<i32> {
    let parent_of = |pid: &i32| table.iter().find(|process| process.pid == *pid).map(|process| process.parent);
    let spared: Vec<_> = std::iter::successors(Some(own_pid), parent_of).take(table.len() + 1).collect();
    let mut pids: Vec<_> = table.iter().filter(|process| process.is_rke2s).map(|process| process.pid).collect();
    let mut next = 0;
    while let Some(&parent) = pids.get(next) {
        let children: Vec<_> = table.iter().filter(|p| p.parent == parent && !pids.contains(&p.pid)).collect();
        pids.extend(children.iter().map(|child| child.pid));
        next += 1;
    }
    // Parents die last, or an interrupted run would leave orphans that nothing ties to RKE2.
    pids.into_iter().rev().filter(|pid| !spared.contains(pid)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descendants_go_first_and_our_own_line_never() {
        let table = [(1, 0, false), (10, 1, true), (11, 10, false), (12, 11, false), (20, 1, false), (21, 20, false)];
        let table = table.map(|(pid, parent, is_rke2s)| Process { pid, parent, is_rke2s });
        assert_eq!(doomed(&table, 21), [12, 11, 10]);
        assert_eq!(doomed(&table, 11), [12]);
    }

    #[test]
    fn only_the_units_own_cgroups_count() {
        assert!(is_in_unit("3:cpu:/\n0::/system.slice/rke2-agent.service/runtime\n"));
        assert!(!is_in_unit("0::/system.slice/backup-rke2-server.service\n"));
    }
}
