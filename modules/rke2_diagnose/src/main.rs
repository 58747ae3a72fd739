//! `rke2_diagnose`: explains why a node does not start, or does not work.

mod apply;
mod files;
mod node;
mod options;
mod plan;

use std::process::ExitCode;

use host::Root;
use host::node::Node;
use protocol::{About, Diff, Failure, Module, Plan, Run};
use rke2::distribution::Name;

use crate::apply::Bundle;
use crate::options::{Options, Results};

struct Diagnose;

impl Module for Diagnose {
    const ABOUT: About = About {
        name: "rke2_diagnose",
        summary: "Explain why a node does not start",
        description: &[
            "Reads the journal, kubelet.log, containerd.log, the static pods' logs, the unit's state and the \
             certificates, and runs the checks of M(drover.rke2.rke2_preflight). It lists what it finds with the \
             likeliest cause first, and leaves out known noise and the faults of earlier starts.",
            "It changes nothing on the node, and what it finds never fails the task. Run by hand, it exits with 1 if \
             a finding is an error.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        let mut bundle = options.bundle.as_deref().map(Bundle::new).transpose()?;
        let (distribution, observed) = if options.logs.is_empty() {
            let root = Root::new(&options.root)?;
            let distribution = host::distribution::select(&root, options.distribution);
            let node = Node::read_as(root, distribution, options.role);
            let secrets = host::logs::secrets(&node.root, &node.settings);
            run.hide(&secrets);
            if let Some(bundle) = &mut bundle {
                node::collect(&node, secrets, bundle);
            }
            (distribution, node::observe(&node))
        } else {
            let distribution = options.distribution.unwrap_or(Name::Rke2).distribution();
            (distribution, files::observe(&options.logs, options.role, bundle.as_mut())?)
        };
        let results = Results {
            findings: distribution.reword(plan::findings(&observed, &options.ignore)),
            last_errors: observed.last_errors,
            service: observed.service,
            bundle: options.bundle,
        };
        let Some(bundle) = bundle else { return Ok(Plan::unchanged(results)) };
        let diff =
            Diff { subject: bundle.path().display().to_string(), before: String::new(), after: bundle.listing() };
        Ok(Plan::change(results, vec![diff], |results| Ok(bundle.write(results)?)))
    }

    /// The findings follow, and hold the last errors wherever those are the best evidence.
    fn report(results: &Results) -> Option<String> {
        let service = results.service.iter().map(|unit| unit.describe());
        let bundle = results.bundle.iter().map(|path| format!("Support archive: {}", path.display()));
        Some(service.chain(bundle).collect::<Vec<_>>().join("\n"))
    }
}

fn main() -> ExitCode {
    protocol::main::<Diagnose>()
}
