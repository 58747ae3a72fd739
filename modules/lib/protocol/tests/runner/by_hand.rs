use std::io;

use crate::{example, reply};

fn typed(name: &str, words: &[&str]) -> (i32, String) {
    let output = example(name).args(words).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn lists_results_and_says_that_nothing_was_found() {
    let report = "text     a=b?[2J\napplied  no\n\nNo findings.\n";
    assert_eq!(typed("drill", &["act=nothing", "text=a=b\x1b[2J"]), (0, report.into()));
}

#[test]
fn an_error_finding_is_masked_and_sets_the_exit_code() {
    let words = ["act=find", "text=is hunter2-hunter2", "token=hunter2-hunter2"];
    let finding = "error [drill.server] is ********\n  evidence: is ********\n  remedy: Carry on.\n";
    assert_eq!(typed("drill", &words), (1, format!("text     is ********\napplied  no\n\n{finding}")));
    assert_eq!(reply(&example("drill").args(words).arg("--json").output().unwrap())["text"], "is ********");
}

#[test]
fn a_failure_gives_its_cause_once() {
    assert_eq!(typed("drill", &[]), (1, "Failed: missing required arguments: act\n".into()));
    let (code, report) = typed("drill", &["act=fail", "text=why"]);
    assert_eq!((code, report.matches("[drill.server]").count()), (1, 1));
}

#[test]
fn check_and_diff_show_what_would_change() {
    let (code, report) = typed("drill", &["--check", "act=write", "text=new", "--diff"]);
    assert!(
        report.ends_with(
            "--- dest\n- old\n+ new\n\nwarning: new\n\nNo findings.\n\nWould change; nothing was touched.\n"
        ),
        "{report}"
    );
    assert_eq!(code, 0);
}

#[test]
fn a_mistyped_command_runs_nothing_and_is_not_quoted() {
    for word in ["--hunter2", "hunter2", "act=hunter2"] {
        let (code, message) = typed("drill", &["act=panic", word]);
        assert!(code == 2 && message.starts_with("drill: argument 2 ") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn help_is_wrapped_plain_text() {
    let (code, help) = typed("echo", &["--help"]);
    assert_eq!(code, 0);
    assert!(help.lines().all(|line| line.len() <= 80), "{help}");
    for expected in ["home (path; default: ~/echo)", "fast: As quickly", "      name (str; required)", "with nodes."] {
        assert!(help.contains(expected), "{expected} is not in {help}");
    }
    assert!(typed("drill", &["--help"]).1.contains("dest (path)"), "a path in a flattened struct");
    assert_eq!(typed("echo", &["--version"]), (0, format!("echo {}\n", env!("CARGO_PKG_VERSION"))));
}

#[test]
fn a_closed_stdout_is_no_panic() {
    for word in ["--help", "--json", "text=a"] {
        let (_, writer) = io::pipe().unwrap();
        let output = example("echo").arg(word).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}
