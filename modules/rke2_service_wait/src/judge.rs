//! What an observation means for the wait.

use finding::Finding;
use rke2::kube;
use rke2::service::{self, UnitStatus};
use rke2::{Version, faults};

/// One death can be bad luck, such as a lost leader election. Three in a row are a pattern.
const DEATHS_IN_A_LOOP: u32 = 3;

/// Why there is nothing to wait for, if so.
pub fn dead_end(unit: &UnitStatus, other: &UnitStatus) -> Option<Finding> {
    if !unit.is_loaded() && !unit.is_running() {
        Some(service::not_installed(unit))
    } else if !unit.is_stopped() {
        None
    } else if other.is_running() {
        Some(service::conflict(&unit.name, other))
    } else {
        let finding = faults::SERVICE_STOPPED.error(format!("{} is down, and no start is queued", unit.name));
        Some(finding.evidence(format!("{}; its last result is {}", unit.describe(), unit.result)))
    }
}

/// Counts the deaths that the wait has seen. Those before it are no evidence: their cause may have been fixed.
#[derive(Default)]
pub struct Deaths {
    restarts_before: Option<u32>,
}

impl Deaths {
    pub fn are_a_loop(&mut self, unit: &UnitStatus) -> bool {
        // A requested restart sets systemd's counter back.
        let before = *self.restarts_before.insert(self.restarts_before.unwrap_or(u32::MAX).min(unit.restarts));
        let is_dead_now = unit.sub_state.starts_with("auto-restart");
        unit.restarts - before + u32::from(is_dead_now) >= DEATHS_IN_A_LOOP
    }
}

/// While a restart is queued, the unit is still active from before it.
pub fn unit_obstacle(unit: &UnitStatus) -> Option<String> {
    (!unit.is_active() || unit.job_pending).then(|| unit.describe())
}

pub struct Expectation<'a> {
    /// When the unit's process started, in seconds since 1970.
    pub started_at: i64,
    pub version: Option<&'a Version>,
    pub require_cni: bool,
}

pub fn node_obstacle(node: &kube::Node, expected: &Expectation) -> Option<String> {
    let name = &node.metadata.name;
    // A Node stays Ready through a restart, but each new kubelet reports once as it starts.
    let fresh = node.ready_condition().filter(|ready| ready.heartbeat().is_some_and(|at| at >= expected.started_at));
    let Some(ready) = fresh else { return Some(format!("the kubelet of {name} has not reported since the start")) };

    let reported = &node.status.node_info.kubelet_version;
    // The kubelet's own suffix need not be the release's.
    let kubernetes = |version: &Version| format!("v{}.{}.{}", version.major, version.minor, version.patch);
    if let Some(wanted) = expected.version.filter(|it| reported.split(['+', '-']).next() != Some(&kubernetes(it))) {
        return Some(format!("the kubelet of {name} reports {reported}, not {wanted}"));
    }
    match (ready.is_true(), ready.lacks_only_a_cni()) {
        (true, _) => None,
        (_, true) if !expected.require_cni => None,
        (_, true) => Some(format!("{name} has no CNI; if you install one later, set require_cni to false")),
        _ => Some(format!("{name} is not Ready: {}", ready.message)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NO_CNI: &str = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady";

    fn unit(active_state: &str, sub_state: &str, restarts: u32) -> UnitStatus {
        let (active_state, sub_state) = (active_state.into(), sub_state.into());
        UnitStatus { load_state: "loaded".into(), active_state, sub_state, restarts, ..UnitStatus::default() }
    }

    fn obstacle(status: &str, message: &str, second: u8, version: &str, require_cni: bool) -> Option<String> {
        let time = format!("1970-01-01T00:00:{second}Z");
        let ready = json!({"type": "Ready", "status": status, "message": message, "lastHeartbeatTime": time});
        let status = json!({"conditions": [ready], "nodeInfo": {"kubeletVersion": version}});
        let node = serde_json::from_value(json!({"metadata": {"name": "n"}, "status": status})).unwrap();
        node_obstacle(
            &node,
            &Expectation { started_at: 20, version: "v1.33.4+rke2r2".parse().ok().as_ref(), require_cni },
        )
    }

    #[test]
    fn names_a_dead_end() {
        let (down, up) = (unit("inactive", "dead", 0), unit("active", "running", 0));
        let id = |unit: &UnitStatus, other| dead_end(unit, other).map(|finding| finding.id);
        assert_eq!(
            id(&UnitStatus { load_state: "not-found".into(), ..down.clone() }, &down),
            Some("service.not_installed")
        );
        assert_eq!(id(&down, &up), Some("service.conflict"));
        assert_eq!(id(&down, &down), Some("service.stopped"));
        assert_eq!(id(&UnitStatus { job_pending: true, ..down.clone() }, &down), None);
    }

    #[test]
    fn a_loop_is_three_deaths_during_the_wait() {
        let mut deaths = Deaths::default();
        let seen = [("start", 40), ("auto-restart", 40), ("auto-restart", 0), ("auto-restart", 1), ("start", 2)];
        assert!(!seen.iter().any(|(state, restarts)| deaths.are_a_loop(&unit("activating", state, *restarts))));
        assert!(deaths.are_a_loop(&unit("activating", "auto-restart", 2)));
    }

    #[test]
    fn the_state_from_before_a_restart_does_not_count() {
        assert!(unit_obstacle(&UnitStatus { job_pending: true, ..unit("active", "running", 0) }).is_some());
        assert!(obstacle("True", "", 19, "v1.33.4+rke2r1", true).unwrap().contains("since the start"));
        assert!(obstacle("True", "", 20, "v1.33.40+rke2r1", true).unwrap().contains("not v1.33.4+rke2r2"));
        assert_eq!(obstacle("True", "", 20, "v1.33.4+rke2r1", true), None);
    }

    #[test]
    fn a_missing_cni_is_excused_only_on_request_and_only_alone() {
        assert_eq!(obstacle("False", NO_CNI, 20, "v1.33.4", false), None);
        assert!(obstacle("False", NO_CNI, 20, "v1.33.4", true).unwrap().contains("require_cni"));
        assert!(obstacle("False", &format!("[PLEG is not healthy, {NO_CNI}]"), 20, "v1.33.4", false).is_some());
    }
}
