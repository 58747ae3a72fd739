//! Gathers the findings about the files as they will be.

use finding::{Finding, Severity};
use host::node::Node;
use host::settings::Settings;
use rke2::env::{self, Environment};
use rke2::{Role, faults};

use crate::format::{self, Format};
use crate::options::Options;
use crate::plan::Target;
use crate::wanted::Wanted;

pub fn findings(node: &Node, options: &Options, wanted: &Wanted, next: &Settings) -> Vec<Finding> {
    let targets = wanted.targets(node.distribution, next);
    let mut findings = settings(node, options, wanted, next);
    findings.extend(targets.iter().filter_map(|target| too_large(target).or_else(|| manifest(target))));
    if let Some(text) = &wanted.env {
        findings.extend(overridden_variables(node, &env::parse(text), next));
    }
    if node.role == Role::Agent && wanted.manifests.values().any(Option::is_some) {
        let finding =
            faults::CONFIG_WRONG_ROLE.warning("only servers apply manifests, so none is written to this agent");
        findings.push(finding.remedy("Give the manifests to the servers."));
    }
    findings
}

fn settings(node: &Node, options: &Options, wanted: &Wanted, next: &Settings) -> Vec<Finding> {
    let version = options.version.clone().or_else(|| node.installation().ok()?.version);
    let check = |settings: &Settings| {
        settings.check(&node.root, node.distribution, &node.settings, version.as_ref(), &options.keep)
    };
    let mut findings = check(next);
    if wanted.config.is_none() {
        // The config may come in a later task, so what it lacks so far must not stop the other files.
        let known = check(&node.settings);
        let is_given = |finding: &Finding| finding.id == faults::CONFIG_REGISTRIES.id && wanted.registries.is_some();
        findings.retain(|finding| !known.contains(finding) || next.problems.contains(finding) || is_given(finding));
    }
    // What could not be read may hold the data dir or the token, and a write must not rest on a guess.
    let is_unknown = |finding: &Finding| finding.id == faults::CHECK_UNKNOWN.id;
    findings.extend(node.settings.problems.iter().filter(|it| is_unknown(it) && !next.problems.contains(it)).cloned());
    for finding in findings.iter_mut().filter(|finding| is_unknown(finding)) {
        finding.severity = Severity::Error;
    }
    findings
}

/// A file that could be written but not read back would stop every later run.
fn too_large(target: &Target) -> Option<Finding> {
    let limit = target.format.size_limit();
    let fault = if target.format == Format::Manifest { faults::CONFIG_MANIFEST } else { faults::CONFIG_SYNTAX };
    let summary = format!("{} would be larger than {} MiB", target.path.display(), limit >> 20);
    (target.text.as_ref()?.len() as u64 > limit).then(|| fault.error(summary).remedy("Split it into smaller files."))
}

fn manifest(target: &Target) -> Option<Finding> {
    let text = target.text.as_ref().filter(|_| target.format == Format::Manifest)?;
    let path = target.path.display();
    match target.path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("yaml" | "yml" | "json") => {
            format::objects(text.as_bytes()).err().map(|error| error.finding(&faults::CONFIG_MANIFEST, &target.path))
        }
        Some("skip") => None,
        _ => Some(faults::CONFIG_MANIFEST.warning(format!("RKE2 does not apply {path}, because of its suffix"))),
    }
}

fn overridden_variables(node: &Node, given: &Environment, next: &Settings) -> Vec<Finding> {
    let [ours, _] = node.distribution.env_files(node.role);
    if !given.is_empty() && !next.env_sources.contains(&ours) {
        let (unit, ours) = (node.unit_name(), ours.display());
        let finding =
            faults::CONFIG_ENV_OVERRIDDEN.warning(format!("{unit} does not read {ours}, so env has no effect"));
        return vec![finding.remedy(format!("Add EnvironmentFile=-{ours} to the unit."))];
    }
    let overridden = given.iter().filter(|(name, value)| next.environment.get(*name) != Some(value));
    let finding = |name: &String| {
        let sets_it = |path: &&_| {
            node.root.read_text(path).ok().flatten().is_some_and(|text| env::parse(&text).contains_key(name))
        };
        let later = next.env_sources.iter().rev().take_while(|path| **path != ours).filter(sets_it);
        faults::CONFIG_ENV_OVERRIDDEN
            .warning(format!("{name} has no effect, because a later environment file gives it another value"))
            .evidence_lines(later.map(|path| format!("{}: {name}", path.display())))
    };
    overridden.map(|(name, _)| finding(name)).collect()
}
