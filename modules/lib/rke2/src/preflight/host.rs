//! The checks of a host. A new one is a function in `CHECKS`.

pub mod images;
mod machine;
mod network;
pub mod ports;
mod security;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use finding::{Finding, Severity};

pub use self::security::CIS_SYSCTLS;
use super::Subject;
use crate::certificate::{self, Certificate};
use crate::service::{self, UnitStatus};
use crate::{Version, faults};

pub const FIREWALLD: &str = "firewalld.service";
pub const UFW: &str = "ufw.service";
pub const FAPOLICYD: &str = "fapolicyd.service";
pub const NM_CLOUD_SETUP: &str = "nm-cloud-setup.service";

/// What is `None` or empty could not be read, or was not needed, and gives no finding.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Seconds since 1970.
    pub now: i64,
    /// With its links resolved.
    pub data_dir: PathBuf,
    pub interfaces: Option<Vec<(String, IpAddr)>>,
    pub has_default_route: Option<bool>,
    pub listeners: Vec<ports::Listener>,
    pub cgroups: Option<Cgroups>,
    /// The mount point that holds the data dir, if it is mounted noexec.
    pub noexec_mount: Option<PathBuf>,
    pub memory: Option<u64>,
    pub cpus: Option<usize>,
    pub disk: Option<Disk>,
    /// The other role's unit, and those named above.
    pub units: Vec<UnitStatus>,
    /// `ExecCondition` and `ExecStartPre` of the role's unit, if it is installed.
    pub guards: Option<Vec<String>>,
    pub ufw_config: String,
    pub fapolicyd_config: String,
    pub fapolicyd_rules: Option<String>,
    pub selinux_is_enforcing: bool,
    pub has_selinux_policy: Option<bool>,
    pub sysctls: BTreeMap<&'static str, String>,
    pub has_etcd_user: Option<bool>,
    pub has_etcd_group: Option<bool>,
    pub certificates: Vec<Certificate>,
    pub installed: Option<Version>,
    pub images: images::Staged,
}

#[derive(Clone, Debug)]
pub struct Cgroups {
    pub is_v2: bool,
    pub enabled: Vec<String>,
}

/// The file system that holds the data dir, or will. Sizes are bytes.
#[derive(Clone, Debug)]
pub struct Disk {
    pub path: PathBuf,
    pub size: u64,
    pub free: u64,
    pub has_free_inodes: bool,
}

impl Facts {
    pub fn unit(&self, name: &str) -> Option<&UnitStatus> {
        self.units.iter().find(|unit| unit.name == name)
    }
}

type Check = fn(&Subject, &Facts) -> Vec<Finding>;

/// In the order in which a start would run into them.
const CHECKS: &[Check] = &[
    other_role,
    security::nm_cloud_setup,
    machine::disk,
    security::cis,
    network::node_ip,
    network::default_route,
    machine::cgroups,
    machine::noexec,
    security::fapolicyd,
    security::selinux,
    ports::check,
    images::check,
    certificates,
    network::proxy,
    security::firewall,
    machine::size,
];

pub fn judge(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    CHECKS.iter().flat_map(|check| check(subject, facts)).collect()
}

fn other_role(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let other = facts.unit(&subject.distribution.unit(subject.role.other())).filter(|unit| unit.is_running());
    other.map(|other| service::conflict(&subject.distribution.unit(subject.role), other)).into_iter().collect()
}

/// An expired leaf must not stop the start that renews it. Nothing renews a CA.
fn certificates(_: &Subject, facts: &Facts) -> Vec<Finding> {
    let has_expired_ca = facts.certificates.iter().any(|it| it.is_ca && it.days_left(facts.now) < 0);
    let mut findings = certificate::findings(&facts.certificates, facts.now);
    for finding in findings.iter_mut().filter(|finding| finding.id == faults::CERT_EXPIRED.id && !has_expired_ca) {
        finding.severity = Severity::Warning;
    }
    findings
}
