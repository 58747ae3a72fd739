use std::fs::{self, File};
use std::io::{self, Write};

use serde_json::json;

use crate::{example, reply, run, run_bytes};

const TOKEN: &str = "hunter2-hunter2";

#[test]
fn check_mode_predicts_the_change_without_making_it() {
    let folder = tempfile::tempdir().unwrap();
    let dest = folder.path().join("file");
    let dry = run(
        "drill",
        json!({"act": "write", "dest": dest, "text": "new", "_ansible_check_mode": true, "_ansible_diff": true}),
    );
    let diff =
        json!([{"before_header": "dest", "after_header": "dest", "before": "kept\nold\n", "after": "kept\nnew\n"}]);
    assert_eq!(
        dry,
        json!({"changed": true, "text": "new", "applied": false, "findings": [], "diff": diff, "warnings": ["new"]})
    );
    let garbled = run("drill", json!({"act": "write", "dest": dest, "_ansible_check_mode": "perhaps"}));
    assert_eq!(garbled["msg"], "_ansible_check_mode must be true or false");
    assert!(!dest.exists());

    let real = run("drill", json!({"act": "write", "dest": dest, "text": "new", "_ansible_future": 1}));
    assert_eq!(real, json!({"changed": true, "text": "new", "applied": true, "findings": [], "warnings": ["new"]}));
    assert_eq!(fs::read_to_string(dest).unwrap(), "new");
}

#[test]
fn reads_stdin_with_a_bom_and_answers_in_ascii() {
    let text = "é\u{2028}\u{85}🐑";
    let (reader, mut writer) = io::pipe().unwrap();
    write!(writer, "\u{feff}{}\r\n", json!({"act": "nothing", "text": text})).unwrap();
    drop(writer);
    let reply = reply(&example("drill").arg("-").stdin(reader).output().unwrap());
    assert_eq!(reply, json!({"changed": false, "text": text, "applied": false, "findings": []}));
}

#[test]
fn a_failure_carries_findings_and_results_and_admits_changes() {
    let failed = run("drill", json!({"act": "fail", "text": "why"}));
    assert_eq!(failed["msg"], "error [drill.server] why\n  evidence: why\n  remedy: Carry on.");
    assert_eq!(
        json!([failed["changed"], failed["text"], failed["findings"][0]["id"]]),
        json!([false, "why", "drill.server"])
    );
    let late = run("drill", json!({"act": "fail_after_changes", "text": "why"}));
    assert_eq!(late, json!({"changed": true, "failed": true, "msg": "why", "findings": []}));
}

#[test]
fn a_panic_on_any_thread_is_a_reply_without_its_text() {
    for act in ["panic", "panic_on_thread"] {
        let reply = run("drill", json!({"act": act, "text": TOKEN}));
        assert!(reply["msg"].as_str().unwrap().contains("internal error at modules/lib/protocol/examples/drill.rs"));
        assert!(!reply.to_string().contains(TOKEN));
    }
}

#[test]
fn secrets_reach_no_part_of_the_reply() {
    let dest = tempfile::NamedTempFile::new().unwrap();
    for source in ["token", "discovered"] {
        for act in ["nothing", "find", "write", "fail", "fail_after_changes"] {
            let text = format!("x{TOKEN}x");
            let arguments =
                json!({"act": act, source: TOKEN, "text": text, "dest": dest.path(), "_ansible_diff": true});
            let reply = run("drill", arguments).to_string();
            assert!(reply.contains("x********x") && !reply.contains(TOKEN), "{reply}");
        }
    }
    assert_eq!(fs::read_to_string(dest).unwrap(), "x********x");
    let refused = run("drill", json!({"act": TOKEN, "token": TOKEN}));
    assert!(refused["msg"].as_str().unwrap().ends_with("got: ********"));
}

#[test]
fn a_weak_secret_leaves_what_programs_read_intact() {
    let reply = run("drill", json!({"act": "find", "token": "server", "text": "server"}));
    assert_eq!(reply["text"], "server");
    assert_eq!(reply["findings"][0]["id"], "drill.server");
    assert_eq!(reply["findings"][0]["summary"], "********");
}

#[test]
fn bad_input_is_refused_without_being_quoted() {
    let with = |value: &str| format!(r#"{{"token": "{TOKEN}", "raw": {value}}}"#).into_bytes();
    let cases = [
        (with("NaN"), "not valid JSON"),
        (with("-Infinity"), "not valid JSON"),
        (with(r#""a\udcffb""#), "not valid JSON"),
        (with(&"[".repeat(100_000)), "not valid JSON"),
        (TOKEN.into(), "not valid JSON"),
        (Vec::new(), "not valid JSON"),
        (json!([TOKEN]).to_string().into(), "one JSON object"),
        (b"\xff\xfe{\0}\0".into(), "not UTF-8"),
        (json!({"mapping": format!("{{'{TOKEN}': {}", "[".repeat(100_000))}).to_string().into(), "unable to evaluate"),
    ];
    for (input, expected) in cases {
        let reply = run_bytes("echo", input).to_string();
        assert!(reply.contains(expected) && !reply.contains(TOKEN), "{reply}");
    }
}

#[test]
fn a_missing_or_oversized_file_is_a_reply() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("args");
    let msg = || reply(&example("echo").arg(&path).output().unwrap())["msg"].to_string();
    assert!(msg().contains("No such file"));
    File::create(&path).unwrap().set_len((64 << 20) + 1).unwrap();
    assert!(msg().contains("limit of 64 MiB"));
}
