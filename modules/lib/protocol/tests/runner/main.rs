//! Runs the example modules as Ansible and people do. Coercion is compared with Ansible's in tests/test_coercion.py.

#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

mod by_hand;
mod options;
mod replies;

use std::fs;
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

/// Cargo tells a test where its crate's binaries are, but not its examples.
static EXAMPLES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let arguments =
        ["build", "--quiet", "--package=protocol", "--examples", "--message-format=json-render-diagnostics"];
    let build = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(build.status.success(), "{}", String::from_utf8_lossy(&build.stderr));
    let messages = serde_json::Deserializer::from_slice(&build.stdout).into_iter::<Value>();
    messages.filter_map(|message| message.unwrap()["executable"].as_str().map(str::to_owned)).collect()
});

fn example(name: &str) -> Command {
    Command::new(EXAMPLES.iter().find(|path| path.ends_with(name)).unwrap())
}

/// Checks what holds for every reply: one ASCII object, nothing on stderr, and an exit code that agrees with it.
fn reply(output: &Output) -> Value {
    assert!(output.stdout.is_ascii());
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
    let failed = reply["failed"] == true;
    assert_eq!(output.status.code(), Some(failed.into()));
    assert!(reply["changed"].is_boolean());
    assert!(!failed || (reply["msg"].is_string() && reply["findings"].is_array()), "{reply}");
    reply
}

fn run_bytes(name: &str, arguments: impl AsRef<[u8]>) -> Value {
    let file = tempfile::Builder::new().prefix("a=b").tempfile().unwrap();
    fs::write(&file, arguments).unwrap();
    reply(&example(name).arg(file.path()).output().unwrap())
}

fn run(name: &str, arguments: Value) -> Value {
    run_bytes(name, arguments.to_string())
}
