//! Cordons that are known to be ours, so that an operator's own cordon outlives a run.

use finding::Finding;
use protocol::{Diff, Failure, Plan};
use rke2::{faults, kube};
use serde_json::{Value, json};

use crate::api::Api;
use crate::options::Results;

const MARK: &str = "drover.rke2/cordoned";
const MARK_FORMAT: &str = "v1";

pub fn plan<'a>(api: Api, name: String, cordoned: bool) -> Result<Plan<'a, Results>, Failure> {
    let Some(node) = api.node(&name)? else {
        return Ok(if cordoned { no_such_node(&name) } else { Plan::unchanged(Results::default()) });
    };
    let Some(diff) = diff(&node, cordoned) else { return Ok(Plan::unchanged(Results::default())) };
    Ok(Plan::change(Results::default(), vec![diff], move |_| Ok(apply(&api, &name, cordoned)?)))
}

pub fn no_such_node<'a>(name: &str) -> Plan<'a, Results> {
    let findings = vec![faults::NODE_MISSING.warning(format!("the cluster has no Node {name}"))];
    Plan::unchanged(Results { findings, ..Results::default() })
}

pub fn apply(api: &Api, name: &str, cordoned: bool) -> Result<(), Finding> {
    api.update_node(name, |node| patch(node, cordoned))
}

/// `None` if there is nothing to do.
pub fn diff(node: &kube::Node, cordoned: bool) -> Option<Diff> {
    let state = |cordoned: bool, marked: bool| format!("unschedulable: {cordoned}\nmarked as Drover's: {marked}\n");
    patch(node, cordoned).map(|_| Diff {
        subject: format!("Node {}", node.metadata.name),
        before: state(node.spec.unschedulable, is_marked(node)),
        after: state(cordoned, cordoned),
    })
}

/// The cordon and its mark change in one patch, so no interruption parts them.
fn patch(node: &kube::Node, cordoned: bool) -> Option<Value> {
    let is_due = if cordoned { !node.spec.unschedulable } else { is_marked(node) };
    let (mark, unschedulable) = (cordoned.then_some(MARK_FORMAT), cordoned.then_some(true));
    is_due.then(|| json!({"metadata": {"annotations": {MARK: mark}}, "spec": {"unschedulable": unschedulable}}))
}

fn is_marked(node: &kube::Node) -> bool {
    node.metadata.annotations.get(MARK).is_some_and(|format| format == MARK_FORMAT)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(unschedulable: bool, mark: Option<&str>) -> kube::Node {
        let mut node = kube::Node { spec: kube::NodeSpec { unschedulable }, ..kube::Node::default() };
        node.metadata.annotations.extend(mark.map(|mark| (MARK.into(), mark.into())));
        node
    }

    #[test]
    fn marks_its_own_cordon_and_never_adopts_another() {
        let expected = json!({"metadata": {"annotations": {MARK: "v1"}}, "spec": {"unschedulable": true}});
        assert_eq!(patch(&node(false, None), true), Some(expected));
        assert_eq!(patch(&node(true, None), true), None);
    }

    #[test]
    fn lifts_only_its_own_cordon_and_clears_a_mark_that_was_left_behind() {
        let lift = Some(json!({"metadata": {"annotations": {MARK: null}}, "spec": {"unschedulable": null}}));
        assert_eq!(patch(&node(true, Some("v1")), false), lift);
        assert_eq!(patch(&node(false, Some("v1")), false), lift);
        assert_eq!(patch(&node(true, None), false), None);
        assert_eq!(patch(&node(true, Some("v2")), false), None);
    }
}
