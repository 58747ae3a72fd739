//! `rke2_install_state`: reads what is installed and running on a node.

mod observe;
mod options;

use std::process::ExitCode;

use host::Root;
use host::node::{Node, detect_role};
use protocol::{About, Failure, Module, Plan, Run};

use crate::options::{Options, Results};

struct InstallState;

impl Module for InstallState {
    const ABOUT: About = About {
        name: "rke2_install_state",
        summary: "Read what is installed and running on a node",
        description: &[
            "Finds the binary, its version, the version that runs and the effective config, with or without a unit.",
            "It changes nothing, and never fails because RKE2 is missing or broken. What cannot be read is null.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        let root = Root::new(&options.root)?;
        let distribution = host::distribution::select(&root, None);
        let configured_role = detect_role(&root, distribution);
        let node = Node::read_as(root, distribution, options.role.or(configured_role));
        run.hide(node.settings.secrets());
        Ok(Plan::unchanged(observe::state(&node, &options, configured_role)))
    }
}

fn main() -> ExitCode {
    protocol::main::<InstallState>()
}
