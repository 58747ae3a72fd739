//! Has a server drop the data of the cluster as it was before a restore.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use finding::Finding;
use host::Context;
use host::node::Node;
use protocol::{Diff, Failure, Plan};
use rke2::faults;

use crate::halt::halt;
use crate::options::{Options, Results};
use crate::record::{self, Record};

/// Each is renamed where it is, so `server/db` may be a disk of its own, and the snapshots in it stay. The datastore
/// goes last: until then a start cannot found a new cluster.
const OLD_STATE: [&str; 4] = ["server/tls", "server/cred", rke2::DataDir::RESET_FLAG, "server/db/etcd"];

pub fn plan<'a>(node: Node, options: Options) -> Result<Plan<'a, Results>, Failure> {
    let id = options.restore_id.as_deref().map(|id| id.trim().to_lowercase()).filter(|id| record::is_id(id));
    let id = id.ok_or_else(|| Failure::new("state: rejoining needs the `restore_id` that state: restored returned"))?;
    let last = Record::load(&node)?;
    let mut results = Results { restore_id: Some(id.clone()), ..Results::default() };
    if !is_due(last.as_ref(), &id)? {
        return Ok(Plan::unchanged(Results { already_restored: true, ..results }));
    }
    options.require_confirmation("dropping this server's data")?;
    if node.settings.config.string("server").is_none() {
        let finding =
            faults::CONFIG_SERVER_URL.warning("with no `server`, this server's next start founds a new cluster");
        let finding = finding.remedy("Point server at the restored server before this one starts or reboots.");
        results.findings = finding::review(vec![finding], &options.ignore);
    }

    let moves = moves(&node, &id)?;
    let (before, after) = moves.iter().map(|(from, to)| (line(from), line(to))).unzip();
    let diff = Diff { subject: "the server's data".into(), before, after };
    Ok(Plan::change(results, vec![diff], move |_| {
        let (lock, record) = (Record::lock(&node, last.as_ref())?, Record::begin(id, None));
        record.store(&node, &lock)?;
        let outcome =
            halt(&node, &lock).and_then(|()| set_aside(&node, &record.id)).and_then(|()| record.finish(&node, &lock));
        outcome.map_err(|why| Failure::from(why).after_changes())
    }))
}

fn line(path: &Path) -> String {
    format!("{}\n", path.display())
}

fn is_due(last: Option<&Record>, id: &str) -> Result<bool, Finding> {
    match last.filter(|last| last.id == id) {
        Some(Record { restored: Some(_), .. }) => {
            let finding = faults::SNAPSHOT_REFUSED.error("this is the server that the snapshot was restored on");
            Err(finding.remedy("Only the other servers rejoin. Start this one."))
        }
        same => Ok(same.is_none_or(|same| !same.is_finished)),
    }
}

/// What an interrupted run has moved is not moved again: anything in its place came after the restore.
fn moves(node: &Node, id: &str) -> host::Result<Vec<(PathBuf, PathBuf)>> {
    let mut moves = Vec::new();
    for name in OLD_STATE {
        let (from, to) = (node.data_dir().join(name), node.data_dir().join(format!("{name}-before-{id}")));
        if node.root.exists(&from)? && !node.root.exists(&to)? {
            moves.push((from, to));
        }
    }
    Ok(moves)
}

fn set_aside(node: &Node, id: &str) -> host::Result<()> {
    for (from, to) in moves(node, id)? {
        let kept = node.root.real_entry(&to)?;
        fs::rename(node.root.real_entry(&from)?, &kept).context("set aside", &from)?;
        kept.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all()).context("sync the folder of", &from)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use host::Root;

    use super::*;
    use crate::catalog;

    #[test]
    fn is_due_once_and_never_on_the_restored_server() {
        let (begun, mut finished) = (Record::begin("a".into(), None), Record::begin("a".into(), None));
        finished.is_finished = true;
        let restorer = Record::begin("a".into(), Some(catalog::describe(Path::new("/s"), None)));
        assert_eq!(
            [None, Some(&begun), Some(&finished)].map(|last| is_due(last, "a")),
            [Ok(true), Ok(true), Ok(false)]
        );
        assert_eq!(is_due(Some(&finished), "b"), Ok(true));
        assert!(is_due(Some(&restorer), "a").is_err());
    }

    #[test]
    fn keeps_the_old_data_and_the_snapshots_and_never_moves_twice() {
        let (files, at) = (testkit::Node::default(), |path: &str| format!("/var/lib/rancher/rke2/server/{path}"));
        files.write(&at("db/etcd/name"), "old").write(&at("db/snapshots/s"), "s").write(&at("tls/ca"), "ca");
        let node = Node::read(Root::new(files.root()).unwrap(), None);
        set_aside(&node, "id").unwrap();
        files.write(&at("db/etcd/name"), "new");
        set_aside(&node, "id").unwrap();
        let paths = ["db/etcd-before-id/name", "db/etcd/name", "db/snapshots/s", "tls-before-id/ca"];
        assert_eq!(paths.map(|path| files.read(&at(path))), ["old", "new", "s", "ca"]);
    }
}
