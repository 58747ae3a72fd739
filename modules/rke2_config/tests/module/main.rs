//! Runs the executable against a temporary root.

#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

mod adoption;
mod checks;
mod secrets;
mod writing;

use testkit::{Node, Value, failed, finding_ids, json};

const CONFIG: &str = "/etc/rancher/rke2/config.yaml";
const REGISTRIES: &str = "/etc/rancher/rke2/registries.yaml";
const ENV: &str = "/etc/default/rke2-server";
const UNIT: &str = "/etc/systemd/system/rke2-server.service";
const MANIFESTS: &str = "/var/lib/rancher/rke2/server/manifests";

fn run(node: &Node, mut arguments: Value) -> Value {
    arguments["_ansible_diff"] = json!(true);
    node.run(env!("CARGO_BIN_EXE_rke2_config"), arguments)
}

/// Also shows that check mode predicts the run, and that a second run changes nothing.
#[track_caller]
fn converge(node: &Node, arguments: Value) -> Value {
    let before = node.contents();
    let mut dry = arguments.clone();
    dry["_ansible_check_mode"] = json!(true);
    let predicted = run(node, dry);
    assert_eq!(node.contents(), before, "check mode wrote something");

    let reply = run(node, arguments.clone());
    assert!(!failed(&reply), "{reply:#}");
    assert_eq!(predicted, reply);
    let again = run(node, arguments);
    assert_eq!((&again["changed"], &again["restart_reasons"]), (&json!(false), &json!([])), "{again:#}");
    reply
}

#[track_caller]
fn refused(node: &Node, arguments: Value, ids: &[&str]) -> Value {
    let before = node.contents();
    let reply = run(node, arguments);
    assert!(failed(&reply), "{reply:#}");
    assert_eq!(finding_ids(&reply), ids, "{reply:#}");
    assert_eq!(node.contents(), before, "a refused run wrote something");
    reply
}
