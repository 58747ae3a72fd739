//! The support archive.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use flate2::read::GzDecoder;
use testkit::failed;

use super::*;

const BUNDLE: &str = "/out/support.tar.gz";

fn members(node: &Node) -> BTreeMap<String, String> {
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(node.path(BUNDLE)).unwrap()));
    let entries = archive.entries().unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.path().unwrap().display().to_string(), io::read_to_string(entry).unwrap())).collect()
}

#[test]
fn it_holds_the_findings_the_config_and_the_ends_of_the_logs() {
    let node = server();
    node.write(CONFIG, "node-name: cp_1\n").write(KUBELET_LOG, format!("first\n{}last\n", "middle\n".repeat(200_000)));
    let reply = node.run(DIAGNOSE, json!({"bundle": node.path(BUNDLE)}));
    assert_eq!((&reply["changed"], node.mode(BUNDLE)), (&json!(true), 0o600));

    let members = members(&node);
    let diagnosis: Value = members["rke2-support/diagnosis.json"].parse().unwrap();
    assert_eq!((&diagnosis["format"], &diagnosis["findings"]), (&json!(1), &reply["findings"]));
    let file = |path: &str| &members[&format!("rke2-support/node{path}")];
    assert_eq!((file(CONFIG), file(UNIT)), (&node.read(CONFIG), &node.read(UNIT)));
    let log = file(KUBELET_LOG);
    assert!(log.starts_with("middle\n") && log.ends_with("last\n") && log.len() <= 1 << 20);
}

#[test]
fn check_mode_predicts_it_and_writes_nothing() {
    let node = server();
    let before = node.contents();
    assert_eq!(node.run(DIAGNOSE, json!({"bundle": node.path(BUNDLE), "_ansible_check_mode": true}))["changed"], true);
    assert_eq!(node.contents(), before);
}

#[test]
fn it_never_replaces_a_folder() {
    let node = server();
    assert!(failed(&node.run(DIAGNOSE, json!({"bundle": node.path("/usr"), "_ansible_check_mode": true}))));
}

#[test]
fn planted_secrets_are_in_no_reply_and_no_bundle() {
    let sound = "token: PLANTEDtoken\nagent-token: >-\n  PLANTEDagent\n# token: PLANTEDold\n";
    for config in [sound.to_owned(), format!("tls-san: [a\n{sound}"), format!("\ta: \"\n{sound}").replace('\n', "\r\n")]
    {
        let node = server();
        node.write(CONFIG, &config)
            .write(
                "/etc/default/rke2-server",
                "HTTPS_PROXY=http://u:PLANTEDproxy@proxy:3128\nAWS_SECRET_ACCESS_KEY=PLANTEDaws\n",
            )
            .write(
                "/etc/rancher/rke2/registries.yaml",
                "configs:\n  r:\n    auth: {username: u, password: PLANTEDregistry}\n",
            )
            .write("/etc/rancher/node/password", "PLANTEDnode\n")
            .write("/var/lib/rancher/rke2/server/token", "K100a::server:PLANTEDstored\n")
            .write(
                "/etc/systemd/system/rke2-server.service.d/a.conf",
                "[Service]\nEnvironment=\"RKE2_TOKEN=PLANTEDunit\"\n",
            );
        let known =
            "PLANTEDtoken PLANTEDagent PLANTEDproxy PLANTEDaws PLANTEDregistry PLANTEDnode PLANTEDstored PLANTEDunit";
        let shaped = "K101b::node:PLANTEDother Authorization: Bearer PLANTEDbearer password=PLANTEDpair";
        node.write(
            KUBELET_LOG,
            format!("E0302 10:15:09.000000 9 run.go:1] failed to parse kubelet flag {known} {shaped}\n"),
        );

        let reply = node.run(DIAGNOSE, json!({"bundle": node.path(BUNDLE), "_ansible_diff": true}));
        for shown in [reply.to_string(), format!("{:#?}", members(&node))] {
            assert!(shown.contains("failed to parse kubelet flag") && !shown.contains("PLANTED"), "{config}: {shown}");
        }
    }
}

#[test]
fn given_logs_are_packed_as_text_without_secrets() {
    let node = Node::default();
    let as_bytes = json!({"MESSAGE": b"\x1b[36mINFO\x1b[0m[0001] token=PLANTED".as_slice()});
    node.write("/journal.gz", gzip(format!("{as_bytes}\n{WRONG_CA}").as_bytes()));
    node.run(DIAGNOSE, json!({"logs": [node.path("/journal.gz")], "bundle": node.path(BUNDLE)}));
    let log = &members(&node)["rke2-support/logs/1-journal"];
    assert!(log.contains("token=********") && log.ends_with(WRONG_CA), "{log}");
}
