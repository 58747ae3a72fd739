//! Services and policies of the host that get in RKE2's way.

use std::path::Path;

use finding::Finding;

use super::{FAPOLICYD, FIREWALLD, Facts, NM_CLOUD_SETUP, UFW};
use crate::preflight::{Subject, error_if};
use crate::{RKE2, Role, Version, env, faults};

/// RKE2 wants exactly these values under `profile: cis`.
pub const CIS_SYSCTLS: [(&str, &str); 4] =
    [("vm.overcommit_memory", "1"), ("vm.panic_on_oom", "0"), ("kernel.panic", "10"), ("kernel.panic_on_oops", "1")];

pub fn nm_cloud_setup(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let wanted_has_guard =
        subject.wanted.as_ref().filter(|it| it.distribution() == RKE2.id).map(ships_nm_cloud_setup_guard);
    let has_guard = match &facts.guards {
        Some(guards) => guards.iter().any(|guard| guard.contains("nm-cloud-setup")) && wanted_has_guard != Some(false),
        None => wanted_has_guard == Some(true),
    };
    if !has_guard || !facts.unit(NM_CLOUD_SETUP).is_some_and(|unit| unit.enabled) {
        return Vec::new();
    }
    let summary = format!("{} refuses to start beside nm-cloud-setup", subject.distribution.unit(subject.role));
    vec![faults::HOST_NM_CLOUD_SETUP.error(summary).evidence(format!("{NM_CLOUD_SETUP} is enabled"))]
}

fn ships_nm_cloud_setup_guard(release: &Version) -> bool {
    matches!((release.minor, release.patch), (..=31, _) | (32, ..11) | (33, ..7) | (34, ..3))
}

pub fn firewall(_: &Subject, facts: &Facts) -> Vec<Finding> {
    // Ubuntu runs ufw's unit whether or not the firewall is on.
    let ufw_is_on = env::parse(&facts.ufw_config).get("ENABLED").is_some_and(|value| value.eq_ignore_ascii_case("yes"));
    let firewalls = facts.unit(FIREWALLD).into_iter().chain(facts.unit(UFW).filter(|_| ufw_is_on));
    let finding = |name: &str, state| {
        let summary = format!("{} may block the cluster's traffic", name.trim_end_matches(".service"));
        faults::HOST_FIREWALL.warning(summary).evidence(format!("{name} {state}"))
    };
    let on = firewalls.filter(|unit| unit.is_running() || unit.enabled);
    on.map(|unit| finding(&unit.name, if unit.is_running() { "is active" } else { "starts at boot" })).collect()
}

pub fn fapolicyd(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let is_permissive = env::parse(&facts.fapolicyd_config).get("permissive").is_some_and(|value| value == "1");
    let is_enforcing = facts.unit(FAPOLICYD).is_some_and(|unit| unit.is_running()) && !is_permissive;
    let lacks_rule = |rules: &String| !rules.lines().any(|rule| allows(rule, &facts.data_dir));
    if !is_enforcing || !facts.fapolicyd_rules.as_ref().is_some_and(lacks_rule) {
        return Vec::new();
    }
    let data_dir = facts.data_dir.display().to_string();
    // A node that is up has been let through by other means, such as the trust database.
    let severity = error_if(!subject.is_active);
    vec![
        faults::HOST_FAPOLICYD
            .finding(severity, format!("fapolicyd has no rule that lets programs run from {data_dir}"))
            .evidence(format!("{FAPOLICYD} is active, and no rule in /etc/fapolicyd allows that folder"))
            .remedy(faults::HOST_FAPOLICYD.remedy.replace("DATA_DIR", &data_dir)),
    ]
}

/// A rule reads `DECISION PERMISSION SUBJECT : OBJECT`.
fn allows(rule: &str, data_dir: &Path) -> bool {
    let Some((decision, object)) = rule.trim().split_once(" : ") else { return false };
    let mut folders =
        object.split_whitespace().filter_map(|word| word.strip_prefix("dir=")).flat_map(|it| it.split(','));
    decision.starts_with("allow")
        && !decision.contains("perm=open")
        && folders.any(|folder| folder.starts_with('/') && data_dir.starts_with(folder))
}

pub fn selinux(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    if !facts.selinux_is_enforcing || facts.has_selinux_policy != Some(false) {
        return Vec::new();
    }
    // A node that is up without SELinux support will come up the same way again.
    let severity = error_if(!subject.is_active || subject.config.is_true("selinux"));
    let finding = faults::HOST_SELINUX.finding(severity, "SELinux is enforcing, and has no policy for RKE2");
    vec![finding.evidence(format!("the policy store has no module named {}", subject.distribution.name))]
}

pub fn cis(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let Some(profile) = subject.config.string("profile") else { return Vec::new() };
    let is_cis = profile.starts_with("cis");
    let sysctls = CIS_SYSCTLS.iter().filter(|_| is_cis).filter_map(|(name, needed)| {
        let value = facts.sysctls.get(name).filter(|value| value != needed)?;
        Some(format!("{name} is {value}, and must be {needed}"))
    });
    let needs_account = subject.role == Role::Server && (is_cis || profile == "etcd");
    let accounts =
        [(facts.has_etcd_user, "/etc/passwd has no user etcd"), (facts.has_etcd_group, "/etc/group has no group etcd")];
    let accounts = accounts.into_iter().filter(|(exists, _)| needs_account && *exists == Some(false));
    let missing: Vec<_> = sysctls.chain(accounts.map(|(_, line)| line.to_owned())).collect();
    if missing.is_empty() {
        return Vec::new();
    }
    vec![faults::HOST_CIS.error(format!("the host is not prepared for `profile: {profile}`")).evidence_lines(missing)]
}
