//! The options, and the config rules as this module applies them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use testkit::{Node, Value, failed, finding_ids, json};

use crate::{PREFLIGHT, assert_finds, assert_passes};

const CONFIG: &str = "/etc/rancher/rke2/config.yaml";

fn check(node: &Node, mut options: Value) -> Value {
    options["checks"] = json!(["config"]);
    node.run(PREFLIGHT, options)
}

#[test]
fn each_case_gives_its_answer_however_it_is_passed() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases");
    let answers = fs::read_to_string(cases.join("expected.tsv")).unwrap();
    let rows: Vec<Vec<_>> =
        answers.lines().filter(|row| row.starts_with("config/")).map(|row| row.split('\t').collect()).collect();
    assert_eq!(rows.len(), fs::read_dir(cases.join("config")).unwrap().count());
    for row in rows {
        let (path, role) = (cases.join(row[0]), row[1]);
        let text = fs::read_to_string(&path).unwrap();
        let replies = [
            testkit::run(PREFLIGHT, &json!({"role": role, "checks": ["config"], "config_path": path})),
            check(
                &Node::default(),
                json!({"role": role, "content": format!("\u{feff}{}", text.replace('\n', "\r\n"))}),
            ),
            check(Node::default().write(CONFIG, &text), json!({"role": role})),
        ];
        let expected: BTreeSet<_> = row[2].split(' ').filter(|id| *id != "-").collect();
        for reply in replies {
            assert_eq!(BTreeSet::from_iter(finding_ids(&reply)), expected, "{}: {reply:#}", row[0]);
        }
    }
}

#[test]
fn fail_on_and_ignore_decide_what_fails() {
    let fails = |options| failed(&check(&Node::default(), options));
    let (error, warning) = ("cni: weave", "debug: true\ndebug: true");
    assert!(fails(json!({"content": error})));
    assert!(!fails(json!({"content": error, "fail_on": "never"})));
    assert!(!fails(json!({"content": error, "ignore": ["config.value"]})));
    assert!(!fails(json!({"content": warning})));
    assert!(fails(json!({"content": warning, "fail_on": "warning"})));
    assert!(fails(json!({"content": "", "config": {}})));
    assert!(failed(&Node::default().run(PREFLIGHT, json!({"checks": []}))));
}

#[test]
fn kept_keys_may_be_absent_and_are_checked_if_present() {
    let (node, options) = (Node::default(), json!({"role": "agent", "config": {}, "keep": ["server", "token"]}));
    assert_passes(&check(&node, options.clone()));
    assert!(failed(&check(&node, json!({"role": "agent", "config": {}}))));
    node.write(CONFIG, "server: http://127.0.0.2:9345\ntoken: a-secret\nnode-name: not_kept");
    assert_finds(&check(&node, options), "error config.server_url", "https");
}

#[test]
fn proposed_files_are_checked_with_the_drop_ins_and_nothing_is_written() {
    let node = Node::default();
    node.write(&format!("{CONFIG}.d/10.yaml"), "node-name: a_b");
    let before = node.contents();
    let options = json!({"config": {}, "registries": {"mirrors": ["a"]}, "env": {"RKE2_CNI": "weave"}});
    let reply = node.run(PREFLIGHT, options);
    assert_eq!(
        BTreeSet::from_iter(finding_ids(&reply)),
        ["config.node_name", "config.registries", "config.value"].into()
    );
    assert_eq!(node.contents(), before);
    assert_passes(&check(&Node::default(), json!({"config": {}, "registries": {}, "env": {}})));
}

#[test]
fn a_config_file_that_is_not_there_is_no_pass() {
    let node = Node::default();
    assert!(failed(&check(&node, json!({"config_path": node.path("absent.yaml")}))));
}

#[test]
fn hostile_files_get_a_clear_answer() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let bomb = "a0: &a0 [x]\n".to_owned() + &(1..30).map(level).collect::<String>();
    let deep = format!("tls-san: {}{}", "[".repeat(200_000), "]".repeat(200_000));
    let junk: Vec<u8> = (0..100_000_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    for content in [bomb.into_bytes(), deep.into_bytes(), junk] {
        for checks in ["config", "host", "join"] {
            let reply = Node::default().write(CONFIG, &content).run(PREFLIGHT, json!({"checks": [checks]}));
            assert!(failed(&reply) && finding_ids(&reply)[0] == "config.syntax", "{reply:#}");
            assert!(reply.to_string().len() < 8000);
        }
    }
}

#[test]
fn planted_secrets_reach_no_reply() {
    let node = Node::default();
    node.write("/etc/default/rke2-server", "HTTPS_PROXY=http://me:planted-1@127.0.0.1:9\nRKE2_AGENT_TOKEN=planted-2");
    for content in [
        "server: https://me:planted-3@lb.invalid\ntoken: K10planted-4\ntokn: planted-5",
        "token: planted-6\ntoken: {planted-7: planted-8}",
        "token: \"planted-9\nagent-token: [planted-10",
    ] {
        let reply = node.run(PREFLIGHT, json!({"content": content}));
        assert!(failed(&reply) && !reply.to_string().contains("planted"), "{reply:#}");
    }
}

#[test]
fn by_hand_it_prints_a_report_and_exits_by_the_findings() {
    let by_hand = |config: &str| {
        let node = Node::default();
        let root = format!("root={}", node.write(CONFIG, config).root().display());
        let output = Command::new(PREFLIGHT).args(["role=server", &root]).output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    let (passed, report) = by_hand("node-name: a_b");
    assert!(!passed && report.contains("error [config.node_name]") && report.contains("remedy: "), "{report}");
    assert!(by_hand("node-name: a-b").0);
}
