//! Takes a snapshot, and checks that it arrived.

use std::time::Duration;

use finding::Finding;
use host::command;
use host::deadline::Deadline;
use host::node::Node;
use host::systemd::Systemd;
use protocol::{Diff, Failure, Plan};
use rke2::faults;

use crate::options::{Options, Results};
use crate::{catalog, program};

const PAUSE: Duration = Duration::from_secs(1);
/// A last attempt gets this long, so that it ends in RKE2's words and not in a timeout.
const LEAST_LIMIT: Duration = Duration::from_secs(5);

/// What a supervisor that is up says while it is not ready for a snapshot.
const PASSING: [&str; 3] = ["not ready", "connection refused", "already in progress"];

pub fn plan<'a>(node: Node, options: Options) -> Result<Plan<'a, Results>, Failure> {
    if let Some(name) = options.name().filter(|name| !is_plain(name)) {
        return Err(Failure::new(format!(
            "a snapshot's name takes only letters, digits, '.', '_' and '-', not {name:?}"
        )));
    }
    let diff = Diff { subject: "etcd snapshots".into(), before: String::new(), after: "a new snapshot\n".into() };
    Ok(Plan::change(Results::default(), vec![diff], move |results| {
        let name = save(&node, &options)?;
        let (snapshots, doubt) = catalog::list(&node, &options).map_err(|why| Failure::from(why).after_changes())?;
        let (scheme, place) = if options.uses_s3(&node) { ("s3://", "S3") } else { ("file://", "the snapshot folder") };
        results.snapshot = snapshots.iter().find(|it| it.name == name && it.location.starts_with(scheme)).cloned();
        results.snapshots = snapshots;
        results.findings = finding::review(doubt.into_iter().collect(), &options.ignore);
        if results.snapshot.is_none() {
            let missing = faults::SNAPSHOT_FAILED.error(format!("RKE2 saved {name}, but it is not seen in {place}"));
            let findings = [vec![missing], results.findings.clone()].concat();
            return Err(Failure::from_findings(findings).with_results(results).after_changes());
        }
        Ok(())
    }))
}

/// Returns the snapshot's full name.
fn save(node: &Node, options: &Options) -> Result<String, Finding> {
    let (systemd, deadline) = (Systemd::connect()?, Deadline::after(options.limit()));
    let mut save = program::snapshot_command(node, "save", options.uses_s3(node))?;
    save.args(options.name().map(|name| format!("--name={name}")));
    loop {
        let unit = systemd.status(&node.unit_name())?;
        let output = command::run(&mut save, deadline.remaining().max(LEAST_LIMIT))?;
        let failure = program::failure("RKE2 saved no snapshot", &output);
        if output.status.success() {
            return saved_name(&output.stderr).map(str::to_owned).ok_or(failure);
        }
        if unit.is_stopped() {
            return Err(faults::SERVICE_STOPPED.error("a snapshot needs a running server").evidence(unit.describe()));
        }
        let may_pass = !unit.is_active() || PASSING.iter().any(|words| output.stderr.contains(words));
        if !may_pass || !deadline.pause(PAUSE) {
            return Err(failure.evidence(unit.describe()));
        }
    }
}

fn saved_name(log: &str) -> Option<&str> {
    log.lines().rev().find_map(|line| Some(line.split_once("Snapshot ")?.1.split_once(" saved.")?.0))
}

fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_name_in_either_log_format() {
        assert_eq!(saved_name("time=\"x\" level=info msg=\"Snapshot a-b-1 saved.\"\n"), Some("a-b-1"));
        assert_eq!(saved_name("WARN[0000] Unknown flag\nINFO[0001] Snapshot a.zip saved.\n"), Some("a.zip"));
        assert_eq!(saved_name("FATA[0001] Snapshot failed\n"), None);
    }

    #[test]
    fn a_name_cannot_leave_the_folder() {
        assert!(is_plain("before-v1.34_a") && !is_plain("../a") && !is_plain("a b"));
    }
}
