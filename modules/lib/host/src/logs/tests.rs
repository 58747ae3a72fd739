use std::fs::{self, OpenOptions};
use std::io::Write;

use rke2::RKE2;
use testkit::Node;

use super::*;

const KUBELET_LOG: &str = "/var/lib/rancher/rke2/agent/logs/kubelet.log";
const BAD_NAME: &str =
    "E0302 10:15:09.000000 9 status.go:96] \"Unable to register node\" err=\"a lowercase RFC 1123 subdomain\"\n";
const REGISTERED: &str = "I0302 10:15:19.000000 9 status.go:76] \"Successfully registered node\"\n";

fn watch(node: &Node) -> Watch {
    let root = Root::new(node.root()).unwrap();
    Watch::new(&root, &RKE2, Role::Server, &Settings::read(&root, &RKE2, Role::Server, None))
}

fn poll(watch: &mut Watch) -> Vec<&'static str> {
    watch.poll();
    watch.analysis().incurable().iter().map(|finding| finding.id).collect()
}

fn append(node: &Node, path: &str, text: &str) {
    OpenOptions::new().append(true).open(node.path(path)).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn reads_each_line_once_as_a_file_appears_grows_and_is_rotated() {
    let node = Node::default();
    let mut watch = watch(&node);
    assert!(poll(&mut watch).is_empty());

    let (start, end) = BAD_NAME.split_at(70);
    node.write(KUBELET_LOG, start);
    assert!(poll(&mut watch).is_empty());
    append(&node, KUBELET_LOG, end);
    for _ in 0..2 {
        assert_eq!(poll(&mut watch), ["config.node_name"]);
    }
    assert!(!watch.analysis().findings()[0].evidence[0].contains("times"));

    fs::rename(node.path(KUBELET_LOG), node.path("/rotated")).unwrap();
    node.write(KUBELET_LOG, REGISTERED.repeat(9));
    assert!(poll(&mut watch).is_empty());
    node.write(KUBELET_LOG, BAD_NAME);
    assert_eq!(poll(&mut watch), ["config.node_name"], "a file that was cut short is read from its start");
}

#[test]
fn reads_static_pods_and_no_others() {
    let bind = "2026-03-02T10:15:03Z stderr F listen tcp 198.51.100.7:2380: bind: cannot assign requested address\n";
    let node = Node::default();
    node.write("/var/log/pods/shop_etcd-0_1/etcd/0.log", bind);
    let mut watch = watch(&node);
    assert!(poll(&mut watch).is_empty());
    node.write("/var/log/pods/kube-system_etcd-cp-1_1/etcd/3.log", bind);
    assert_eq!(poll(&mut watch), ["host.node_ip_not_local"]);
}

#[test]
fn follows_the_file_that_the_config_names() {
    let node = Node::default();
    node.write("/etc/rancher/rke2/config.yaml", "log: /var/log/rke2.log\n");
    node.write("/var/log/rke2.log", "time=\"2026-03-02T10:15:04Z\" level=fatal msg=\"token CA hash does not match\"\n");
    assert_eq!(poll(&mut watch(&node)), ["join.ca_mismatch"]);
}

#[test]
fn an_unreadable_log_is_unknown() {
    let node = Node::default();
    node.mkdir(KUBELET_LOG);
    let mut watch = watch(&node);
    watch.poll();
    assert!(watch.unknowns()[0].summary.contains(KUBELET_LOG));
}

#[test]
fn a_tail_has_whole_lines_only() {
    let node = Node::default();
    node.write("/log", "first line\nsecond\n");
    let tail = |limit| read_tail(&Root::new(node.root()).unwrap(), "/log".as_ref(), limit).unwrap().unwrap();
    assert_eq!((tail(12), tail(18)), (b"second\n".to_vec(), b"first line\nsecond\n".to_vec()));
}
