//! `rke2_cluster_health`: reports on the cluster, and is the gate before a server restarts.

mod judge;
mod observe;
mod options;

use std::process::ExitCode;
use std::time::Duration;

use finding::Finding;
use host::Root;
use host::deadline::Deadline;
use host::node::Node;
use protocol::{About, Failure, Module, Plan, Run};

use crate::options::{Options, Require, Results};

const PAUSE: Duration = Duration::from_millis(500);

struct Health;

impl Module for Health {
    const ABOUT: About = About {
        name: "rke2_cluster_health",
        summary: "Report on etcd's quorum, the nodes and the certificates",
        description: &[
            "Asks every etcd member itself, side by side, on port 2379. A voter is healthy if it answers under its \
             own id and serves a read that a quorum confirms. This also works while the unit is stopped and its \
             pods run.",
            "On an agent it reports the agent's own Node and certificates. It never changes anything.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        let node = Node::read(Root::live(), None);
        run.hide(node.settings.secrets());
        let deadline = Deadline::after(Duration::from_secs(if run.check_mode { 0 } else { options.timeout.into() }));
        loop {
            let etcd = observe::etcd(&node);
            // Listing the nodes is the costly part, and the gate does not rest on it.
            let is_held = || finding::review(etcd.judge_restart(), &options.ignore).iter().any(Finding::is_error);
            if options.require == Require::Spare && is_held() && deadline.pause(PAUSE) {
                continue;
            }
            match judge::judge(&observe::rest(&node, etcd), &options) {
                (results, true) => return Ok(Plan::unchanged(results)),
                _ if deadline.pause(PAUSE * 2) => {}
                (results, false) => return Err(Failure::from_findings(results.findings.clone()).with_results(&results)),
            }
        }
    }
}

fn main() -> ExitCode {
    protocol::main::<Health>()
}
