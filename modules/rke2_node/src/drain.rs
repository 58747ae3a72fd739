//! Cordons a node, evicts its pods, and waits until they are gone.

use std::collections::BTreeMap;

use finding::Finding;
use host::http;
use host::kube::escape;
use protocol::{Diff, Failure, Plan};
use rke2::faults;
use serde_json::json;

use crate::api::Api;
use crate::cordon;
use crate::options::{Options, Results};
use crate::pods::{self, Eviction, Pod};

pub fn plan<'a>(api: Api, name: String, options: Options, check_mode: bool) -> Result<Plan<'a, Results>, Failure> {
    let Some(node) = api.node(&name)? else { return Ok(cordon::no_such_node(&name)) };
    let (leaving, findings) = pods::select(api.pods(&name)?, &options);
    Failure::unless_errors(findings).map_err(|failure| failure.with_results(&Results::default()))?;

    let to_evict = || leaving.iter().filter(|pod| !pod.is_ending());
    let mut results = Results { evicted: to_evict().map(Pod::label).collect(), findings: Vec::new() };
    if check_mode {
        results.findings = finding::review(held_now(&api, to_evict()).into_iter().collect(), &options.ignore);
    }
    let mut diffs = Vec::from_iter(cordon::diff(&node, true));
    if !leaving.is_empty() {
        let before = leaving.iter().map(|pod| pod.label() + "\n").collect();
        diffs.push(Diff { subject: format!("pods on {name}"), before, after: String::new() });
    }
    if diffs.is_empty() {
        return Ok(Plan::unchanged(results));
    }
    Ok(Plan::change(results, diffs, move |results| {
        results.evicted.clear();
        cordon::apply(&api, &name, true)?;
        let findings = drain(&api, &name, &options, &mut results.evicted).unwrap_or_else(|why| vec![why]);
        let outcome = Failure::unless_errors(findings).map(drop);
        outcome.map_err(|failure| failure.with_results(results).after_changes())
    }))
}

/// Returns what stopped it.
fn drain(api: &Api, name: &str, options: &Options, evicted: &mut Vec<String>) -> Result<Vec<Finding>, Finding> {
    // Listed again, as pods may have arrived until the cordon. Those that arrive despite it are meant to be here.
    let (mut leaving, findings) = pods::select(api.pods(name)?, options);
    if !findings.is_empty() {
        return Ok(findings);
    }
    let mut refusals = BTreeMap::new();
    loop {
        for pod in leaving.iter().filter(|pod| !pod.is_ending()) {
            let answer = evict(api, pod, false);
            match &answer {
                Ok(Eviction::Accepted) if !evicted.contains(&pod.label()) => evicted.push(pod.label()),
                Ok(Eviction::Accepted | Eviction::Moot) => {}
                Ok(Eviction::Held(why)) => _ = refusals.insert(pod.label(), why.clone()),
                Err(why) => _ = refusals.insert(pod.label(), format!("the API did not answer: {why}")),
            }
            // Each of the other pods would wait out the same silence.
            if answer.is_err() {
                break;
            }
        }
        let is_leaving = |pod: &Pod| leaving.iter().any(|it| it.metadata.uid == pod.metadata.uid);
        leaving = api.pods(name)?.into_iter().filter(is_leaving).collect();
        if leaving.is_empty() {
            return Ok(Vec::new());
        }
        if !api.pause() {
            let is_ready = api.node(name).ok().flatten().is_none_or(|node| node.is_ready());
            let finding = blocked(name, &leaving, &refusals, is_ready);
            return Ok(finding::review(vec![finding], &options.ignore));
        }
    }
}

fn evict(api: &Api, pod: &Pod, dry_run: bool) -> Result<Eviction, http::Failure> {
    let (namespace, name) = (&pod.metadata.namespace, &pod.metadata.name);
    let query = if dry_run { "?dryRun=All" } else { "" };
    let path = format!("/api/v1/namespaces/{}/pods/{}/eviction{query}", escape(namespace), escape(name));
    let eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": namespace, "name": name},
        "deleteOptions": {"preconditions": {"uid": pod.metadata.uid}, "dryRun": dry_run.then_some(["All"])},
    });
    let answer = api.post(&path, &eviction)?;
    Ok(Eviction::from_answer(answer.status, &answer.json().unwrap_or_default()))
}

/// Asks the API what it would say. A budget may loosen while a real drain waits, so this is only a warning.
fn held_now<'a>(api: &Api, pods: impl Iterator<Item = &'a Pod>) -> Option<Finding> {
    let answers = pods.map_while(|pod| Some((pod, evict(api, pod, true).ok()?)));
    let line = |(pod, answer): (&Pod, Eviction)| match answer {
        Eviction::Held(why) => Some(format!("{}: {why}", pod.label())),
        Eviction::Accepted | Eviction::Moot => None,
    };
    let lines: Vec<_> = answers.filter_map(line).collect();
    (!lines.is_empty())
        .then(|| faults::DRAIN_BLOCKED.warning("pods cannot be evicted at present").evidence_lines(lines))
}

fn blocked(name: &str, pods: &[Pod], refusals: &BTreeMap<String, String>, node_is_ready: bool) -> Finding {
    let why = |pod: &Pod| match (pod.is_ending(), pod.metadata.finalizers.as_slice()) {
        (false, _) => refusals.get(&pod.label()).map_or("not evicted yet", String::as_str).to_owned(),
        (true, []) if node_is_ready => "evicted, and still ending".to_owned(),
        (true, []) => "evicted, but the node is not ready, so no kubelet ends it".to_owned(),
        (true, finalizers) => format!("evicted, and held by the finalizer {}", finalizers.join(", ")),
    };
    let finding = faults::DRAIN_BLOCKED.error(format!("pods are still on {name} at the deadline"));
    finding.evidence_lines(pods.iter().map(|pod| format!("{}: {}", pod.label(), why(pod))))
}
