//! Which pods a drain evicts, and what the API's answer to an eviction means.

use finding::Finding;
use rke2::faults;
use rke2::kube::Metadata;
use serde::Deserialize;
use serde_json::Value;

use crate::options::Options;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Spec {
    volumes: Vec<Volume>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    empty_dir: Option<Value>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: String,
}

impl Pod {
    pub fn label(&self) -> String {
        format!("{}/{}", self.metadata.namespace, self.metadata.name)
    }

    pub fn is_ending(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    fn controller(&self) -> Option<&str> {
        self.metadata.owner_references.iter().find(|owner| owner.controller).map(|owner| owner.kind.as_str())
    }

    /// It would come straight back, or has nothing left to move.
    fn stays(&self) -> bool {
        self.controller() == Some("DaemonSet")
            || self.metadata.annotations.contains_key("kubernetes.io/config.mirror")
            || matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }
}

/// The pods that must leave, and the findings about those that the options do not let go.
pub fn select(mut pods: Vec<Pod>, options: &Options) -> (Vec<Pod>, Vec<Finding>) {
    let is_unmanaged = |pod: &Pod| !options.force && pod.controller().is_none();
    let has_data =
        |pod: &Pod| !options.delete_emptydir_data && pod.spec.volumes.iter().any(|it| it.empty_dir.is_some());
    pods.retain(|pod| !pod.stays());
    let finding = |finding: Finding, test: &dyn Fn(&Pod) -> bool| {
        let labels: Vec<_> = pods.iter().filter(|pod| !pod.is_ending() && test(pod)).map(Pod::label).collect();
        (!labels.is_empty()).then(|| finding.evidence_lines(labels))
    };
    let findings = [
        finding(faults::DRAIN_UNMANAGED_POD.error("pods with no controller would be lost"), &is_unmanaged),
        finding(faults::DRAIN_LOCAL_DATA.error("pods would lose the data in an emptyDir"), &has_data),
    ];
    pods.retain(|pod| pod.is_ending() || !is_unmanaged(pod) && !has_data(pod));
    (pods, finding::review(findings.into_iter().flatten().collect(), &options.ignore))
}

#[derive(Debug, PartialEq, Eq)]
pub enum Eviction {
    Accepted,
    /// The pod has gone by itself, or its name is a new pod's.
    Moot,
    Held(String),
}

impl Eviction {
    /// Only the causes in a refusal name the disruption budget.
    pub fn from_answer(status: u16, body: &Value) -> Self {
        let causes = body["details"]["causes"].as_array().into_iter().flatten();
        let causes: Vec<_> = causes.filter_map(|cause| cause["message"].as_str()).collect();
        let message = body["message"].as_str().unwrap_or_default();
        match status {
            200..300 => Self::Accepted,
            404 | 409 => Self::Moot,
            _ if causes.is_empty() => Self::Held(format!("HTTP {status} {message}")),
            _ => Self::Held(causes.join("; ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn pod(owner: &str, phase: &str, has_data: bool) -> Pod {
        let owners = [json!({"kind": owner, "controller": !owner.is_empty()})];
        let annotations = if owner == "Node" { json!({"kubernetes.io/config.mirror": "1"}) } else { json!({}) };
        let volume = if has_data { json!({"emptyDir": {}}) } else { json!({"hostPath": {}}) };
        let metadata = json!({"name": "a", "namespace": "n", "ownerReferences": owners, "annotations": annotations});
        let pod = json!({"metadata": metadata, "spec": {"volumes": [volume]}, "status": {"phase": phase}});
        serde_json::from_value(pod).unwrap()
    }

    fn options(force: bool, delete_emptydir_data: bool, ignore: &[&str]) -> Options {
        let options =
            json!({"state": "drained", "force": force, "delete_emptydir_data": delete_emptydir_data, "ignore": ignore});
        serde_json::from_value(options).unwrap()
    }

    #[test]
    fn a_waived_pod_stays_and_one_that_is_ending_is_awaited() {
        let mut bare = pod("", "Running", false);
        let (leaving, findings) = select(vec![bare.clone()], &options(false, true, &["drain.unmanaged_pod"]));
        assert_eq!((leaving.len(), findings.len()), (0, 0));
        bare.metadata.deletion_timestamp = Some("now".into());
        let (leaving, findings) = select(vec![bare], &options(false, true, &[]));
        assert_eq!((leaving.len(), findings.len()), (1, 0));
    }

    #[test]
    fn a_refusal_names_the_budget() {
        let cause = "The disruption budget web needs 2 healthy pods and has 2 currently";
        let body = json!({"message": "Cannot evict pod", "details": {"causes": [{"message": cause}]}});
        assert_eq!(Eviction::from_answer(429, &body), Eviction::Held(cause.into()));
        assert_eq!(Eviction::from_answer(500, &json!({"message": "two"})), Eviction::Held("HTTP 500 two".into()));
        assert_eq!(Eviction::from_answer(404, &Value::Null), Eviction::Moot);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_workload_is_evicted_or_named_and_nothing_is_lost_unasked(
            owner in "(ReplicaSet|Job|DaemonSet|Node)?",
            phase in "Pending|Running|Succeeded|Failed",
            has_data: bool,
            force: bool,
            may_delete: bool,
        ) {
            let (leaving, findings) = select(vec![pod(&owner, &phase, has_data)], &options(force, may_delete, &[]));
            let is_workload = !matches!(&*owner, "DaemonSet" | "Node") && matches!(&*phase, "Pending" | "Running");
            let would_lose = owner.is_empty() && !force || has_data && !may_delete;
            prop_assert_eq!(leaving.len() == 1, is_workload && !would_lose);
            prop_assert_eq!(findings.iter().any(|it| it.evidence == ["n/a"]), is_workload && would_lose);
        }
    }
}
