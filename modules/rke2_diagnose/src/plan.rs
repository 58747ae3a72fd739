//! One ranked list from what the logs say and what the probes found.

use finding::{Fault, Finding, Severity};
use rke2::faults::*;
use rke2::log::Analysis;
use rke2::service::{self, UnitStatus};

/// Other faults lead to these.
const SYMPTOMS: [Fault; 5] = [KUBELET_EXITED, ETCD_NO_QUORUM, ETCD_NOT_READY, JOIN_BLOCKED, JOIN_SERVER_NOT_READY];

/// These say only that the node is not up.
const LAST_RESORTS: [Fault; 3] = [SERVICE_CRASH_LOOP, SERVICE_TIMEOUT, SERVICE_STOPPED];

/// With one of these, a join address that does not answer is only a symptom.
const BREAK_THE_JOIN: [Fault; 5] =
    [CONFIG_SERVER_URL, CONFIG_SERVER_IS_SELF, HOST_PROXY, HOST_NODE_IP_NOT_LOCAL, HOST_NO_DEFAULT_ROUTE];

#[derive(Default)]
pub struct Observed {
    /// From the logs, ranked.
    pub logged: Vec<Finding>,
    /// From the unit's state, the certificates and the preflight checks.
    pub probed: Vec<Finding>,
    pub last_errors: Vec<String>,
    pub service: Option<UnitStatus>,
    /// The logs show the present start come up.
    pub came_up: bool,
}

impl Observed {
    pub fn in_logs(analysis: &Analysis) -> Self {
        let (logged, last_errors) = (analysis.findings(), analysis.last_errors());
        Self { logged, last_errors, came_up: analysis.is_up(), ..Self::default() }
    }
}

/// From the likeliest cause to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// systemd does not run RKE2 at all, so the logs are from another time.
    Unit,
    /// The logs show it, and it is still so.
    Confirmed,
    Logged,
    Probed,
    Symptom,
    LastResort,
}

pub fn findings(observed: &Observed, ignore: &[String]) -> Vec<Finding> {
    let mut ranked = merge(observed);
    let is_error_among = |faults: &[Fault]| ranked.iter().any(|(_, it)| it.is_error() && is_one_of(it, faults));
    let join_is_broken = is_error_among(&BREAK_THE_JOIN);
    for (rank, finding) in &mut ranked {
        if is_one_of(finding, &LAST_RESORTS) {
            *rank = Rank::LastResort;
        } else if is_one_of(finding, &SYMPTOMS) || (join_is_broken && finding.id == JOIN_UNREACHABLE.id) {
            *rank = Rank::Symptom;
        } else if is_one_of(finding, &[SERVICE_NOT_INSTALLED, SERVICE_CONFLICT]) && observed.service.is_some() {
            *rank = Rank::Unit;
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);

    let is_explained = observed.logged.iter().any(|it| it.is_error() && !is_one_of(it, &LAST_RESORTS));
    let mut findings: Vec<_> = ranked.into_iter().map(|(_, finding)| finding).collect();
    // A tree whose logs show RKE2 run, but that has no unit, is a partial copy.
    let is_moot = |it: &Finding| {
        is_one_of(it, &LAST_RESORTS) || (it.id == SERVICE_NOT_INSTALLED.id && observed.service.is_none())
    };
    for finding in findings.iter_mut().filter(|it| is_explained && is_moot(it) && !observed.logged.contains(it)) {
        finding.severity = Severity::Info;
    }
    if !findings.iter().any(Finding::is_error) {
        findings.push(no_cause(observed));
    }
    finding::review(findings, ignore)
}

/// A fault that both a log and a probe show becomes one finding. The probe's words are the more exact.
fn merge(observed: &Observed) -> Vec<(Rank, Finding)> {
    let mut merged: Vec<(Rank, Finding)> = Vec::new();
    let mut probed: Vec<&Finding> = observed.probed.iter().collect();
    for logged in &observed.logged {
        let twin = probed.iter().enumerate().filter(|(_, it)| it.id == logged.id).min_by_key(|(_, it)| it.severity);
        let Some(twin) = twin.map(|(index, _)| index).map(|index| probed.remove(index)) else {
            merged.push((Rank::Logged, logged.clone()));
            continue;
        };
        let (lead, other) = if twin.severity <= logged.severity { (twin, logged) } else { (logged, twin) };
        let mut finding = lead.clone().evidence_lines(other.evidence.iter().filter(|it| !lead.evidence.contains(it)));
        let is_starting = observed.service.as_ref().is_some_and(|unit| unit.sub_state == "start" && unit.restarts == 0);
        if is_starting && logged.id == JOIN_UNREACHABLE.id && logged.severity == Severity::Info {
            // A young agent's server may still be coming up.
            finding.severity = finding.severity.max(Severity::Warning);
        }
        merged.push((Rank::Confirmed, finding));
    }
    for finding in probed {
        // Preflight sees expired certificates too, and is milder about those that a start renews.
        let is_repeat = |known: &Finding| {
            known.id == finding.id
                && known.summary == finding.summary
                && finding.evidence.iter().all(|line| known.evidence.contains(line))
        };
        if !merged.iter().any(|(_, known)| is_repeat(known)) {
            merged.push((Rank::Probed, finding.clone()));
        }
    }
    merged
}

fn no_cause(observed: &Observed) -> Finding {
    let is_up = observed.service.as_ref().map_or(observed.came_up, UnitStatus::is_active);
    let summary = if is_up { "RKE2 is up, and no known fault was found" } else { "no known cause was found" };
    CHECK_NO_CAUSE.info(summary).evidence_lines(&observed.last_errors)
}

/// What is wrong with the unit, by systemd's word alone.
pub fn judge_unit(unit: &UnitStatus, other: &UnitStatus, last_errors: &[String]) -> Option<Finding> {
    // The counter stays up after a loop has ended, so a process that runs again gets the benefit of the doubt.
    let is_looping = unit.sub_state.starts_with("auto-restart") && unit.restarts > 0;
    let finding = if !unit.is_loaded() && !unit.is_running() {
        return Some(service::not_installed(unit));
    } else if other.is_running() && !unit.is_active() {
        return Some(service::conflict(&unit.name, other));
    } else if is_looping {
        SERVICE_CRASH_LOOP.error(format!("{} keeps exiting", unit.name))
    } else if unit.is_stopped() {
        // An inactive unit may simply not have been started yet.
        let severity = if unit.active_state == "failed" { Severity::Error } else { Severity::Info };
        SERVICE_STOPPED.finding(severity, format!("{} is down, and no start is queued", unit.name))
    } else {
        return None;
    };
    Some(finding.evidence(unit.describe()).evidence_lines(last_errors))
}

fn is_one_of(finding: &Finding, faults: &[Fault]) -> bool {
    faults.iter().any(|fault| fault.id == finding.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(states: &str, restarts: u32) -> UnitStatus {
        let [load_state, active_state, sub_state] = [0, 1, 2].map(|index| states.split(' ').nth(index).unwrap().into());
        UnitStatus { load_state, active_state, sub_state, restarts, ..UnitStatus::default() }
    }

    fn ranked(logged: Vec<Finding>, probed: Vec<Finding>) -> Vec<String> {
        let observed =
            Observed { logged, probed, service: Some(unit("loaded activating start", 0)), ..Observed::default() };
        findings(&observed, &[]).iter().map(|it| format!("{} {}", it.severity, it.id)).collect()
    }

    #[test]
    fn judges_a_unit() {
        let (idle, running) = (unit("loaded inactive dead", 0), unit("loaded active running", 9));
        for (unit, other, expected) in [
            (unit("not-found inactive dead", 0), &idle, Some("service.not_installed")),
            (idle.clone(), &running, Some("service.conflict")),
            (unit("loaded activating auto-restart", 2), &idle, Some("service.crash_loop")),
            (unit("loaded failed failed", 0), &idle, Some("service.stopped")),
            (unit("loaded activating auto-restart", 0), &idle, None),
            (idle.clone(), &idle, None),
            (running.clone(), &idle, None),
        ] {
            assert_eq!(judge_unit(&unit, other, &[]).filter(Finding::is_error).map(|it| it.id), expected, "{unit:?}");
        }
    }

    #[test]
    fn one_fault_is_one_finding_with_all_its_evidence() {
        let logged = vec![HOST_PORT_IN_USE.error("a port").evidence("log line")];
        let probed = vec![HOST_CIS.error(""), HOST_PORT_IN_USE.error("nginx has 9345").evidence("pid 7")];
        let found = findings(&Observed { logged, probed, ..Observed::default() }, &[]);
        assert_eq!(
            found,
            [HOST_PORT_IN_USE.error("nginx has 9345").evidence_lines(["pid 7", "log line"]), HOST_CIS.error("")]
        );
    }

    #[test]
    fn a_cause_outranks_its_symptoms() {
        let logged = vec![JOIN_UNREACHABLE.error(""), KUBELET_EXITED.error("")];
        assert_eq!(
            ranked(logged, vec![SERVICE_CRASH_LOOP.error(""), CONFIG_SERVER_IS_SELF.error("")]),
            [
                "error config.server_is_self",
                "error join.unreachable",
                "error kubelet.exited",
                "info service.crash_loop"
            ]
        );
    }

    #[test]
    fn a_young_agent_may_wait_for_its_server() {
        let found = ranked(vec![JOIN_UNREACHABLE.info("")], vec![JOIN_UNREACHABLE.error("")]);
        assert_eq!(found, ["warning join.unreachable", "info check.no_cause"]);
    }
}
