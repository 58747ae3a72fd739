//! A node's own files, under a root.

use rcgen::{CertificateParams, KeyPair, date_time_ymd};
use testkit::{failed, finding_ids};

use super::*;

const BAD_NAME: &str =
    "E0302 10:15:09.000000 9 status.go:96] \"Unable to register node\" err=\"a lowercase RFC 1123 subdomain\"";

#[test]
fn a_healthy_tree_gives_no_alarm_and_is_not_changed() {
    let node = server();
    node.write(CONFIG, "node-name: cp-1\n");
    let before = node.contents();
    let reply = node.run(DIAGNOSE, json!({}));
    assert!(finding_ids(&reply).is_empty() && reply["service"].is_null() && reply["changed"] == false, "{reply}");
    assert_eq!(node.contents(), before);
}

#[test]
fn an_empty_tree_has_no_unit() {
    let reply = Node::default().run(DIAGNOSE, json!({}));
    assert!(!failed(&reply));
    assert_eq!(finding_ids(&reply), ["service.not_installed"]);
}

#[test]
fn the_config_and_the_log_make_one_finding() {
    let node = server();
    node.write(CONFIG, "node-name: cp_1\ndata-dir: /data\n").write("/data/agent/logs/kubelet.log", BAD_NAME);
    let reply = node.run(DIAGNOSE, json!({}));
    assert_eq!(finding_ids(&reply), ["config.node_name"]);
    let evidence = reply["findings"][0]["evidence"].to_string();
    assert!(evidence.contains(CONFIG) && evidence.contains("Unable to register node"), "{evidence}");
}

#[test]
fn a_copy_of_the_logs_alone_is_enough() {
    let node = Node::default();
    node.write("/var/log/syslog", format!("Mar 02 10:15:04 cp-1 rke2[811]: {WRONG_CA}"));
    assert_eq!(finding_ids(&node.run(DIAGNOSE, json!({}))), ["join.ca_mismatch"]);
}

#[test]
fn certificates_are_judged_by_their_lifetimes() {
    for (years, expected) in
        [((2001, 2002), vec!["cert.expired"]), ((2901, 2902), vec!["host.clock"]), ((2001, 2902), vec![])]
    {
        let mut params = CertificateParams::default();
        (params.not_before, params.not_after) = (date_time_ymd(years.0, 1, 1), date_time_ymd(years.1, 1, 1));
        let pem = params.self_signed(&KeyPair::generate().unwrap()).unwrap().pem();
        let node = server();
        node.write("/var/lib/rancher/rke2/server/tls/client-admin.crt", pem);
        assert_eq!(finding_ids(&node.run(DIAGNOSE, json!({}))), expected);
    }
}

#[test]
fn a_k3s_node_is_read_by_its_own_unit_and_log() {
    let line = |level: &str, address: &str| {
        let message = format!("failed to get CA certs: Get https://{address}/cacerts: connection refused");
        format!("Mar  2 10:15:04 a k3s[9]: time=\"2026-03-02T10:15:04Z\" level={level} msg=\"{message}\"\n")
    };
    let node = testkit::k3s::server();
    node.write(testkit::k3s::CONFIG, "cluster-init: true\n").write("/var/log/syslog", line("info", "127.0.0.1:6443"));
    let reply = node.run(DIAGNOSE, json!({}));
    assert!(finding_ids(&reply).is_empty(), "{reply}");

    node.write("/var/log/syslog", line("fatal", "peer:6443"));
    let reply = node.run(DIAGNOSE, json!({}));
    assert_eq!(finding_ids(&reply), ["join.unreachable"]);
    assert!(reply["findings"][0]["remedy"].as_str().unwrap().contains("port 6443"), "{reply}");

    let reply = Node::default().run(DIAGNOSE, json!({"distribution": "k3s"}));
    assert_eq!(reply["findings"][0]["summary"], "there is no k3s.service");
}
