//! Runs the executable under temporary roots, on releases that the tests build. Some tests mount, and need root.

#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

mod absent;
mod endurance;
mod present;
mod refusals;
mod release;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use testkit::{Node, Value, failed, json};

use crate::release::Release;

const MODULE: &str = env!("CARGO_BIN_EXE_rke2_install");
const OLD: &str = "v1.33.4+rke2r1";
const NEW: &str = "v1.33.5+rke2r1";
const BINARY: &str = "/usr/local/bin/rke2";
const IMAGES: &str = "/var/lib/rancher/rke2/agent/images";
const RECORD: &str = "/var/lib/drover/install.json";

fn with(mut arguments: Value, more: &Value) -> Value {
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

fn in_check_mode(arguments: &Value) -> Value {
    with(json!({"_ansible_check_mode": true}), arguments)
}

/// Runs in check mode, for real and once more. The first must predict the second, and the third find nothing to do.
#[track_caller]
fn converge(node: &Node, arguments: &Value) -> Value {
    let before = node.contents();
    let predicted = node.run(MODULE, in_check_mode(arguments));
    assert!(node.contents() == before, "check mode changed the node");
    let reply = node.run(MODULE, arguments.clone());
    assert!(!failed(&reply), "{reply:#}");
    for result in ["changed", "version", "prefix", "images", "removed", "findings"] {
        assert_eq!(predicted[result], reply[result], "{result}");
    }
    let after = node.contents();
    let again = node.run(MODULE, arguments.clone());
    assert!(!failed(&again) && again["changed"] == false && node.contents() == after, "{again:#}");
    reply
}

#[track_caller]
fn install(node: &Node, release: &Release) -> Value {
    converge(node, &release.arguments())
}

/// Expects the same failure in check mode and for real, and a node that is left exactly as it was.
#[track_caller]
fn refuse(node: &Node, arguments: &Value, ids: &[&str]) -> String {
    let before = node.contents();
    let replies = [in_check_mode(arguments), arguments.clone()].map(|arguments| node.run(MODULE, arguments));
    for reply in &replies {
        assert!(failed(reply) && reply["changed"] != true, "{reply:#}");
        assert_eq!(testkit::finding_ids(reply), ids, "{reply:#}");
    }
    assert!(node.contents() == before, "a failed run changed the node");
    replies[1]["msg"].as_str().unwrap().to_owned()
}

fn installed(version: &str) -> Node {
    let node = Node::default();
    assert!(!failed(&node.run(MODULE, Release::new(version).arguments())));
    node
}

/// The node's files, without folders and without the record.
fn files(node: &Node) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = node.contents();
    files.retain(|path, _| !node.root().join(path).is_dir() && !path.starts_with("var/lib/drover"));
    files
}

fn names(node: &Node, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(node.path(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Runs the module in a mount namespace of its own, between two scripts that start in the node's root.
fn run_with_mounts(node: &Node, before: &str, arguments: &Value, after: &str) -> Value {
    let arguments = with(json!({"root": node.root()}), arguments).to_string();
    let script = format!("set -e\n{before}\nprintf %s \"$1\" | \"$0\" - || true\n{after}");
    let mut unshare = Command::new("unshare");
    unshare.args(["--mount", "--propagation=private", "sh", "-c", &script, MODULE, &arguments]);
    let output = unshare.current_dir(node.root()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    str::from_utf8(&output.stdout).unwrap().parse().unwrap()
}
