//! Which part of a data dir is RKE2's. `data-dir` can name any folder, `/` and `/var` included.

use std::path::{Path, PathBuf};

use host::Result;
use rke2::{RKE2, Version};

use super::tree::Tree;

/// Folders that are never RKE2's alone, however empty.
const SYSTEM_FOLDERS: [&str; 14] = [
    "/",
    "/etc",
    "/home",
    "/mnt",
    "/opt",
    "/root",
    "/run",
    "/srv",
    "/tmp",
    "/usr",
    "/usr/local",
    "/var",
    "/var/lib",
    "/var/opt",
];

/// What RKE2 keeps in `agent` and `server`, under names that nothing else is likely to have. `*` stands for any text.
const OWN_ENTRIES: [(&str, &[&str]); 8] = [
    ("agent", &["containerd", "pod-manifests", "client-*", "serving-kubelet.*", "server-ca.crt", "*.kubeconfig"]),
    ("agent/etc", &["containerd", "crictl.yaml", "kubelet.conf.d", "rke2-*"]),
    ("agent/images", &["rke2-images*", "*-image.txt", ".cache.json"]),
    ("agent/logs", &["kubelet*"]),
    ("server", &["cred", "token", "agent-token", "node-token"]),
    ("server/db", &["etcd", "etcd-old-*", "etcd-tmp", "snapshots", "reset-flag"]),
    ("server/manifests", &["rke2-*"]),
    ("server/tls", &["etcd", "client-*", "server-ca.*", "request-header-ca.*", "serving-kube*", "service.*"]),
];

#[derive(Default)]
pub struct Contents {
    pub targets: Vec<PathBuf>,
    /// To be removed if they end up empty; the innermost come first.
    pub folders: Vec<PathBuf>,
    /// Whether it holds other files too.
    pub is_shared: bool,
}

pub fn contents(tree: &Tree, data_dir: &Path) -> Result<Contents> {
    // Nothing else lives under the default name. A disk that is mounted there is treated like any other folder.
    let is_mount = tree.entry(data_dir)?.is_some_and(|entry| entry.is_dir()) && !tree.may_enter(data_dir)?;
    if data_dir == Path::new(RKE2.default_data_dir) && !is_mount {
        return Ok(Contents { targets: vec![data_dir.to_owned()], ..Contents::default() });
    }

    let top = tree.root.canonical(data_dir)?;
    let mut found = Contents::default();
    for (folder, patterns) in OWN_ENTRIES.iter().rev() {
        let entries = entries_within(tree, &top, folder)?;
        found.take(
            &top,
            entries.into_iter().filter(|entry| patterns.iter().any(|pattern| matches(pattern, name(entry)))),
        );
    }
    let (releases, other_data): (Vec<_>, Vec<_>) =
        entries_within(tree, &top, "data")?.into_iter().partition(|entry| is_release(entry));
    found.take(&top, releases);
    let links_to_release = tree.root.read_link(top.join("bin")).is_some_and(|to| to.parent().is_some_and(is_release));
    found.take(&top, links_to_release.then(|| top.join("bin")));

    let is_own = |entry: &PathBuf| match name(entry) {
        "bin" => links_to_release,
        "data" => other_data.iter().all(|entry| name(entry) == ".lock"),
        name => ["agent", "server", "force-restart", "lost+found"].contains(&name),
    };
    let entries = tree.root.list(&top)?;
    let is_system = SYSTEM_FOLDERS.iter().any(|folder| [data_dir, &top].contains(&Path::new(folder)));
    let is_in_use = !found.targets.is_empty() || name(&top).contains(RKE2.name);
    if !is_system && is_in_use && entries.iter().all(is_own) {
        let targets = entries.into_iter().filter(|entry| name(entry) != "lost+found").collect();
        return Ok(Contents { targets, folders: vec![top], is_shared: false });
    }
    found.is_shared = !found.targets.is_empty();
    found.folders.sort_by(|a, b| b.cmp(a));
    found.folders.dedup();
    Ok(found)
}

/// What a server could not get back: its datastore, those set aside by restores, and its snapshots.
pub fn datastores_and_snapshots(root: &host::Root, data_dir: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in root.list(data_dir.join("server/db"))? {
        let holds_data = match name(&entry) {
            // A failed join leaves a name and a config, but no member.
            "etcd" => root.exists(entry.join("member"))?,
            "snapshots" => !root.list(&entry)?.is_empty(),
            name => name == "state.db" || name.starts_with("etcd-old-"),
        };
        if holds_data {
            found.push(root.canonical(entry)?);
        }
    }
    Ok(found)
}

impl Contents {
    fn take(&mut self, top: &Path, entries: impl IntoIterator<Item = PathBuf>) {
        for entry in entries {
            self.folders.extend(entry.ancestors().skip(1).take_while(|folder| *folder != top).map(PathBuf::from));
            self.targets.push(entry);
        }
    }
}

/// The entries of a folder below `top`; none if the way to it leads through a link or a mount.
fn entries_within(tree: &Tree, top: &Path, folder: &str) -> Result<Vec<PathBuf>> {
    let mut path = top.to_owned();
    for step in folder.split('/') {
        path.push(step);
        if !tree.may_enter(&path)? {
            return Ok(Vec::new());
        }
    }
    tree.root.list(path)
}

/// `v1.33.4-rke2r1-0123456789ab`, or the temporary folder that it is unpacked in.
fn is_release(folder: &Path) -> bool {
    let name = name(folder);
    name.match_indices('-').any(|(end, _)| name[..end].parse::<Version>().is_ok())
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    }
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
