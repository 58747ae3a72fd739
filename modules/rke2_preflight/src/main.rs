//! `rke2_preflight`: finds what would stop RKE2 from starting.

mod options;
mod proposal;

use std::process::ExitCode;
use std::time::Duration;

use host::Root;
use host::node::Node;
use host::preflight::{self, Change};
use protocol::{About, Failure, Module, Plan, Run};

use crate::options::{Options, Results};

struct Preflight;

impl Module for Preflight {
    const ABOUT: About = About {
        name: "rke2_preflight",
        summary: "Find what would stop RKE2 from starting",
        description: &[
            "Checks the config as RKE2 would load it, the host, and the cluster that the node is to join. It reports \
             every problem in one pass, the likeliest cause first, and passes on a node where RKE2 already runs.",
            "It changes nothing, on the node or in the cluster, so it runs in check mode too. The token is sent only \
             after the cluster's CA has been checked.",
            "O(config), O(content), O(config_path), O(registries) and O(env) stand in for the node's own files, so \
             that a change can be checked before it is made.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[&["config", "content", "config_path"]],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        if options.checks.is_empty() {
            return Err(Failure::new("checks is empty, so nothing would be checked; name config, host or join"));
        }
        let root = Root::new(&options.root)?;
        let distribution = host::distribution::select(&root, options.named_distribution());
        let mut node = Node::read_as(root, distribution, options.role);
        let present = node.settings.clone();
        run.hide(present.secrets());
        if let Some(proposed) = proposal::settings(&options, &node)? {
            node.settings = proposed;
            run.hide(node.settings.secrets());
        }

        let wanted = options.version.as_ref().map(|wanted| &wanted.0);
        let version = wanted.filter(|wanted| wanted.distribution() == distribution.id);
        let change = Change { present: &present, version, supplied_later: &options.keep };
        let timeout = Duration::from_secs(options.timeout.max(1).into());
        // Whoever means to put RKE2 on a K3s node learns here that no module will.
        let refusal = (version != wanted).then(|| host::distribution::refuse_k3s(&node.root).err()).flatten();
        let found = distribution.reword(preflight::run_before(&node, &change, &options.checks, timeout));
        let findings = finding::review(refusal.into_iter().chain(found).collect(), &options.ignore);
        let results = Results { role: node.role, distribution: distribution.id, checks: options.checks, findings };
        match results.findings.iter().any(|finding| options.fail_on.includes(finding.severity)) {
            true => Err(Failure::from_findings(results.findings.clone()).with_results(&results)),
            false => Ok(Plan::unchanged(results)),
        }
    }
}

fn main() -> ExitCode {
    protocol::main::<Preflight>()
}
