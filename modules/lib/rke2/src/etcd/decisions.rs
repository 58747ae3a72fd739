//! Whether a server may restart, and whether a member may go.

use finding::{Finding, Severity};

use super::{Cluster, Health, Member, Sight, quorum};
use crate::faults;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Waiting may lift it.
    ForNow(Finding),
    Final(Finding),
}

impl Sight {
    /// What is wrong with etcd, the worst first.
    pub fn findings(&self) -> Vec<Finding> {
        match self {
            Self::NoMember => Vec::new(),
            Self::Blind { own } => vec![blind(own)],
            Self::Seen(cluster) => cluster.findings(),
        }
    }

    /// The findings about a restart of this server. An error among them forbids it.
    pub fn judge_restart(&self) -> Vec<Finding> {
        match self {
            Self::NoMember => Vec::new(),
            Self::Blind { own: Health::Down(why) } => vec![nothing_to_lose(why)],
            Self::Blind { own } => vec![blind(own)],
            Self::Seen(cluster) => cluster.judge_restart(),
        }
    }
}

impl Cluster {
    fn findings(&self) -> Vec<Finding> {
        let mut findings = self.alarm_findings();
        if self.has_quorum() == Some(false) {
            findings.insert(0, self.explain(faults::ETCD_NO_QUORUM.error("etcd has no quorum")));
        }
        if let Some(names) = self.names(|it| it.health.is_healthy() == Some(false)) {
            findings.push(self.explain(faults::ETCD_MEMBER_DOWN.warning(format!("etcd is not healthy on {names}"))));
        }
        if self.own.is_none() {
            let finding = faults::ETCD_MEMBER_DOWN.warning("this server has etcd data, but is no member");
            findings.push(finding.remedy("It was removed. Uninstall it, or restart it to have it join afresh."));
        }
        findings.extend(self.learner_finding(Severity::Warning));
        if let Some(names) = self.names(|it| it.health.is_healthy().is_none()) {
            findings.push(self.explain(faults::CHECK_UNKNOWN.info(format!("etcd's health is unknown on {names}"))));
        }
        findings
    }

    fn judge_restart(&self) -> Vec<Finding> {
        let own = self.member(self.own);
        // A restart is how a member that is down comes back, so nothing may stand in its way.
        if let Some(Health::Down(why)) = own.map(|own| &own.health) {
            return vec![nothing_to_lose(why)];
        }
        let mut findings = Vec::new();
        if self.survives_loss() != Some(true) {
            findings.push(match self.names(|it| !it.is_learner && !it.is_healthy()) {
                None => faults::CLUSTER_DOWNTIME.warning("etcd has no quorum while this server restarts"),
                Some(names) => self.explain(
                    faults::ETCD_NO_SPARE
                        .error(format!("etcd cannot spare this server, as it is not known to be healthy on {names}")),
                ),
            });
        }
        findings.extend(self.learner_finding(Severity::Error));
        findings.extend(self.alarm_findings());
        findings
    }

    /// With `only_if_down`, a member that still answers stays.
    pub fn judge_removal(&self, target: &Member, only_if_down: bool) -> Result<(), Refusal> {
        let name = target.label();
        let refuse = |why: &str| faults::ETCD_UNSAFE_REMOVAL.error(format!("{name} cannot be removed: {why}"));
        let staying: Vec<_> = self.voters().filter(|it| it.id != target.id).collect();
        if staying.is_empty() {
            return Err(Refusal::Final(refuse("it is the last voter").remedy("To end the cluster, uninstall it.")));
        }
        if self.own == Some(target.id) {
            return Err(Refusal::Final(refuse("it is this server's member").remedy("Run this on another server.")));
        }
        if only_if_down && matches!(target.health, Health::Healthy | Health::Unwell(_)) {
            let finding = faults::CLUSTER_DUPLICATE_NODE.error(format!("a live etcd member has the name {name}"));
            return Err(Refusal::Final(finding.evidence(format!("{} answers at {}", target.name, target.client_url))));
        }
        let healthy = staying.iter().filter(|it| it.is_healthy()).count();
        let why = if let Some(names) = self.names(|it| it.health.is_healthy().is_none()) {
            format!("etcd's health is unknown on {names}")
        } else if self.has_quorum_without(None) != Some(true) {
            "too few voters are healthy to agree on it".to_owned()
        } else if healthy < quorum(staying.len()) {
            format!("only {healthy} of the {} other voters are healthy", staying.len())
        } else {
            return Ok(());
        };
        Err(Refusal::ForNow(self.explain(refuse(&why))))
    }

    fn alarm_findings(&self) -> Vec<Finding> {
        let finding = |alarm: &String| match alarm.as_str() {
            "NOSPACE" => faults::ETCD_NO_SPACE.error("etcd has raised the alarm NOSPACE").remedy(format!(
                "{} Add {} to `ignore` for those restarts.",
                faults::ETCD_NO_SPACE.remedy,
                faults::ETCD_NO_SPACE.id
            )),
            _ => faults::ETCD_ALARM.error(format!("etcd has raised the alarm {alarm}")),
        };
        self.alarms.iter().flatten().map(finding).collect()
    }

    /// This server's own learner is left out of a judgement on its restart, which may be what it needs.
    fn learner_finding(&self, severity: Severity) -> Option<Finding> {
        let names = self.names(|it| it.is_learner && (severity != Severity::Error || Some(it.id) != self.own))?;
        Some(faults::ETCD_LEARNER.finding(severity, format!("{names} has not finished joining etcd")))
    }

    fn names(&self, test: impl Fn(&Member) -> bool) -> Option<String> {
        let names: Vec<_> = self.members.iter().filter(|it| test(it)).map(Member::label).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    fn explain(&self, finding: Finding) -> Finding {
        let (healthy, voters) = (self.healthy_voters().count(), self.voters().count());
        finding
            .evidence_lines(self.members.iter().filter(|it| !it.is_healthy()).map(Member::describe))
            .evidence(format!("{healthy} of {voters} voters are healthy; a quorum is {}", quorum(voters)))
    }
}

fn blind(own: &Health) -> Finding {
    faults::ETCD_NOT_READY.error("etcd's members cannot be listed").evidence_lines(own.problem())
}

fn nothing_to_lose(why: &str) -> Finding {
    let finding = faults::ETCD_MEMBER_DOWN.warning("this server's etcd is down already, so a restart costs no vote");
    finding.evidence(why)
}
