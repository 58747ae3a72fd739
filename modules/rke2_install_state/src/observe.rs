//! Reads the node into the results. A part that cannot be read is null, with a finding that says why.

use finding::Finding;
use host::baseline;
use host::installation::Installation;
use host::node::Node;
use host::process::Running;
use host::systemd::Systemd;
use rke2::config::Origin;
use rke2::restart::Reason;
use rke2::{Arch, Role, Version, faults, token};

use crate::options::{Action, Options, Results};

pub fn state(node: &Node, options: &Options, configured_role: Option<Role>) -> Results {
    let (settings, is_live) = (&node.settings, node.root.is_live());
    let mut findings = settings.problems.clone();

    let found = known(node.installation(), &mut findings);
    let installation = found.clone().unwrap_or_default();
    findings.extend(installation_findings(&installation));
    let version = installation.version.clone().filter(|_| installation.damage.is_none());

    let status = is_live.then(|| Systemd::connect()?.status(&node.unit_name()));
    let service = status.and_then(|status| known(status, &mut findings));
    let running = is_live.then(|| Running::find(node.distribution, node.role, service.as_ref())).flatten();
    let is_replaced = |running: &Running| !installation.binary.as_ref().is_some_and(|binary| running.runs(binary));
    let running_version = running.as_ref().and_then(|running| match is_replaced(running) {
        true => running.version(node.distribution),
        false => version.clone(),
    });
    let restart_reasons = match &running {
        Some(running) => Some(restart_reasons(node, running, running_version.as_ref(), version.as_ref())),
        None => service.is_some().then(Vec::new),
    };

    let mut findings = node.distribution.reword(findings);
    let wanted = options.version.as_ref().map(|wanted| &wanted.0);
    if wanted.is_some_and(|wanted| wanted.distribution() != node.distribution.id) {
        findings.extend(host::distribution::refuse_k3s(&node.root).err());
    }

    let is_server = node.role == Role::Server;
    let ca = known(node.server_ca(), &mut findings).flatten();
    Results {
        installed: found.is_some().then_some(version.is_some()),
        action: found.is_some().then(|| Action::between(version.as_ref(), wanted)),
        distribution: installation.binary.is_some().then_some(node.distribution.name),
        binary: installation.binary,
        other_binaries: installation.other_binaries,
        prefix: installation.prefix,
        method: installation.method,
        install_incomplete: installation.unfinished,
        version,
        running_version,
        role: options.role.or(configured_role),
        configured_role,
        unit_file: node.unit.as_ref().map(|unit| unit.path.clone()),
        service,
        restart_required: restart_reasons.as_ref().map(|reasons| !reasons.is_empty()),
        restart_reasons,
        data_dir: node.data_dir().0.clone(),
        node_name: settings.node_name.clone(),
        arch: Arch::NATIVE,
        addresses: node.addresses(),
        server: settings.config.string("server").map(str::to_owned),
        server_pinned: is_pinned(node, "server"),
        has_datastore: node.has_any_datastore(),
        datastore_reset: node.root.exists(node.data_dir().reset_flag()).ok(),
        registered: node.root.exists(node.data_dir().join("agent/client-kubelet.crt")).ok(),
        ca_sha256: ca.map(|pem| token::ca_hash(&pem)),
        token_files: is_server.then(|| Role::ALL.map(|joiner| (joiner, node.data_dir().token(joiner))).into()),
        shared_settings: (is_server && settings.is_complete()).then(|| settings.config.shared_settings()),
        findings: finding::review(findings, &[]),
    }
}

fn is_pinned(node: &Node, key: &str) -> bool {
    node.settings.config.items(key).last().is_some_and(|item| match &item.origin {
        Origin::File(path, _) => Some(path) != node.settings.config_sources.first(),
        Origin::CommandLine => true,
        Origin::Variable(_) => false,
    })
}

fn known<T>(read: host::Result<T>, findings: &mut Vec<Finding>) -> Option<T> {
    read.map_err(|error| findings.push(error.unknown())).ok()
}

/// A binary that was replaced by the same release is no reason.
fn restart_reasons(node: &Node, running: &Running, runs: Option<&Version>, on_disk: Option<&Version>) -> Vec<Reason> {
    let is_other_release = runs.zip(on_disk).is_some_and(|(runs, on_disk)| runs != on_disk);
    is_other_release
        .then_some(Reason::Binary)
        .into_iter()
        .chain(baseline::stale_inputs(node, running.started_at))
        .collect()
}

fn installation_findings(installation: &Installation) -> Vec<Finding> {
    let Some(binary) = installation.binary.as_ref().map(|binary| binary.display()) else { return Vec::new() };
    let damage = installation.damage.iter();
    let mut findings: Vec<_> =
        damage.map(|why| faults::INSTALL_DAMAGED.warning(format!("{binary} is unusable")).evidence(why)).collect();
    if !installation.other_binaries.is_empty() {
        let copies = installation.other_binaries.iter().map(|copy| copy.display().to_string());
        findings
            .push(faults::INSTALL_EXTRA_COPY.warning(format!("{binary} is not the only copy")).evidence_lines(copies));
    }
    findings
}
