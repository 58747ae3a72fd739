//! The snapshots that a server has.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use finding::Finding;
use host::command;
use host::node::Node;
use rke2::faults;

use crate::options::{Options, Snapshot};
use crate::program;

pub fn folder(node: &Node) -> PathBuf {
    // RKE2 works in its `server` folder, which is where a relative path starts.
    node.data_dir().join("server").join(node.settings.config.string("etcd-snapshot-dir").unwrap_or("db/snapshots"))
}

/// As RKE2 lists them; failing that, the folder's, with a finding that says so.
pub fn list(node: &Node, options: &Options) -> Result<(Vec<Snapshot>, Option<Finding>), Finding> {
    let why = match ask(node, options) {
        Ok(snapshots) => return Ok((snapshots, None)),
        Err(why) => why,
    };
    let doubt = match options.uses_s3(node) {
        true => faults::SNAPSHOT_FAILED.warning("RKE2 gave no list, so the snapshots in S3 are left out"),
        false => faults::CHECK_UNKNOWN.info("RKE2 gave no list, so this is the content of the snapshot folder"),
    };
    let doubt = doubt.evidence(why.summary).evidence_lines(why.evidence);
    Ok((in_folder(node)?, Some(doubt.remedy("For RKE2's own list, its unit must be up."))))
}

fn ask(node: &Node, options: &Options) -> Result<Vec<Snapshot>, Finding> {
    let output = command::run(&mut program::snapshot_command(node, "ls", options.uses_s3(node))?, options.limit())?;
    let listed = output.status.success().then(|| parse_table(&output.stdout)).flatten();
    listed.ok_or_else(|| program::failure("`etcd-snapshot ls` printed no list", &output))
}

/// `None` for a layout that is not known.
fn parse_table(table: &str) -> Option<Vec<Snapshot>> {
    let mut lines = table.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.find(|line| line.split_whitespace().eq(["Name", "Location", "Size", "Created"]))?;
    let row = |line: &str| {
        // Names and locations may hold spaces.
        let (rest, created) = line.rsplit_once(' ')?;
        let (rest, size) = rest.trim_end().rsplit_once(' ')?;
        let (name, location) = rest.split_at(rest.find(" file://").or_else(|| rest.find(" s3://"))?);
        let (name, location) = (name.trim().into(), location.trim().into());
        Some(Snapshot { name, location, size: size.parse().ok(), created: Some(created.into()) })
    };
    lines.map(row).collect()
}

fn in_folder(node: &Node) -> host::Result<Vec<Snapshot>> {
    let mut snapshots = Vec::new();
    // etcd writes a snapshot under the suffix `.part` until it is whole.
    for path in node.root.list(folder(node))?.iter().filter(|path| path.extension().is_none_or(|it| it != "part")) {
        snapshots.extend(node.root.metadata(path)?.filter(Metadata::is_file).map(|file| describe(path, Some(&file))));
    }
    snapshots.sort_by(|a, b| a.created.cmp(&b.created));
    Ok(snapshots)
}

pub fn describe(path: &Path, file: Option<&Metadata>) -> Snapshot {
    Snapshot {
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        location: format!("file://{}", path.display()),
        size: file.map(Metadata::len),
        created: file.and_then(|file| jiff::Timestamp::from_second(file.mtime()).ok()).map(|time| time.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use host::Root;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_empty_list_differs_from_no_list() {
        assert_eq!(parse_table("Name Location Size Created\n"), Some(Vec::new()));
        assert_eq!(parse_table(""), None);
        assert_eq!(parse_table("Name Location Size Created\nsomething else\n"), None);
    }

    #[test]
    fn the_folder_is_the_configured_one_and_only_whole_files_count() {
        let files = testkit::Node::default();
        files.write("/etc/rancher/rke2/config.yaml", "etcd-snapshot-dir: /backup\n");
        files.write("/backup/a", "123").write("/backup/b.part", "1").mkdir("/backup/c");
        let found = in_folder(&Node::read(Root::new(files.root()).unwrap(), None)).unwrap();
        assert_eq!(
            found.iter().map(|it| (&*it.location, it.size)).collect::<Vec<_>>(),
            [("file:///backup/a", Some(3))]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn reads_any_row(name in "[a-zé][a-z .-]{0,9}[0-9]", place in "(file:///|s3://)[a-z ]{1,9}/", size: u64, gap in " {1,4}") {
            let (location, created) = (format!("{place}{name}"), "2026-01-02T03:04:05Z");
            let table = format!("Name{gap}Location Size Created\n{name}{gap}{location}{gap}{size}{gap}{created}\n");
            let expected = Snapshot { name, location, size: Some(size), created: Some(created.into()) };
            prop_assert_eq!(parse_table(&table), Some(vec![expected]));
        }
    }
}
