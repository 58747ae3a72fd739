//! The listening sockets that are in RKE2's way, and their processes.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use rke2::preflight::Subject;
use rke2::preflight::host::ports::{self, Listener, Process};

use crate::{Context, Result, Root};

/// The kernel lists listening sockets first, and then what may be millions of connections.
const TABLE_LIMIT: u64 = 4 << 20;

pub fn read(root: &Root, subject: &Subject) -> Result<Vec<Listener>> {
    let ipv4 = table(root, "/proc/net/tcp")?.ok_or(io::ErrorKind::NotFound).context("read", "/proc/net/tcp")?;
    let mut listeners = [ipv4, table(root, "/proc/net/tcp6")?.unwrap_or_default()].concat();
    listeners.retain(|listener| ports::blocked_user(subject, listener.address).is_some());
    for folder in root.list("/proc")? {
        if listeners.iter().all(|listener| listener.owner.is_some()) {
            break;
        }
        let Some(pid) = folder.file_name().and_then(|name| name.to_str()?.parse().ok()) else { continue };
        let sockets = sockets(root, &folder);
        for listener in listeners.iter_mut().filter(|it| it.owner.is_none() && sockets.contains(&it.inode)) {
            listener.owner = process(root, &folder, pid);
        }
    }
    // One with no owner may just have closed.
    if listeners.iter().any(|listener| listener.owner.is_none()) {
        let now: Vec<_> =
            [table(root, "/proc/net/tcp")?, table(root, "/proc/net/tcp6")?].into_iter().flatten().flatten().collect();
        listeners.retain(|listener| now.iter().any(|open| open.inode == listener.inode));
    }
    Ok(listeners)
}

fn table(root: &Root, path: &str) -> Result<Option<Vec<Listener>>> {
    let lines = root.open(path)?.map(|file| BufReader::new(file.take(TABLE_LIMIT)).lines().map_while(io::Result::ok));
    Ok(lines.map(|lines| lines.filter_map(|line| Listener::parse(&line)).collect()))
}

/// None for a process that has ended, or that this user may not look into.
fn sockets(root: &Root, process: &Path) -> Vec<u64> {
    let inode = |target: &Path| target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok();
    let files = root.list(process.join("fd")).unwrap_or_default();
    files.iter().filter_map(|file| inode(&root.read_link(file)?)).collect()
}

fn process(root: &Root, folder: &Path, pid: u32) -> Option<Process> {
    let text = |name: &str| root.read_text(folder.join(name)).ok().flatten();
    Some(Process {
        pid,
        name: text("comm")?.trim().to_owned(),
        program: root.read_link(folder.join("exe")),
        cgroups: text("cgroup").unwrap_or_default(),
    })
}
