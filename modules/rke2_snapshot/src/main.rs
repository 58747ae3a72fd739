//! `rke2_snapshot`: saves, lists and restores etcd snapshots, through the node's own RKE2.

mod catalog;
mod content;
mod halt;
mod options;
mod program;
mod record;
mod rejoin;
mod restore;
mod save;
mod source;

use std::process::ExitCode;

use host::Root;
use host::node::Node;
use protocol::{About, Failure, Module, Plan, Run};
use rke2::{Role, faults};

use crate::options::{Options, Results, State};

struct Snapshots;

impl Module for Snapshots {
    const ABOUT: About = About {
        name: "rke2_snapshot",
        summary: "Save, list and restore etcd snapshots",
        description: &[
            "Runs a server's own rke2 binary with the unit's environment and config, so S3 settings come from there \
             and no secret is on a command line.",
            "To restore a cluster: stop the other servers if V(restored) reports a change in check mode; run \
             V(restored) on one server and start it; then run V(rejoining) on each of the others, and start them one \
             at a time.",
            "V(restored) and V(rejoining) end all pods on the server, keep its old data and leave its unit stopped. \
             Each happens once however often it is asked for, and the next run finishes one that was interrupted.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[&["name", "restore_id"]],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        let node = Node::read(Root::live(), None);
        host::distribution::refuse_k3s(&node.root)?;
        run.hide(node.settings.secrets());
        if node.role != Role::Server {
            let finding = faults::SNAPSHOT_FAILED.error("this node is an agent, and has no datastore");
            return Err(finding.remedy("Run this on a server.").into());
        }
        // With a config that cannot be read, even the data dir is a guess.
        if !node.settings.is_complete() {
            return Err(Failure::from_findings(node.settings.problems));
        }
        match options.state {
            State::Listed => {
                let (snapshots, doubt) = catalog::list(&node, &options)?;
                let findings = finding::review(doubt.into_iter().collect(), &options.ignore);
                Ok(Plan::unchanged(Results { snapshots, findings, ..Results::default() }))
            }
            State::Saved => save::plan(node, options),
            State::Restored => restore::plan(node, options),
            State::Rejoining => rejoin::plan(node, options),
        }
    }
}

fn main() -> ExitCode {
    protocol::main::<Snapshots>()
}
