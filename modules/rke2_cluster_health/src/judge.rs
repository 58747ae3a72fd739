//! From what was seen to the results, and to whether they meet the requirement.

use finding::{Finding, Severity};
use rke2::certificate::{self, Certificate};
use rke2::etcd::{Cluster, Member, Sight};
use rke2::{faults, kube};

use crate::options::{self, Options, Require, Results};

pub struct Observed {
    pub etcd: Sight,
    pub nodes: Result<Vec<kube::Node>, Finding>,
    pub certificates: Result<Vec<Certificate>, Finding>,
    /// Seconds since 1970.
    pub now: i64,
}

pub fn judge(seen: &Observed, options: &Options) -> (Results, bool) {
    let mut findings = finding::review(all_findings(seen), &options.ignore);
    let healthy = is_healthy(&findings);
    let is_met = match options.require {
        Require::Nothing => true,
        Require::Healthy => healthy == Some(true),
        Require::Spare => {
            let gate = finding::review(seen.etcd.judge_restart(), &options.ignore);
            let is_open = !gate.iter().any(Finding::is_error);
            findings.retain(|finding| gate.iter().all(|it| it.id != finding.id));
            findings = finding::review([gate, findings].concat(), &[]);
            is_open
        }
    };
    let certificates = seen.certificates.as_ref().ok().map(|all| lifetimes(all, seen.now));
    let results = Results {
        healthy,
        etcd: if let Sight::Seen(cluster) = &seen.etcd { Some(etcd(cluster)) } else { None },
        nodes: seen.nodes.as_ref().ok().map(|nodes| nodes.iter().map(node).collect()),
        certificate_days: certificates.iter().flatten().map(|it| it.days_left).min(),
        certificates,
        findings,
    };
    (results, is_met)
}

fn all_findings(seen: &Observed) -> Vec<Finding> {
    // Expired certificates would be the cause of all the rest.
    let mut findings = match &seen.certificates {
        Ok(certificates) => certificate::findings(certificates, seen.now),
        Err(unknown) => vec![unknown.clone()],
    };
    findings.extend(seen.etcd.findings());
    findings.extend(seen.nodes.as_ref().map_or_else(|why| Some(why.clone()), |nodes| not_ready(nodes)));
    findings
}

fn is_healthy(findings: &[Finding]) -> Option<bool> {
    let is_only_a_reminder = |it: &Finding| it.id == faults::CERT_EXPIRED.id && !it.is_error();
    match findings.iter().filter(|it| !is_only_a_reminder(it)).map(|it| it.severity).min() {
        None => Some(true),
        Some(Severity::Info) => None,
        Some(_) => Some(false),
    }
}

fn not_ready(nodes: &[kube::Node]) -> Option<Finding> {
    let line = |node: &kube::Node| {
        let why = node.ready_condition().map_or("its kubelet has not reported", |it| &it.message);
        format!("{}: {why}", node.metadata.name)
    };
    let lines: Vec<_> = nodes.iter().filter(|node| !node.is_ready()).map(line).collect();
    let finding = faults::NODE_NOT_READY.warning(format!("{} of {} nodes are not ready", lines.len(), nodes.len()));
    (!lines.is_empty()).then(|| finding.evidence_lines(lines.into_iter().take(20)))
}

fn etcd(cluster: &Cluster) -> options::Etcd {
    let member = |member: &Member| options::Member {
        name: Some(member.name.clone()).filter(|name| !name.is_empty()),
        node_name: member.node_name().map(str::to_owned),
        id: member.hex_id(),
        peer_url: member.peer_url.clone(),
        learner: member.is_learner,
        healthy: member.health.is_healthy(),
    };
    options::Etcd {
        members: cluster.members.iter().map(member).collect(),
        leader: cluster.member(cluster.leader).map(|leader| leader.name.clone()),
        alarms: cluster.alarms.clone(),
        voters: cluster.voters().count(),
        healthy_voters: cluster.healthy_voters().count(),
        has_quorum: cluster.has_quorum(),
        survives_loss: cluster.survives_loss(),
    }
}

fn node(node: &kube::Node) -> options::Node {
    options::Node {
        name: node.metadata.name.clone(),
        roles: node.roles().map(str::to_owned).collect(),
        version: Some(node.status.node_info.kubelet_version.clone()).filter(|version| !version.is_empty()),
        ready: node.is_ready(),
        schedulable: !node.spec.unschedulable,
    }
}

fn lifetimes(certificates: &[Certificate], now: i64) -> Vec<options::Certificate> {
    let lifetime = |it: &Certificate| options::Certificate { path: it.path.clone(), days_left: it.days_left(now) };
    let mut lifetimes: Vec<_> = certificates.iter().map(lifetime).collect();
    lifetimes.sort_by_key(|it| it.days_left);
    lifetimes
}

#[cfg(test)]
mod tests {
    use rke2::etcd::Health;
    use serde_json::json;

    use super::*;

    fn seen(ready: &str, days: i64) -> Observed {
        let node = json!({"status": {"conditions": [{"type": "Ready", "status": ready}]}});
        let not_after = days * 86_400;
        let certificate = Certificate { path: "a".into(), subject: "a".into(), is_ca: false, not_before: 0, not_after };
        let nodes = Ok(vec![serde_json::from_value(node).unwrap()]);
        Observed { etcd: Sight::NoMember, nodes, certificates: Ok(vec![certificate]), now: 0 }
    }

    /// `healthy`, and whether each of the three requirements is met.
    fn verdicts(seen: &Observed) -> (Option<bool>, [bool; 3]) {
        let judged = [Require::Nothing, Require::Healthy, Require::Spare]
            .map(|require| judge(seen, &Options { require, timeout: 0, ignore: Vec::new() }));
        (judged[0].0.healthy, judged.map(|(_, is_met)| is_met))
    }

    #[test]
    fn a_certificate_is_unhealthy_only_once_expired_and_never_holds_up_the_restart_that_renews_it() {
        assert_eq!(verdicts(&seen("True", 30)), (Some(true), [true, true, true]));
        assert_eq!(verdicts(&seen("True", -1)), (Some(false), [true, false, true]));
    }

    #[test]
    fn a_node_that_is_not_ready_does_not_close_the_gate() {
        assert_eq!(verdicts(&seen("Unknown", 300)), (Some(false), [true, false, true]));
    }

    #[test]
    fn what_is_unknown_is_no_pass() {
        let unread = Observed { nodes: Err(faults::CHECK_UNKNOWN.info("no key")), ..seen("True", 300) };
        assert_eq!(verdicts(&unread), (None, [true, false, true]));
        let blind = Observed { etcd: Sight::Blind { own: Health::Unknown("no key".into()) }, ..seen("True", 300) };
        assert_eq!(verdicts(&blind), (Some(false), [true, false, false]));
    }
}
