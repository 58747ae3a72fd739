//! `rke2_cluster_plan`: decides across nodes, from what `rke2_install_state` read on each. It does no I/O.

mod fleet;
mod options;
mod refusals;
mod steps;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use finding::Finding;
use protocol::{About, Failure, Module, Plan, Run};

use crate::fleet::Fleet;
use crate::options::{Options, Results};

struct ClusterPlan;

impl Module for ClusterPlan {
    const ABOUT: About = About {
        name: "rke2_cluster_plan",
        summary: "Decide who founds, joins or restarts, and in what order",
        description: &[
            "Turns the state of every node into ordered steps. It reads and changes nothing itself.",
            "A cluster is founded only when every server is known and empty. Servers join and restart one at a time, \
             and before the agents; after an outage they start together, as none comes up without a quorum.",
            "On an error finding the task fails, with no founder and no steps.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        let results = decide(&options);
        if results.findings.iter().any(Finding::is_error) {
            return Err(Failure::from_findings(results.findings.clone()).with_results(&results));
        }
        results.findings.iter().for_each(|warning| run.warn(warning.to_string()));
        Ok(Plan::unchanged(results))
    }
}

fn decide(options: &Options) -> Results {
    let fleet = Fleet::new(options);
    let findings = finding::review(refusals::find(&fleet), &options.ignore);
    if findings.iter().any(Finding::is_error) {
        return Results { findings, ..Results::default() };
    }
    Results { findings, ..steps::order(&fleet) }
}

fn main() -> ExitCode {
    protocol::main::<ClusterPlan>()
}
