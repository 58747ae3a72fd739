#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

mod bundle;
mod logs;
mod node;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use testkit::{Node, Value, json};

const DIAGNOSE: &str = env!("CARGO_BIN_EXE_rke2_diagnose");

const CONFIG: &str = "/etc/rancher/rke2/config.yaml";
const KUBELET_LOG: &str = "/var/lib/rancher/rke2/agent/logs/kubelet.log";
const UNIT: &str = "/usr/local/lib/systemd/system/rke2-server.service";

const WRONG_CA: &str = "time=\"2026-03-02T10:15:04Z\" level=fatal msg=\"token CA hash does not match\"\n";

fn server() -> Node {
    let node = Node::default();
    node.write(UNIT, "[Service]\nEnvironmentFile=-/etc/default/%N\nExecStart=/usr/local/bin/rke2 server\n");
    node
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn diagnose_log(content: impl AsRef<[u8]>) -> Value {
    let node = Node::default();
    testkit::run(DIAGNOSE, &json!({"logs": [node.write("/log", content).path("/log")]}))
}
