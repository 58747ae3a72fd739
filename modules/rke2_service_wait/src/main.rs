//! `rke2_service_wait`: waits for RKE2 to come up, or says why it does not.

mod judge;
mod options;
mod probe;
mod wait;

use std::process::ExitCode;

use host::Root;
use host::node::Node;
use protocol::{About, Failure, Module, Plan, Run};

use crate::options::{Options, Results};

struct ServiceWait;

impl Module for ServiceWait {
    const ABOUT: About = About {
        name: "rke2_service_wait",
        summary: "Wait for RKE2 to come up, or say why it does not",
        description: &[
            "Watches the unit and its logs until the node is as far as O(wait_for). What was true before the last \
             restart does not count.",
            "It fails at once on a unit that is missing or stopped, within seconds on a cause that waiting cannot \
             cure or a crash loop, and otherwise at its deadline. Every failure comes with findings.",
            "In check mode it returns at once, as no start was queued.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        if run.check_mode {
            return Ok(Plan::unchanged(Results::default()));
        }
        let node = Node::read(Root::live(), options.role);
        run.hide(host::logs::secrets(&node.root, &node.settings));
        let mut results = wait::until_ready(&node, &options)?;
        results.findings = node.distribution.reword(results.findings);
        match results.findings.is_empty() {
            true => Ok(Plan::unchanged(results)),
            false => Err(Failure::from_findings(results.findings.clone()).with_results(&results)),
        }
    }
}

fn main() -> ExitCode {
    protocol::main::<ServiceWait>()
}
