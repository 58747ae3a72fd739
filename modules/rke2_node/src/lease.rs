//! Whether a kubelet still renews a node's Lease.

use std::time::Instant;

use finding::Finding;
use host::deadline;
use rke2::faults;
use serde_json::Value;

use crate::api::Api;

/// The kubelet's default, in seconds. It renews four times in each.
const DEFAULT_DURATION: u64 = 40;

/// Times are in seconds.
struct Silence {
    duration: u64,
    /// By this server's clock against the node's, which may differ by any amount.
    age: u64,
    /// How long this run has seen no renewal.
    watched: u64,
    /// The cluster has watched for itself, and has set the Node's readiness to Unknown.
    is_given_up: bool,
}

impl Silence {
    /// Age alone proves nothing, as a live node's clock may be behind.
    fn has_lapsed(&self) -> bool {
        let two_renewals = self.duration.div_ceil(2);
        self.watched >= self.duration
            || self.watched >= two_renewals && self.age >= self.duration
            || self.is_given_up && self.age >= two_renewals
    }
}

pub fn await_lapse(api: &Api, name: &str) -> Result<(), Finding> {
    let path = format!("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{name}");
    let (mut last, mut since, mut was_renewed) = (None, Instant::now(), false);
    loop {
        let Some(lease) = api.get::<Value>(&path)? else { return Ok(()) };
        let renewed = lease["spec"]["renewTime"].as_str().unwrap_or_default().to_owned();
        if last.as_ref() != Some(&renewed) {
            (since, was_renewed) = (Instant::now(), last.is_some());
        }
        let now = deadline::now().as_secs();
        let node = api.node(name)?;
        let silence = Silence {
            duration: lease["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(DEFAULT_DURATION),
            age: renewed.parse().map_or(0, |at: jiff::Timestamp| now.saturating_sub_signed(at.as_second())),
            watched: since.elapsed().as_secs(),
            is_given_up: node.as_ref().and_then(|node| node.ready_condition()).is_some_and(|it| it.status == "Unknown"),
        };
        if silence.has_lapsed() {
            return Ok(());
        }
        if !api.pause() {
            let finding = match was_renewed {
                true => faults::CLUSTER_DUPLICATE_NODE.error(format!("a live host has the name {name}")),
                false => faults::NODE_NOT_REMOVED
                    .error(format!("the Lease of {name} has not lapsed yet"))
                    .remedy(format!("Run again, with a timeout above {} s.", silence.duration)),
            };
            return Err(finding.evidence(format!("its kubelet last renewed its Lease at {renewed}")));
        }
        last = Some(renewed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has_lapsed(age: u64, watched: u64, is_given_up: bool) -> bool {
        Silence { duration: 40, age, watched, is_given_up }.has_lapsed()
    }

    #[test]
    fn a_wrong_clock_neither_condemns_a_live_node_nor_keeps_a_dead_one() {
        assert!(!has_lapsed(3600, 10, false));
        assert!(has_lapsed(3600, 20, false));
        assert!(!has_lapsed(0, 39, false));
        assert!(has_lapsed(0, 40, false));
    }

    #[test]
    fn a_node_that_the_cluster_gave_up_on_needs_no_watching_unless_it_is_back() {
        assert!(has_lapsed(60, 0, true));
        assert!(!has_lapsed(2, 0, true));
    }
}
