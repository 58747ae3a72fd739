//! The links and firewall rules that the CNI and kube-proxy leave behind. A reboot clears them too, so a failure
//! here is only a warning.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use finding::Finding;
use host::root::read_limited;
use host::{Context, Result, command};
use rke2::faults;

use crate::memory_file::MemoryFile;
use crate::security::run_tool;

const INTERFACES: &str = "/sys/class/net";
const BRIDGE: &str = "cni0";
const LINKS: [&str; 14] = [
    BRIDGE,
    "flannel.1",
    "flannel.4096",
    "flannel-v6.1",
    "flannel-v6.4096",
    "flannel-wg",
    "flannel-wg-v6",
    "vxlan.calico",
    "vxlan-v6.calico",
    "cilium_vxlan",
    "cilium_net",
    "cilium_wg0",
    "kube-ipvs0",
    "nodelocaldns",
];
const RULE_MARKS: [&str; 7] = ["KUBE-", "CNI-", "cali-", "cali:", "CILIUM_", "flannel", "FLANNEL-"];
const RULES_LIMIT: u64 = 256 << 20;

pub fn clean() -> Vec<Finding> {
    let outcomes = delete_links().into_iter().chain(["iptables", "ip6tables"].map(delete_rules));
    let warning =
        |error: host::Error| faults::INSTALL_LEFT_BEHIND.warning(error.to_string()).remedy("Reboot the node.");
    outcomes.filter_map(Result::err).map(warning).collect()
}

fn delete_links() -> Vec<Result<()>> {
    let Some(ip) = command::find("ip") else { return Vec::new() };
    let ports = fs::read_dir(Path::new(INTERFACES).join(BRIDGE).join("brif")).into_iter().flatten().flatten();
    let links: Vec<_> = ports.map(|port| port.file_name()).chain(LINKS.map(Into::into)).collect();
    let exists = |link: &&std::ffi::OsString| Path::new(INTERFACES).join(link).exists();
    // A pod's link may vanish with its namespace at any moment.
    let delete = |link| {
        run_tool(Command::new(&ip).args(["link", "delete", "dev"]).arg(link))
            .or_else(|error| if exists(&link) { Err(error) } else { Ok(()) })
    };
    links.iter().filter(exists).map(delete).collect()
}

fn delete_rules(family: &str) -> Result<()> {
    let tools = command::find(&format!("{family}-save")).zip(command::find(&format!("{family}-restore")));
    let Some((save, restore)) = tools else { return Ok(()) };
    // Through a file, as a large cluster's rules exceed what is kept of a program's output.
    let rules = MemoryFile::new(family)?;
    run_tool(Command::new("/bin/sh").args(["-c", r#"exec "$0" >"$1""#]).arg(&save).arg(&rules.path))?;
    let saved = File::open(&rules.path).and_then(|file| read_limited(file, RULES_LIMIT));
    let Some(kept) = without_cluster_rules(&saved.context("read the output of", &save)?) else { return Ok(()) };
    fs::write(&rules.path, kept).context("write the input of", &restore)?;
    run_tool(Command::new("/bin/sh").args(["-c", r#"exec "$0" <"$1""#]).arg(&restore).arg(&rules.path))
}

/// `None` if there are none, so that a firewall that RKE2 never touched is not reloaded.
fn without_cluster_rules(saved: &[u8]) -> Option<Vec<u8>> {
    let is_clusters = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        RULE_MARKS.iter().any(|mark| line.contains(mark))
    };
    let kept =
        saved.split_inclusive(|byte| *byte == b'\n').filter(|line| !is_clusters(line)).collect::<Vec<_>>().concat();
    (kept.len() < saved.len()).then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clusters_rules_go() {
        let own = "*filter\n:INPUT DROP [0:0]\n-A INPUT -p tcp --dport 22 -j ACCEPT\n";
        let saved = format!("{own}:KUBE-FORWARD - [0:0]\n-A INPUT -m comment --comment \"cali:x\" -j ACCEPT\nCOMMIT\n");
        let kept = without_cluster_rules(saved.as_bytes()).unwrap();
        assert_eq!(kept, format!("{own}COMMIT\n").as_bytes());
        assert_eq!(without_cluster_rules(&kept), None);
    }
}
