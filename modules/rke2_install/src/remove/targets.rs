//! The paths that an uninstall removes, in groups that go one after the other.

use std::path::{Path, PathBuf};

use host::installation::record::RECORD_FILE;
use host::write::STAGED_SUFFIX;
use host::{Result, Root};
use rke2::{RKE2, Role};

use super::data_dir;
use super::tree::{Selection, Tree};
use crate::node::Node;
use crate::security::FAPOLICYD_RULES;

/// Folders that any Kubernetes on the node would use.
const SHARED_FOLDERS: [&str; 9] = [
    "/run/k3s",
    "/var/lib/kubelet",
    "/var/lib/cni",
    "/etc/cni",
    "/opt/cni/bin",
    "/var/log/pods",
    "/var/log/containers",
    "/var/log/calico",
    "/etc/rancher/node",
];
const OTHER_KUBERNETES: [&str; 4] =
    ["/usr/local/bin/k3s", "/usr/bin/k3s", "/opt/bin/k3s", "/etc/kubernetes/kubelet.conf"];
const UNIT_DIRS: [&str; 2] = ["/etc/systemd/system", "/run/systemd/system"];
const RUNTIME_RECORDS: &str = "/run/drover";

#[derive(Default)]
pub struct Targets {
    pub data_dirs: Vec<PathBuf>,
    /// The data dirs that hold other files too.
    pub shared_data_dirs: Vec<PathBuf>,
    pub boot_links: Vec<PathBuf>,
    pub shared: Vec<PathBuf>,
    pub data: Vec<PathBuf>,
    pub config: Vec<PathBuf>,
    /// The files below each prefix, then the units that name it.
    pub programs: Vec<PathBuf>,
    pub records: Vec<PathBuf>,
    /// These two are removed only if they end up empty.
    pub data_folders: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

impl Targets {
    pub fn find(node: &Node, tree: &Tree, prefix: Option<PathBuf>) -> Result<Self> {
        let mut targets = Self {
            shared: SHARED_FOLDERS.map(PathBuf::from).into(),
            config: Role::ALL.iter().flat_map(|role| RKE2.env_files(*role)).collect(),
            records: vec![RUNTIME_RECORDS.into(), RECORD_FILE.into()],
            folders: ["/etc/rancher", "/var/lib/rancher", "/opt/cni"].map(PathBuf::from).into(),
            ..Self::default()
        };
        targets.config.extend([RKE2.config_dir, FAPOLICYD_RULES].map(PathBuf::from));
        targets.add_data_dirs(node, tree)?;
        for prefix in prefix.into_iter().chain(node.known_prefixes()).chain(RKE2.prefixes.iter().map(PathBuf::from)) {
            targets.add_prefix(&prefix);
        }
        targets.programs.extend(node.installation.binary.clone());
        targets.add_units(&node.root)?;
        Ok(targets)
    }

    /// What shows that RKE2 is, or was, on the node.
    pub fn own(&self) -> impl Iterator<Item = &PathBuf> {
        let record = self.records.iter().filter(|path| *path == Path::new(RECORD_FILE));
        [&self.boot_links, &self.data, &self.config, &self.programs].into_iter().flatten().chain(record)
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.boot_links, &self.shared, &self.data, &self.config, &self.programs, &self.records].into_iter().flatten()
    }

    /// A datastore counts even where it would be spared: the keys and the token that it needs would not be.
    pub fn datastores_and_snapshots(&self, node: &Node, selection: &Selection) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for data_dir in &self.data_dirs {
            found.extend(data_dir::datastores_and_snapshots(&node.root, data_dir)?);
        }
        if let Some(folder) = node.settings.config.string("etcd-snapshot-dir") {
            // The server resolves a relative path from its own folder.
            let folder = node.root.canonical(node.settings.data_dir.join("server").join(folder))?;
            let is_at_risk = selection.covers(&folder) && !node.root.list(&folder)?.is_empty();
            found.extend(is_at_risk.then_some(folder));
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    /// Upstream's installer stages images in the default data dir whatever the config says.
    fn add_data_dirs(&mut self, node: &Node, tree: &Tree) -> Result<()> {
        let recorded = node.record.iter().map(|record| record.data_dir.clone());
        let named = [node.data_dir.0.clone(), node.settings.data_dir.0.clone(), RKE2.default_data_dir.into()];
        for data_dir in recorded.chain(named).filter(|data_dir| data_dir.is_absolute()) {
            if self.data_dirs.contains(&data_dir) {
                continue;
            }
            let contents = data_dir::contents(tree, &data_dir)?;
            self.data.extend(contents.targets);
            self.data_folders.extend(contents.folders);
            if contents.is_shared {
                // The names of extra image archives follow no pattern.
                let staged = node.record.iter().flat_map(|record| &record.files).filter(|file| file.ours);
                let images = staged.filter(|file| file.member.is_none() && file.is_untouched(&node.root));
                self.data.extend(images.map(|file| file.path.clone()));
                self.shared_data_dirs.push(data_dir.clone());
            }
            self.data_dirs.push(data_dir);
        }
        Ok(())
    }

    fn add_prefix(&mut self, prefix: &Path) {
        let name = RKE2.name;
        let units = Role::ALL.map(|role| format!("lib/systemd/system/{}", RKE2.unit_stem(role)));
        let units = units.iter().flat_map(|stem| [format!("{stem}.env"), format!("{stem}.service")]);
        let programs = [format!("bin/{name}-killall.sh"), format!("bin/{name}-uninstall.sh"), format!("bin/{name}")];
        for file in [format!("share/{name}")].into_iter().chain(programs).chain(units) {
            self.programs.extend([prefix.join(format!("{file}{STAGED_SUFFIX}")), prefix.join(file)]);
        }
        // Any other prefix had its folders before RKE2 came.
        if prefix.ends_with(name) {
            let folders = ["bin", "share", "lib/systemd/system", "lib/systemd", "lib"];
            self.folders.extend(folders.iter().map(|folder| prefix.join(folder)).chain([prefix.to_owned()]));
        }
    }

    fn add_units(&mut self, root: &Root) -> Result<()> {
        let names = Role::ALL.map(|role| RKE2.unit(role));
        for drop_in in Role::ALL.map(|role| host::unit::role_block(&RKE2, role)) {
            self.folders.extend(drop_in.parent().map(PathBuf::from));
            self.programs.push(drop_in);
        }
        for dir in UNIT_DIRS.map(Path::new) {
            let is_dependency_list =
                |entry: &PathBuf| entry.extension().is_some_and(|s| s == "wants" || s == "requires");
            for folder in root.list(dir)?.into_iter().filter(is_dependency_list) {
                self.boot_links.extend(names.iter().map(|name| folder.join(name)));
            }
            self.programs
                .extend(names.iter().flat_map(|name| [dir.join(format!("{name}{STAGED_SUFFIX}")), dir.join(name)]));
        }
        Ok(())
    }
}

/// A file that shows that K3s or a kubeadm node shares this machine.
pub fn other_kubernetes(root: &Root) -> Result<Option<&'static str>> {
    for sign in OTHER_KUBERNETES {
        if root.exists(sign)? {
            return Ok(Some(sign));
        }
    }
    Ok(None)
}
