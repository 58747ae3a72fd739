//! What fapolicyd and SELinux need before they let RKE2 run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use host::deadline::Deadline;
use host::systemd::Systemd;
use host::{Error, Result, Root, command};

pub const FAPOLICYD_RULES: &str = "/etc/fapolicyd/rules.d/80-rke2.rules";
const FAPOLICYD_UNIT: &str = "fapolicyd.service";

/// The folders that RKE2 and its pods run programs from.
const PROGRAM_DIRS: [&str; 4] = ["/var/lib/rancher", "/opt/cni", "/run/k3s", "/var/lib/kubelet"];

const SELINUX_SIGNS: [&str; 2] = ["/sys/fs/selinux/enforce", "/usr/share/selinux/packages/rke2.pp"];
const TOOL_PATIENCE: Duration = Duration::from_secs(120);

/// A fapolicyd that is running.
pub struct Fapolicyd {
    systemd: Systemd,
    fagenrules: PathBuf,
}

impl Fapolicyd {
    /// systemd is only asked on a node that has fapolicyd's tools.
    pub fn find(systemd: impl FnOnce() -> Result<Option<Systemd>>) -> Result<Option<Self>> {
        let Some(fagenrules) = command::find("fagenrules") else { return Ok(None) };
        let Some(systemd) = systemd()? else { return Ok(None) };
        Ok(systemd.status(FAPOLICYD_UNIT)?.is_running().then_some(Self { systemd, fagenrules }))
    }

    pub fn load_rules(&self) -> Result<()> {
        run_tool(Command::new(&self.fagenrules).arg("--load"))?;
        self.systemd.restart(FAPOLICYD_UNIT)?;
        let deadline = Deadline::after(TOOL_PATIENCE);
        loop {
            let status = self.systemd.status(FAPOLICYD_UNIT)?;
            if status.is_active() && !status.job_pending {
                return Ok(());
            }
            if status.is_stopped() || !deadline.pause(Duration::from_millis(100)) {
                return Err(Error::other("restart fapolicyd", status.describe()));
            }
        }
    }
}

/// Whether a rule can name this folder: the rule language has no quoting, and `/` would switch fapolicyd off.
pub fn fits_a_rule(folder: &Path) -> bool {
    folder.parent().is_some() && !folder.to_string_lossy().contains(|c: char| c.is_whitespace() || c == ',')
}

/// The rules file with RKE2's missing rules added; `None` if it lacks none.
pub fn completed_rules(existing: &str, data_dir: &Path) -> Option<String> {
    let is_covered = PROGRAM_DIRS.iter().any(|dir| data_dir.starts_with(dir));
    let dirs = PROGRAM_DIRS.iter().map(Path::new).chain((!is_covered && fits_a_rule(data_dir)).then_some(data_dir));
    let rules = dirs.map(|dir| format!("allow perm=any all : dir={}/", dir.display()));
    let missing: Vec<_> = rules.filter(|rule| !existing.lines().any(|line| line.trim() == rule)).collect();
    let lines = existing.lines().chain(missing.iter().map(String::as_str));
    (!missing.is_empty()).then(|| lines.flat_map(|line| [line, "\n"]).collect())
}

/// Gives these files, and the folders above them, the labels that the policy names.
///
/// It does not descend into the data dir, where running containers' files carry labels of their own.
pub fn relabel(root: &Root, files: &[&Path]) -> Result<()> {
    let has_selinux = root.is_live() && SELINUX_SIGNS.iter().any(|sign| Path::new(sign).exists());
    let Some(restorecon) = command::find("restorecon").filter(|_| has_selinux) else { return Ok(()) };
    let is_rke2s = |folder: &&Path| folder.to_string_lossy().contains("rke2");
    let folders = files.iter().flat_map(|file| file.ancestors().skip(1).filter(is_rke2s));
    let mut paths: Vec<_> = folders.chain(files.iter().copied()).collect();
    paths.sort();
    paths.dedup();
    run_tool(Command::new(restorecon).arg("-i").args(paths))
}

pub fn run_tool(tool: &mut Command) -> Result<()> {
    let output = command::run(tool, TOOL_PATIENCE)?;
    if output.status.success() {
        return Ok(());
    }
    Err(Error::other(format!("run {}", tool.get_program().display()), output.complaint()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_are_added_once_and_cover_the_real_data_dir() {
        let rules = completed_rules("# mine", Path::new("/srv/rke2")).unwrap();
        assert!(rules.starts_with("# mine\nallow perm=any all : dir=/var/lib/rancher/\n"));
        assert!(rules.ends_with("dir=/var/lib/kubelet/\nallow perm=any all : dir=/srv/rke2/\n"));
        for data_dir in ["/srv/rke2", "/var/lib/rancher/rke2", "/", "/my data"] {
            assert_eq!(completed_rules(&rules, Path::new(data_dir)), None, "{data_dir}");
        }
    }
}
