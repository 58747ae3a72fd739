//! Fleets for the tests, built from the JSON that the modules return.

mod properties;
mod stories;

use serde_json::{Value, json};

use crate::options::Results;

const OLD: &str = "v1.33.4+rke2r1";
const NEW: &str = "v1.34.3+rke2r1";

/// A host with nothing on it. Names are `sN` for servers and `aN` for agents.
fn empty(name: &str) -> Value {
    let (role, network) = if name.starts_with('s') { ("server", 0) } else { ("agent", 1) };
    json!({"name": name, "role": role, "state": {
        "installed": false, "has_datastore": false, "node_name": name,
        "addresses": [format!("10.0.{network}.{}", &name[1..])],
        "service": {"load_state": "not-found", "active_state": "inactive"},
    }})
}

fn up(name: &str, version: &str) -> Value {
    let state = json!({
        "installed": true, "version": version, "running_version": version, "ca_sha256": "aa",
        "has_datastore": name.starts_with('s'), "server": "https://10.0.0.9:9345",
        "service": {"load_state": "loaded", "active_state": "active", "enabled": true},
    });
    with(empty(name), json!({ "state": state }))
}

fn stopped(name: &str, version: &str) -> Value {
    with(up(name, version), json!({"state": {"running_version": null, "service": {"active_state": "inactive"}}}))
}

fn stuck(node: Value) -> Value {
    with(node, json!({"state": {"service": {"load_state": "loaded", "active_state": "activating"}}}))
}

fn unknown(name: &str) -> Value {
    with(empty(name), json!({"state": null}))
}

fn unmanaged(node: Value) -> Value {
    with(node, json!({"managed": false}))
}

fn reconfigured(node: Value) -> Value {
    with(node, json!({"config": {"files": ["config.yaml"], "restart_reasons": ["config"]}}))
}

/// Merges `changes` into `base`, at every depth.
fn with(mut base: Value, changes: Value) -> Value {
    let (Value::Object(fields), true) = (&changes, base.is_object()) else { return changes };
    for (key, value) in fields {
        base[key] = with(base[key].take(), value.clone());
    }
    base
}

fn plan(nodes: &[Value], options: Value) -> Results {
    crate::decide(&serde_json::from_value(with(json!({ "nodes": nodes }), options)).unwrap())
}
