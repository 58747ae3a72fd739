//! Where the runner goes beyond AnsibleModule.

use serde_json::{Value, json};

use crate::{run, run_bytes};

fn refusal(arguments: Value) -> String {
    run("echo", arguments)["msg"].as_str().unwrap().to_owned()
}

#[test]
fn an_unknown_option_names_the_nearest_real_one() {
    assert!(refusal(json!({"Persent": 1})).ends_with(" Did you mean 'percent' for 'Persent'?"));
    assert!(refusal(json!({"node": {"name": "a", "wieght": 1}})).ends_with(" Did you mean 'weight' for 'wieght'?"));
    assert!(!refusal(json!({"zzz": 1})).contains("Did you mean"));
    assert_eq!(run("echo", json!({"zzz": 1, "_ansible_ignore_unknown_opts": true}))["failed"], Value::Null);
}

#[test]
fn integers_keep_their_bounds() {
    assert_eq!(refusal(json!({"percent": "0"})), "value of percent must be at least 1, got: 0");
    assert_eq!(refusal(json!({"percent": 101})), "value of percent must be at most 100, got: 101");
    assert!(refusal(json!({"number": "1e999999999999"})).starts_with("value of number must be at most"));
    assert_eq!(run("echo", json!({"percent": 100}))["options"]["percent"], 100);
}

#[test]
fn a_long_run_of_digits_keeps_them_all() {
    let digits = "123456789012345678901234567890";
    let reply = run_bytes("echo", format!(r#"{{"text": {digits}, "texts": ["\" {digits} ",-{digits}]}}"#));
    assert_eq!(reply["options"]["text"], digits);
    assert_eq!(reply["options"]["texts"], json!([format!("\" {digits} "), format!("-{digits}")]));
}

#[test]
fn blank_parsed_text_counts_as_not_given() {
    let options = &run("echo", json!({"address": "", "raw": 1, "text": ""}))["options"];
    assert_eq!((&options["address"], &options["text"]), (&Value::Null, &json!("")));
    assert_eq!(refusal(json!({"address": "x"})), "argument 'address' is invalid: invalid IP address syntax");
}

#[test]
fn a_typed_mapping_converts_scalars_only() {
    assert_eq!(run("echo", json!({"labels": {"a": 1}}))["options"]["labels"], json!({"a": "1"}));
    assert_eq!(refusal(json!({"labels": {"a": [1]}})), "argument 'labels.a' is invalid: expected a string");
}

#[test]
fn registered_results_pass_through_to_serde() {
    let states = [json!({"installed": true, "changed": false}), Value::Null, json!("")];
    let nodes: Vec<_> = states.iter().cycle().take(5000).map(|state| json!({"name": "n", "state": state})).collect();
    let echoed = run("echo", json!({"nodes": nodes}));
    let received: Vec<_> = echoed["options"]["nodes"].as_array().unwrap().iter().map(|node| &node["state"]).collect();
    assert_eq!(received.len(), 5000);
    assert_eq!(received[..3], [&json!({"installed": true}), &Value::Null, &Value::Null]);

    let wrong = json!({"nodes": [{"name": "a"}, {"name": "b", "state": {"installed": "a secret"}}]});
    assert_eq!(refusal(wrong), "argument 'nodes[1].state.installed' is invalid: expected a boolean");
}
