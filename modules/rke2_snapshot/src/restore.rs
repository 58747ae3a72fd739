//! Makes this server the only member of a cluster with a snapshot's content.

use std::process::Command;
use std::time::Duration;

use finding::Finding;
use host::command;
use host::node::Node;
use host::write::{Lock, remove_file};
use protocol::{Diff, Failure, Plan};
use rke2::token::Token;
use rke2::{Role, faults};

use crate::halt::halt;
use crate::options::{Options, Results};
use crate::program;
use crate::record::{self, Record};
use crate::source::{Found, Source};

const SUCCESS: &str = "cluster membership has been reset";
/// etcd sets two log files of 64 MB aside.
const WAL_SIZE: u64 = 128_000_000;

enum Verdict {
    Done(Record),
    Due(Found),
}

pub fn plan<'a>(node: Node, options: Options) -> Result<Plan<'a, Results>, Failure> {
    let name = options.name().ok_or_else(|| Failure::new("state: restored needs the snapshot's `name`"))?;
    let source = Source::resolve(&node, name, options.uses_s3(&node))?;
    let last = Record::load(&node)?;
    let found = match decide(&source, source.find(&node)?, last.clone().filter(|_| !options.again))? {
        Verdict::Due(found) => found,
        Verdict::Done(Record { id, restored: snapshot, .. }) => {
            let results = Results { snapshot, restore_id: Some(id), already_restored: true, ..Results::default() };
            return Ok(Plan::unchanged(results));
        }
    };
    let findings = Failure::unless_errors(check(&node, &found, &options)?)?;
    let mut reset = match &source {
        Source::File(path) => program::reset_command(&node, &path.to_string_lossy(), false),
        Source::S3 { object, .. } => program::reset_command(&node, object, true),
    }?;
    options.require_confirmation("a restore")?;

    let record = Record::begin(record::new_id(&found.identity), Some(found.snapshot));
    let (snapshot, restore_id) = (record.restored.clone(), Some(record.id.clone()));
    let results = Results { snapshot, restore_id, findings, ..Results::default() };
    let diff = Diff { subject: "etcd".into(), before: "its present data\n".into(), after: source.location() + "\n" };
    Ok(Plan::change(results, vec![diff], move |_| {
        let lock = Record::lock(&node, last.as_ref())?;
        record.store(&node, &lock)?;
        let outcome = apply(&node, &mut reset, options.limit(), &lock).and_then(|()| Ok(record.finish(&node, &lock)?));
        outcome.map_err(|why| Failure::from(why).after_changes())
    }))
}

fn decide(source: &Source, found: Option<Found>, last: Option<Record>) -> Result<Verdict, Finding> {
    let was_source = |it: &Record| it.restored.as_ref().is_some_and(|it| it.location == source.location());
    match (found, last) {
        (Some(found), Some(last)) if last.shows_restore_of(&found.identity) => Ok(Verdict::Done(last)),
        (Some(found), _) => Ok(Verdict::Due(found)),
        // RKE2 prunes old snapshots, also the one that was restored.
        (None, Some(last)) if last.is_finished && was_source(&last) => Ok(Verdict::Done(last)),
        (None, _) => Err(faults::SNAPSHOT_MISSING.error(format!("there is no {}", source.location()))),
    }
}

/// What would make the reset fail after it has taken the server down.
fn check(node: &Node, found: &Found, options: &Options) -> Result<Vec<Finding>, Finding> {
    let config = &node.settings.config;
    if config.is_true("disable-etcd") || config.string("datastore-endpoint").is_some() {
        let finding = faults::SNAPSHOT_REFUSED.error("this server runs no etcd of its own");
        return Err(finding.remedy("Restore on a server that does. An external datastore has its own tools."));
    }
    if let Some(damage) = found.content.as_ref().and_then(|content| content.damage) {
        return Err(faults::SNAPSHOT_DAMAGED.error(format!("{} cannot be restored: {damage}", found.snapshot.location)));
    }
    let findings = token_finding(node, found)?.into_iter().chain(space_finding(node, found));
    Ok(finding::review(findings.collect(), &options.ignore))
}

fn token_finding(node: &Node, found: &Found) -> host::Result<Option<Finding>> {
    let stored = node.root.read_text(node.data_dir().token(Role::Server))?;
    let token = node.settings.token.clone().or(stored).and_then(|text| Token::parse(text.trim()).ok());
    let is_taken = |token: &Token| found.content.as_ref().and_then(|content| content.takes_token(token.secret()));
    let finding = match token.as_ref().map(is_taken) {
        None => faults::CONFIG_TOKEN.error("a restore needs the cluster's token, and the node has no valid one"),
        Some(Some(false)) => faults::CONFIG_TOKEN_CHANGE.error("the snapshot was taken under another token"),
        Some(_) => return Ok(None),
    };
    Ok(Some(finding.remedy("Set token to the one that the cluster had when the snapshot was taken.")))
}

fn space_finding(node: &Node, found: &Found) -> Option<Finding> {
    let (needed, db) = (found.snapshot.size?.saturating_add(WAL_SIZE), node.data_dir().join("server/db"));
    let disk = db.ancestors().find_map(|folder| rustix::fs::statvfs(node.root.real(folder).ok()?).ok())?;
    let free = disk.f_bfree.saturating_mul(disk.f_frsize);
    let summary = format!("the restore needs {} MiB in {}, which has {} MiB", needed >> 20, db.display(), free >> 20);
    (free < needed).then(|| faults::HOST_RESOURCES.error(summary))
}

fn apply(node: &Node, reset: &mut Command, limit: Duration, lock: &Lock) -> Result<(), Finding> {
    halt(node, lock)?;
    let flag = node.data_dir().reset_flag();
    remove_file(&node.root, &flag, lock)?;
    let failure = match command::run(reset, limit) {
        Ok(output) if output.stderr.contains(SUCCESS) => return Ok(()),
        // With `log` in the config, its words go to a file.
        Ok(output) if output.status.success() && node.root.exists(&flag)? => return Ok(()),
        Ok(output) => program::failure("the restore failed", &output),
        Err(error) => faults::SNAPSHOT_FAILED
            .error(error.to_string())
            .evidence("a reset waits for etcd without end: read its log under /var/log/pods, and check the images"),
    };
    let failure = failure.evidence_lines(halt(node, lock).err().map(|error| error.to_string()));
    Err(failure.remedy(format!(
        "Fix the cause and run again, before the server is started. Its old data is in {}, or in etcd-old-* beside it.",
        node.data_dir().join("server/db/etcd").display()
    )))
}

#[cfg(test)]
mod tests {
    use host::Root;
    use serde_json::json;

    use super::*;
    use crate::content::tests::snapshot;

    fn server(config: &str) -> (testkit::Node, Node) {
        let files = testkit::Node::default();
        files.write("/etc/rancher/rke2/config.yaml", config);
        files.write("/a", snapshot(512, 99)).write("/copy", snapshot(512, 99)).write("/b", snapshot(512, 199));
        let node = Node::read(Root::new(files.root()).unwrap(), None);
        (files, node)
    }

    fn find(node: &Node, path: &str) -> Option<Found> {
        Source::File(path.into()).find(node).unwrap()
    }

    fn verdict(node: &Node, path: &str) -> &'static str {
        match decide(&Source::File(path.into()), find(node, path), Record::load(node).unwrap()) {
            Ok(Verdict::Done(_)) => "done",
            Ok(Verdict::Due(_)) => "due",
            Err(why) => why.id,
        }
    }

    #[test]
    fn a_snapshot_is_due_until_its_restore_has_finished() {
        let (files, node) = server("");
        let (lock, found) = (Lock::acquire(&node.root).unwrap(), find(&node, "/a").unwrap());
        let record = Record::begin(record::new_id(&found.identity), Some(found.snapshot));
        record.store(&node, &lock).unwrap();
        assert_eq!(verdict(&node, "/a"), "due");
        record.finish(&node, &lock).unwrap();
        assert_eq!(
            ["/a", "/copy", "/b", "/c"].map(|it| verdict(&node, it)),
            ["done", "done", "due", "snapshot.missing"]
        );
        std::fs::remove_file(files.path("/a")).unwrap();
        assert_eq!(verdict(&node, "/a"), "done");
    }

    #[test]
    fn a_server_that_rejoined_a_restore_does_not_repeat_it() {
        let (_files, node) = server("");
        let record = Record::begin(record::new_id(&find(&node, "/a").unwrap().identity), None);
        record.store(&node, &Lock::acquire(&node.root).unwrap()).unwrap();
        assert_eq!([verdict(&node, "/a"), verdict(&node, "/b")], ["done", "due"]);
    }

    #[test]
    fn a_record_that_cannot_be_read_is_not_taken_for_none() {
        let (files, node) = server("");
        files.write("/var/lib/rancher/rke2/server/drover-restore.json", r#"{"format": 2}"#);
        assert_eq!(Record::load(&node).unwrap_err().id, "snapshot.refused");
    }

    #[test]
    fn checks_the_token_first() {
        let options = serde_json::from_value(json!({"state": "restored", "ignore": ["host.resources"]})).unwrap();
        for (config, expected) in [
            ("token: right", None),
            ("token: K10::server:right", None),
            ("token: wrong", Some("config.token_change")),
            ("", Some("config.token")),
        ] {
            let (_files, node) = server(config);
            let findings = check(&node, &find(&node, "/a").unwrap(), &options).unwrap();
            assert_eq!(findings.first().map(|it| it.id), expected, "{config}");
        }
    }
}
