//! Reads the facts about a host. All but the interfaces come from files, so they can be read under a root too.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rke2::address;
use rke2::preflight::Subject;
use rke2::preflight::host::{CIS_SYSCTLS, Cgroups, Disk, FAPOLICYD, FIREWALLD, Facts, NM_CLOUD_SETUP, UFW};

use super::units::Units;
use super::{Unchecked, images, listeners};
use crate::deadline::{self, within};
use crate::mounts::Mounts;
use crate::node::Node;
use crate::{Context, Error, Result, Root, certificate, net};

const DISK_LIMIT: Duration = Duration::from_secs(5);

pub fn gather(node: &Node, subject: &Subject, units: &Units, unchecked: &mut Unchecked) -> Facts {
    let root = &node.root;
    let data_dir = root.canonical(&node.data_dir().0).unwrap_or_else(|_| node.data_dir().0.clone());
    let other_role = node.distribution.unit(node.role.other());
    let names = [other_role.as_str(), FIREWALLD, UFW, FAPOLICYD, NM_CLOUD_SETUP];
    let interfaces = match root.is_live() {
        true => net::interface_addresses().ok_or("the interfaces cannot be listed"),
        false => Err(Unchecked::UNDER_A_ROOT),
    };
    let mut facts = Facts {
        now: deadline::now().as_secs().cast_signed(),
        interfaces: unchecked.unless_ok("node-ip", interfaces),
        has_default_route: unchecked.unless_ok("the default route", has_default_route(root)),
        listeners: unchecked.unless_ok("ports", listeners::read(root, subject)).unwrap_or_default(),
        cgroups: unchecked.unless_ok("cgroups", cgroups(root)),
        noexec_mount: unchecked.unless_ok("noexec", noexec_mount(root, &data_dir)).flatten(),
        memory: unchecked.unless_ok("memory", memory(root)),
        cpus: unchecked.unless_ok("CPUs", cpus(root)),
        disk: unchecked.unless_ok("disk space", disk(root, &data_dir)),
        units: unchecked
            .unless_ok("services", names.iter().map(|name| units.status(name)).collect())
            .unwrap_or_default(),
        guards: node.unit.as_ref().map(|unit| unit.launch.guards.clone()),
        certificates: unchecked
            .unless_ok("certificates", certificate::read_all(root, node.data_dir()))
            .unwrap_or_default(),
        data_dir,
        ..Facts::default()
    };
    read_policies(node, &mut facts, unchecked);
    read_profile(node, &mut facts, unchecked);
    // An install that was cut short is finished by the next one, bundles and all.
    if let Some(installation) = unchecked.unless_ok("images", node.installation()).filter(|it| !it.unfinished) {
        facts.installed = installation.version;
        if !node.distribution.is_one_binary {
            facts.images = unchecked.unless_ok("images", images::read(node)).unwrap_or_default();
        }
    }
    facts
}

fn read_policies(node: &Node, facts: &mut Facts, unchecked: &mut Unchecked) {
    let root = &node.root;
    let mut optional = |what, path| unchecked.unless_ok(what, root.read_text(path)).flatten().unwrap_or_default();
    facts.ufw_config = optional("ufw", "/etc/ufw/ufw.conf");
    facts.fapolicyd_config = optional("fapolicyd", "/etc/fapolicyd/fapolicyd.conf");
    facts.selinux_is_enforcing = optional("SELinux", "/sys/fs/selinux/enforce").trim() == "1";
    if facts.selinux_is_enforcing {
        facts.has_selinux_policy = unchecked.unless_ok("SELinux", has_selinux_module(root, node.distribution.name));
    }
    if facts.unit(FAPOLICYD).is_some_and(|unit| unit.is_running()) {
        facts.fapolicyd_rules = unchecked.unless_ok("fapolicyd", fapolicyd_rules(root));
    }
}

fn read_profile(node: &Node, facts: &mut Facts, unchecked: &mut Unchecked) {
    let root = &node.root;
    if node.settings.config.string("profile").is_none() {
        return;
    }
    for (name, _) in CIS_SYSCTLS {
        let value = unchecked.unless_ok(name, text(root, &format!("/proc/sys/{}", name.replace('.', "/"))));
        facts.sysctls.extend(value.map(|value| (name, value.trim().to_owned())));
    }
    // RKE2 reads these files itself, so an account from LDAP does not count.
    let has_etcd = |path| text(root, path).map(|accounts| accounts.lines().any(|line| line.starts_with("etcd:")));
    facts.has_etcd_user = unchecked.unless_ok("the etcd user", has_etcd("/etc/passwd"));
    facts.has_etcd_group = unchecked.unless_ok("the etcd group", has_etcd("/etc/group"));
}

fn text(root: &Root, path: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&root.require(path)?).into_owned())
}

fn has_default_route(root: &Root) -> Result<bool> {
    let (ipv4, ipv6) = (text(root, "/proc/net/route")?, root.read_text("/proc/net/ipv6_route")?.unwrap_or_default());
    Ok(!address::default_route_interfaces(&ipv4, &ipv6).is_empty())
}

fn cgroups(root: &Root) -> Result<Cgroups> {
    if let Some(controllers) = root.read_text("/sys/fs/cgroup/cgroup.controllers")? {
        return Ok(Cgroups { is_v2: true, enabled: controllers.split_whitespace().map(str::to_owned).collect() });
    }
    let enabled = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [name, _, _, "1"] => Some(name.to_owned()),
        _ => None,
    };
    Ok(Cgroups { is_v2: false, enabled: text(root, "/proc/cgroups")?.lines().filter_map(enabled).collect() })
}

fn noexec_mount(root: &Root, data_dir: &Path) -> Result<Option<PathBuf>> {
    let mounts = if root.is_live() { Mounts::read()? } else { Mounts::parse(&root.require("/proc/self/mountinfo")?) };
    let programs = root.canonical(data_dir.join("data"))?;
    Ok(mounts.of(&programs).filter(|mount| mount.has_option("noexec")).map(|mount| mount.point.clone()))
}

fn memory(root: &Root) -> Result<u64> {
    let kib = |line: &str| line.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse::<u64>().ok();
    let total = text(root, "/proc/meminfo")?.lines().find_map(kib);
    total.map(|kib| kib.saturating_mul(1024)).ok_or_else(|| Error::other("read /proc/meminfo", "it has no MemTotal"))
}

fn cpus(root: &Root) -> Result<usize> {
    let count = text(root, "/proc/cpuinfo")?.lines().filter(|line| line.starts_with("processor")).count();
    Some(count).filter(|count| *count > 0).ok_or_else(|| Error::other("read /proc/cpuinfo", "it lists no processor"))
}

fn disk(root: &Root, data_dir: &Path) -> Result<Disk> {
    let path = data_dir.ancestors().find(|path| root.exists(path).unwrap_or(false)).unwrap_or(data_dir);
    let real = root.real(path)?;
    let device = |path: &Path| fs::metadata(path).ok().map(|folder| folder.dev());
    if !root.is_live() && device(&real) == device(&root.real("/")?.join("..")) {
        return Err(Error::other("measure a copied tree", "it has no disk of its own"));
    }
    let answer = within(DISK_LIMIT, move || rustix::fs::statvfs(real));
    let found = answer.unwrap_or(Err(rustix::io::Errno::TIMEDOUT)).context("measure", path)?;
    Ok(Disk {
        path: path.to_owned(),
        size: found.f_blocks.saturating_mul(found.f_frsize),
        free: found.f_bavail.saturating_mul(found.f_frsize),
        // Btrfs counts none.
        has_free_inodes: found.f_files == 0 || found.f_favail > 0,
    })
}

fn has_selinux_module(root: &Root, name: &str) -> Result<bool> {
    let mut places = vec![PathBuf::from(format!("/usr/share/selinux/packages/{name}.pp"))];
    for policy in [root.list("/var/lib/selinux")?, root.list("/etc/selinux")?].concat() {
        places.extend(root.list(policy.join("active/modules"))?.iter().map(|priority| priority.join(name)));
    }
    places.iter().try_fold(false, |found, place| Ok(found || root.exists(place)?))
}

fn fapolicyd_rules(root: &Root) -> Result<String> {
    let files = [root.list("/etc/fapolicyd")?, root.list("/etc/fapolicyd/rules.d")?].concat();
    let files = files.iter().filter(|file| file.extension().is_some_and(|suffix| suffix == "rules"));
    files.map(|file| Ok(root.read_text(file)?.unwrap_or_default() + "\n")).collect()
}
