//! Runs the executable: against trees under a root, and against a supervisor on loopback.

#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

mod config;
mod host_checks;
mod join;
mod k3s;
mod supervisor;

use testkit::Value;

const PREFLIGHT: &str = env!("CARGO_BIN_EXE_rke2_preflight");

/// The error and warning findings, in order.
fn verdict(reply: &Value) -> String {
    let findings = reply["findings"].as_array().unwrap_or_else(|| panic!("no findings in {reply}"));
    let findings = findings.iter().filter(|finding| finding["severity"] != "info");
    let words = |it: &Value| format!("{} {}", it["severity"].as_str().unwrap(), it["id"].as_str().unwrap());
    findings.map(words).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn assert_finds(reply: &Value, expected: &str, mentions: &str) {
    assert_eq!(verdict(reply), expected, "{reply:#}");
    assert!(reply["findings"].to_string().contains(mentions), "no {mentions:?} in {reply:#}");
}

#[track_caller]
fn assert_passes(reply: &Value) {
    assert_finds(reply, "", "");
}
