//! Files that a person hands over.

use std::fs;
use std::path::Path;
use std::process::Command;

use testkit::{failed, finding_ids};

use super::*;

#[test]
fn every_case_gives_its_answer() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases");
    let table = fs::read_to_string(cases.join("expected.tsv")).unwrap();
    let rows: Vec<Vec<_>> =
        table.lines().filter(|row| row.starts_with("logs/")).map(|row| row.split('\t').collect()).collect();
    assert_eq!(rows.len(), fs::read_dir(cases.join("logs")).unwrap().count());
    for row in rows {
        let reply = testkit::run(DIAGNOSE, &json!({"logs": [cases.join(row[0])], "role": row[1]}));
        assert_eq!(finding_ids(&reply), row[2].split(' ').filter(|id| *id != "-").collect::<Vec<_>>(), "{}", row[0]);
        assert!(!failed(&reply) && reply["changed"] == false, "{reply}");
    }
}

#[test]
fn the_node_is_not_read_and_findings_can_be_waived() {
    let node = Node::default();
    node.write(CONFIG, "a: [").write("/log", WRONG_CA);
    let run = |ignore: &[&str]| node.run(DIAGNOSE, json!({"logs": [node.path("/log")], "ignore": ignore}));
    assert_eq!(finding_ids(&run(&[])), ["join.ca_mismatch"]);
    assert_eq!(run(&["join.ca_mismatch"])["findings"], json!([]));
}

#[test]
fn with_no_known_cause_it_says_so_and_shows_the_last_errors() {
    let reply = diagnose_log("ERRO[0001] gremlin 1\nERRO[0002] gremlin 2\nINFO[0003] tea\n");
    assert_eq!(reply["last_errors"], json!(["rke2: gremlin 2 (2 times)"]));
    assert_eq!(reply["findings"][0]["id"], "check.no_cause");
    assert_eq!(reply["findings"][0]["evidence"], reply["last_errors"]);
}

#[test]
fn a_gzip_file_that_is_cut_short_is_read_as_far_as_it_goes() {
    let whole = gzip(WRONG_CA.as_bytes());
    let reply = diagnose_log([&whole[..], &whole[..20]].concat());
    assert_eq!(finding_ids(&reply), ["join.ca_mismatch"]);
    assert_eq!(reply["findings"][1]["id"], "check.unknown");
}

#[test]
fn it_fails_only_when_there_is_nothing_to_read() {
    let node = Node::default();
    node.write("/log", WRONG_CA).write("/system.journal", "LPKSHHRH");
    let run =
        |names: &[&str]| node.run(DIAGNOSE, json!({"logs": names.iter().map(|it| node.path(it)).collect::<Vec<_>>()}));
    assert!(!failed(&run(&["/absent", "/log"])));
    let reply = run(&["/absent", "/system.journal"]);
    assert!(failed(&reply) && reply["msg"].as_str().unwrap().contains("journalctl --file"), "{reply}");
}

#[test]
fn by_hand_it_prints_a_report_and_exits_by_what_it_found() {
    for (log, code, words) in
        [(WRONG_CA, 1, "error [join.ca_mismatch]"), ("INFO[0009] rke2 is up and running", 0, "RKE2 is up")]
    {
        let node = Node::default();
        let argument = format!("logs={}", node.write("/log", log).path("/log").display());
        let output = Command::new(DIAGNOSE).arg(argument).output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(String::from_utf8(output.stdout).unwrap().contains(words));
    }
}

/// A line of 256 MiB, then routine lines among which are errors that all differ, then the fault.
#[test]
fn a_gigabyte_fits_in_64_megabytes() {
    const MIB: usize = 1 << 20;
    let mut routine = String::new();
    for number in 0..50_u8 {
        routine += &format!("ERRO[0001] gremlin {}\n", char::from(b'A' + number));
        routine += &"Mar 02 10:15:01 cp-1 rke2[811]: level=info msg=\"Reconciling snapshots\"\n".repeat(300);
    }
    assert!(routine.len() >= MIB);
    let log =
        [gzip(&[b'x'; MIB]).repeat(256), gzip(routine.as_bytes()).repeat(768), gzip(WRONG_CA.as_bytes())].concat();
    let node = Node::default();
    node.write("/log.gz", log);

    // The kernel refuses the process more heap than this, and the stack and code take little beside it.
    let mut limited = Command::new("/bin/sh");
    limited.args(["-c", "ulimit -d 32768 && exec \"$@\"", "sh", DIAGNOSE, "logs=log.gz", "bundle=support.tar.gz"]);
    let output = limited.current_dir(node.root()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("error [join.ca_mismatch]") && report.contains("Changed."), "{output:?}");
}
