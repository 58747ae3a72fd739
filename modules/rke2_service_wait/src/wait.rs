//! The loop: look at the unit and the goal often, and at the logs now and then.

use std::time::{Duration, Instant};

use finding::Finding;
use host::deadline::Deadline;
use host::logs::Watch;
use host::node::Node;
use host::systemd::Systemd;
use rke2::faults;
use rke2::service::UnitStatus;

use crate::judge::{self, Deaths};
use crate::options::{Options, Results};
use crate::probe::Probe;

const POLL: Duration = Duration::from_millis(150);
const LOG_POLL: Duration = Duration::from_secs(1);
/// The time for one request: enough for a busy API, and no less at the deadline than a healthy one needs.
const PROBE_LIMITS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(5));

/// The results have findings exactly if the wait failed.
pub fn until_ready(node: &Node, options: &Options) -> host::Result<Results> {
    let began = Instant::now();
    let mut waiter = Waiter {
        node,
        options,
        systemd: Systemd::connect()?,
        probe: Probe::new(node, options),
        logs: Watch::new(&node.root, node.distribution, node.role, &node.settings),
        next_log_poll: Deadline::after(LOG_POLL),
        deaths: Deaths::default(),
        deadline: Deadline::after(Duration::from_secs(options.timeout.into())),
    };
    loop {
        let unit = waiter.status()?;
        if let Some(findings) = waiter.outcome(&unit) {
            let elapsed = (began.elapsed().as_secs_f64() * 100.0).round() / 100.0;
            return Ok(Results { elapsed, service: Some(unit), findings });
        }
        waiter.deadline.pause(POLL);
    }
}

struct Waiter<'a> {
    node: &'a Node,
    options: &'a Options,
    systemd: Systemd,
    probe: Probe<'a>,
    logs: Watch,
    next_log_poll: Deadline,
    deaths: Deaths,
    deadline: Deadline,
}

impl Waiter<'_> {
    /// A package upgrade can restart systemd or the bus in the middle of a long wait.
    fn status(&mut self) -> host::Result<UnitStatus> {
        let unit = self.node.unit_name();
        self.systemd.status(&unit).or_else(|_| {
            self.deadline.pause(Duration::from_secs(1));
            self.systemd = Systemd::connect()?;
            self.systemd.status(&unit)
        })
    }

    /// `None` while there is reason to go on; no findings when the goal is reached.
    fn outcome(&mut self, unit: &UnitStatus) -> Option<Vec<Finding>> {
        if !unit.is_running() {
            let other = self.systemd.status(&self.node.distribution.unit(self.node.role.other())).unwrap_or_default();
            match judge::dead_end(unit, &other) {
                Some(finding) if unit.active_state == "failed" && unit.is_loaded() => {
                    return Some(self.explain(finding));
                }
                Some(finding) => return Some(vec![finding]),
                None => {}
            }
        }
        let limit = self.deadline.remaining().clamp(PROBE_LIMITS.0, PROBE_LIMITS.1);
        let Some(obstacle) = self.probe.obstacle(unit, limit) else { return Some(Vec::new()) };

        let is_crash_loop = self.deaths.are_a_loop(unit);
        if self.deadline.has_passed() {
            let summary = format!("waited {} s for {}", self.options.timeout, self.probe.goal());
            return Some(self.explain(faults::SERVICE_TIMEOUT.error(summary).evidence(obstacle)));
        }
        // Until a queued restart has begun, the logs are those of the process that it replaces.
        let is_queued = unit.job_pending && unit.active_state != "activating";
        if is_queued || !self.next_log_poll.has_passed() {
            return None;
        }
        self.logs.poll();
        self.next_log_poll = Deadline::after(LOG_POLL);
        let analysis = self.logs.analysis();
        let incurable = finding::review(analysis.incurable(), &self.options.ignore);
        if !incurable.is_empty() {
            return Some(incurable);
        }
        let crash_loop = faults::SERVICE_CRASH_LOOP.error(format!("{} keeps exiting", unit.name));
        let is_waived = finding::is_waived(crash_loop.id, &self.options.ignore);
        (is_crash_loop && !analysis.is_passing() && !is_waived)
            .then(|| self.explain(crash_loop.evidence(unit.describe())))
    }

    /// Puts the causes that the logs name before the symptom that ended the wait, or else gives it their last errors.
    fn explain(&mut self, symptom: Finding) -> Vec<Finding> {
        self.logs.poll();
        let analysis = self.logs.analysis();
        let mut findings = finding::review(analysis.findings_at_deadline(), &self.options.ignore);
        findings.retain(|finding| finding.id != symptom.id);
        let has_cause = findings.iter().any(Finding::is_error);
        findings.push(match has_cause {
            true => symptom.remedy("Fix the cause above."),
            false => symptom.evidence_lines(analysis.last_errors()),
        });
        findings.extend(self.logs.unknowns());
        finding::review(findings, &[])
    }
}
