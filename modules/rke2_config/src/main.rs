//! Validates and writes a node's config.yaml, registries.yaml, environment file and manifests.

mod apply;
mod format;
mod options;
mod plan;
mod review;
mod wanted;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;

use host::node::Node;
use host::root::read_limited;
use host::settings::Settings;
use host::{Context, Root};
use protocol::{About, Failure, Module, Plan, Run};
use rke2::Role;
use rke2::secrets::Masks;

use crate::options::{Options, Results};
use crate::plan::{Change, Existing};
use crate::wanted::Wanted;

fn main() -> ExitCode {
    protocol::main::<Config>()
}

struct Config;

impl Module for Config {
    const ABOUT: About = About {
        name: "rke2_config",
        summary: "Validate and write a node's RKE2 config, registries, environment and manifests",
        description: &[
            "Checks the settings as RKE2 would load them, drop-ins included, and writes nothing if there is an error. \
             It refuses a new token, address, name or data dir on a server that has a datastore.",
            "Files are compared by meaning, so reordered keys and comments change nothing. An option that is not \
             given leaves its file alone. Diffs show that a secret changed, but never the secret.",
            "It never restarts RKE2; RV(restart_reasons) says whether this change calls for that.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[&["config", "content"]],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        let node = Node::read(Root::new(&options.root)?, options.role);
        host::distribution::refuse_k3s(&node.root)?;
        run.hide(node.settings.secrets());
        let wanted = Wanted::new(&options, &node.settings)?;
        let next = Settings::proposed(&node.root, node.distribution, node.role, node.unit.as_ref(), &wanted.proposal());
        run.hide(next.secrets());
        wanted::check_paths(&wanted.targets(node.distribution, &next), &next)?;

        let mut results = identity(&node.root, &next);
        let changes = changes(&node, &wanted, &next).map_err(|error| Failure::from(error).with_results(&results))?;
        results.changed_keys = changes.iter().flat_map(Change::changed_keys).collect();
        results.files = changes.iter().map(|change| change.path.clone()).collect();
        results.restart_reasons = plan::restart_reasons(&node, &next, &changes);
        results.findings = finding::review(review::findings(&node, &options, &wanted, &next), &options.ignore);
        Failure::unless_errors(results.findings.clone()).map_err(|failure| failure.with_results(&results))?;

        if changes.is_empty() {
            return Ok(Plan::unchanged(results));
        }
        let mut masks = Masks::default();
        let diffs = changes.iter().map(|change| change.diff(&mut masks)).collect();
        Ok(Plan::change(results, diffs, move |results| {
            apply::apply(&node, &changes).map_err(|error| Failure::from(error).with_results(results))
        }))
    }
}

/// What the node will be, for the cluster's planner.
fn identity(root: &Root, next: &Settings) -> Results {
    if !next.is_complete() {
        return Results::default();
    }
    Results {
        node_name: next.node_name.clone(),
        node_ips: Some(next.config.node_ips().iter().map(ToString::to_string).collect()),
        data_dir: Some(next.data_dir.0.clone()),
        has_datastore: root.is_dir(next.data_dir.etcd_wal()).ok(),
        shared_settings: (next.role == Role::Server).then(|| next.config.shared_settings()),
        ..Results::default()
    }
}

fn changes(node: &Node, wanted: &Wanted, next: &Settings) -> host::Result<Vec<Change>> {
    let mut changes = Vec::new();
    for target in wanted.targets(node.distribution, next) {
        let existing = existing(&node.root, &target.path, target.format.size_limit())?;
        changes.extend(plan::change(target, existing));
    }
    Ok(changes)
}

fn existing(root: &Root, path: &Path, limit: u64) -> host::Result<Option<Existing>> {
    let Some(file) = root.open(path)? else { return Ok(None) };
    let mode = file.metadata().context("inspect", path)?.permissions().mode() & 0o777;
    Ok(Some(Existing { mode, content: read_limited(file, limit).context("read", path)? }))
}
