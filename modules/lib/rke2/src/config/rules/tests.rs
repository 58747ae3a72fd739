//! For each id: configs that raise it, and near misses that raise nothing.

use std::path::Path;

use finding::Severity::{self, Error, Warning};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::RKE2;
use crate::config::flags::Kind;

/// A node for a config to be judged on; by default a fresh server.
#[derive(Clone, Copy, Default)]
struct Node {
    is_agent: bool,
    version: Option<&'static str>,
    host_name: Option<&'static str>,
    has_joined: bool,
    supplied_later: &'static [&'static str],
    /// The config in place, on a server with a datastore.
    founded_with: Option<&'static str>,
    /// Whether the datastore's own token, address and name can be read.
    has_records: bool,
}

fn server() -> Node {
    Node::default()
}

fn agent() -> Node {
    Node { is_agent: true, supplied_later: &["server", "token"], ..server() }
}

fn release(version: &'static str) -> Node {
    Node { version: Some(version), ..server() }
}

fn founded(present: &'static str, has_records: bool) -> Node {
    Node { founded_with: Some(present), has_records, host_name: Some("host"), ..server() }
}

impl Node {
    fn check(self, text: &str) -> Vec<Finding> {
        let role = if self.is_agent { Role::Agent } else { Role::Server };
        let parse = |text: &str| [ConfigFile::parse(Path::new("/config.yaml"), text.as_bytes())];
        let load = |files: &[ConfigFile]| Effective::load(&RKE2, role, files, &[], &Default::default());
        let files = parse(text);
        let (config, present) = (load(&files), load(&parse(self.founded_with.unwrap_or_default())));
        let folder = present.data_dir(&RKE2);
        let datastore = self.founded_with.map(|_| Datastore {
            folder: &folder.0,
            is_etcd: true,
            is_left_behind: folder != config.data_dir(&RKE2),
            token: self.has_records.then(|| "K10::server:old".to_owned()),
            member_addresses: member_addresses(if self.has_records { ETCD_CONFIG } else { "" }),
            member_node_name: member_node_name("first-0a1b2c3d\n").filter(|_| self.has_records),
            present_config: &present,
            present_token: present.string("token"),
        });
        check(&Subject {
            distribution: &RKE2,
            role,
            version: self.version.map(|version| format!("{version}+rke2r1").parse().unwrap()).as_ref(),
            files: &files,
            config: &config,
            is_complete: files[0].error.is_none(),
            supplied_later: &self.supplied_later.iter().map(ToString::to_string).collect::<Vec<_>>(),
            token: config.string("token"),
            host_name: self.host_name,
            node_name: config.base_node_name(self.host_name).as_deref(),
            own_addresses: &["10.0.0.9".parse().unwrap()],
            has_joined: self.has_joined,
            datastore,
        })
    }

    #[track_caller]
    fn raises(self, id: &str, severity: Severity, configs: &[&str]) -> Self {
        for config in configs {
            let found: Vec<_> = self.check(config).iter().map(|finding| (finding.id, finding.severity)).collect();
            assert_eq!(found, [(id, severity)], "{config}");
        }
        self
    }

    #[track_caller]
    fn passes(self, configs: &[&str]) -> Self {
        for config in configs {
            assert_eq!(self.check(config), [], "{config}");
        }
        self
    }
}

const ETCD_CONFIG: &str = "advertise-client-urls: https://10.0.0.1:2379\n\
    listen-peer-urls: https://127.0.0.1:2380,https://10.0.0.1:2380\ninitial-cluster: other=https://10.0.0.2:2380\n";

#[test]
fn unknown_key() {
    let id = "config.unknown_key";
    server()
        .raises(id, Error, &["tls_san: a", "node-labels: a=b", "Token: a", "--cni: canal", "kubelet-args+: a=b"])
        .raises(id, Warning, &["from-the-future: 1", "cluster-init: true", "flannel-backend: none", "<<: {cni: a}"])
        .raises(id, Warning, &["multi-cluster-cidr: true", "etcd-s3-prefix: a", "disable-apiserver-lb: true"])
        .passes(&["tls-san+: a", "t: a", "prime: true", ""]);
    agent().raises(id, Warning, &["tls-sans: a"]);
    release("1.33.3").raises(id, Warning, &["etcd-s3-retention: junk"]);
    release("1.33.4").passes(&["etcd-s3-retention: 3"]);
    release("1.28.1").passes(&["multi-cluster-cidr: true"]);
}

#[test]
fn every_key_passes_with_its_type_and_fails_with_a_mapping() {
    for flag in flags::ALL.iter().filter(|flag| flag.removed.is_none() && flag.key != "config") {
        let value = match flag.kind {
            Kind::Bool => "false",
            Kind::Int => "3",
            Kind::Duration => "1h30m",
            Kind::List => "[]",
            Kind::String => "''",
        };
        let (good, bad) = (format!("{}: {value}", flag.key), format!("{}: {{a: b}}", flag.key));
        server().passes(&[&good]);
        assert!(server().check(&bad).iter().any(|finding| finding.id == "config.type"), "{bad}");
        match flag.server_only {
            true => agent().raises("config.wrong_role", Warning, &[&good, &bad]),
            false => agent().passes(&[&good]),
        };
    }
}

#[test]
fn duplicate_key_and_second_document() {
    server()
        .raises("config.duplicate_key", Warning, &["cni: nonsense\ncni: canal", "token: a\nt: a"])
        .raises("config.syntax", Warning, &["cni: canal\n---\ndebug: true"])
        .passes(&["tls-san: a\ntls-san+: b", "---\ncni: canal\n---\n# end\n"]);
}

#[test]
fn wrong_type() {
    server()
        .raises("config.type", Error, &["token: 0123", "token: 12e34", "node-name: no", "etcd-s3-folder: 1.10"])
        .raises("config.type", Error, &["node-label: [a: b]", "tls-san: [[a, b]]", "selinux: 'yes'", "debug:"])
        .raises("config.type", Error, &["etcd-s3-timeout: 300", "etcd-s3-timeout: 1d", "etcd-snapshot-retention: 2.5"])
        .raises(
            "config.type",
            Warning,
            &["token: 1234", "token: “a”", "node-name: [a, b]", "kubelet-arg:", "node-ip: ''"],
        )
        .passes(&["token: '0123'", "node-name: 17", "selinux: yes", "selinux: 'true'", "etcd-snapshot-retention: '5'"])
        .passes(&["etcd-s3-timeout: 0", "etcd-s3-timeout: 1.5m", "node-label:", "disable:", "node-name: [a]"]);
}

#[test]
fn list_as_string() {
    let lists =
        ["tls-san:\n -a", "cni:\n -multus\n -canal", "disable:\n- a\n  -b", "kubelet-arg:\n -v=2\n -max-pods=9"];
    server().raises("config.list_as_string", Error, &lists).passes(&[
        "kubelet-arg: --v=2",
        "kubelet-arg: [-v=2]",
        "kube-proxy-extra-env: [OPTS=-a -b=c]",
        "tls-san: a-b",
    ]);
}

#[test]
fn octal_mode() {
    let modes = |values: &[&str]| values.iter().map(|it| format!("write-kubeconfig-mode: {it}")).collect::<Vec<_>>();
    for config in modes(&["0644", "0600", "0o640", "0606", "420", "'384'"]) {
        server().raises("config.octal_mode", Error, &[&config]);
    }
    for config in modes(&["'0644'", "644", "600", "400", "440", "'0420'"]) {
        server().passes(&[&config]);
    }
    server().raises("config.type", Error, &["write-kubeconfig-mode: u=rw"]);
}

#[test]
fn node_name() {
    let id = "config.node_name";
    server().raises(id, Error, &["node-name: a_b", "node-name: a.", "node-name: é"]).passes(&["node-name: A-1.b"]);
    Node { host_name: Some("my_host"), ..server() }.raises(id, Error, &[""]).passes(&["node-name: a", "node-name: ["]);
}

#[test]
fn node_label() {
    let id = "config.node_label";
    server()
        .raises(id, Error, &["node-label: node-role.kubernetes.io/worker=true", "node-label: a=1,x.k8s.io/b=2"])
        .raises(id, Error, &["node-label: a=b c", "node-label: a:b", "node-label: A.b/c=d", "node-label: a=b/c"])
        .raises(id, Error, &["node-taint: a=b", "node-taint: a=b:noschedule", "node-taint: a b:NoExecute"])
        .raises(id, Warning, &["node-label: a"])
        .passes(&["node-label: [a=, B_1=c.d, node.kubernetes.io/pool=a, topology.kubernetes.io/zone=a]"])
        .passes(&["node-label: [cluster.x-k8s.io/a=b, notkubernetes.io/a=b, x.kubelet.kubernetes.io/a=b]"])
        .passes(&["node-taint: ['node-role.kubernetes.io/etcd:NoExecute', 'CriticalAddonsOnly=true:NoSchedule']"]);
}

#[test]
fn server_url() {
    let id = "config.server_url";
    agent()
        .raises(id, Error, &["server: lb:9345", "server: http://lb:9345", "server: https://lb", "s: https://lb:6443"])
        .passes(&["", "server: https://lb:9345/", "server: https://lb:443", "server: https://[fd00::1]:9345"]);
    Node { supplied_later: &[], ..agent() }.raises(id, Error, &["token: a", "token: a\nserver: ''"]).passes(&["["]);
    founded("", true).raises(id, Warning, &["server: https://lb:6443"]);
}

#[test]
fn server_is_self() {
    let id = "config.server_is_self";
    let own = ["server: https://localhost:9345", "server: https://[::1]:9345", "server: https://10.0.0.9:9345"];
    Node { host_name: Some("host"), ..agent() }
        .raises(id, Error, &own)
        .raises(id, Error, &["server: https://HOST:9345", "server: https://10.0.0.1:9345\nnode-ip: 10.0.0.1"])
        .raises(id, Warning, &["server: https://127.0.0.1:8443"])
        .passes(&["server: https://10.0.0.90:9345", "server: https://host2:9345"]);
    Node { has_joined: true, ..agent() }.passes(&own[2..]);
    founded("", true).passes(&own);
}

#[test]
fn token() {
    let id = "config.token";
    let bootstrap = "token: abcdef.0123456789abcdef";
    server()
        .raises(id, Error, &["server: https://lb:9345", "token: K10abc::server:a", "agent-token: K10a", bootstrap])
        .raises(id, Warning, &["token-file: /absent", "token: K10::node:a"])
        .passes(&["", "token: K10::server:a", "token: k10"]);
    agent().passes(&[bootstrap, "token: K10::node:a", "server: https://lb:9345"]);
    Node { supplied_later: &["server"], ..agent() }.raises(id, Error, &[""]);
    founded("", true).passes(&["server: https://lb:9345"]);
}

#[test]
fn token_change() {
    let id = "config.token_change";
    let same = ["token: old", &format!("token: K10{}::server:old", "a".repeat(64))];
    founded("token: wrong", true).raises(id, Error, &["token: new", "token: wrong"]).passes(&same).passes(&[""]);
    founded("token: old", false).raises(id, Error, &["token: new", ""]).passes(&same);
    founded("", false).raises(id, Error, &["token: new"]).passes(&[""]);
}

#[test]
fn node_ip_change() {
    let id = "config.node_ip_change";
    founded("", true).raises(id, Error, &["node-ip: 10.0.0.2", "node-ip: 10.0.0.2,10.0.0.1"]).passes(&[
        "",
        "node-ip: 10.0.0.1",
        "node-ip: [10.0.0.1, 'fd00::1']",
    ]);
    founded("node-ip: 10.0.0.3", false).raises(id, Error, &["", "node-ip: 10.0.0.1"]).passes(&["node-ip: 10.0.0.3"]);
}

#[test]
fn data_dir_and_name_change() {
    founded("data-dir: /srv", true).raises("config.data_dir_change", Error, &["", "d: /opt"]).passes(&["d: /srv/"]);
    founded("", true).raises("config.node_name_change", Error, &["node-name: other", "with-node-id: true"]).passes(&[
        "",
        "node-name: HOST",
        "node-name: first",
    ]);
}

#[test]
fn etcd_settings() {
    server()
        .raises("config.etcd_env_ignored", Warning, &["etcd-extra-env: ETCD_NAME=a"])
        .raises("config.etcd_url_override", Warning, &["etcd-arg: --listen-peer-urls=https://0.0.0.0:2380"])
        .passes(&["etcd-extra-env: [TZ=UTC, ETCDCTL_API=3, ETCD_UNSUPPORTED_ARCH=arm64]"])
        .passes(&["etcd-arg: [quota-backend-bytes=8589934592, 'listen-metrics-urls=http://0.0.0.0:2381']"]);
}

#[test]
fn cidr() {
    let id = "config.cidr";
    let dual = "cluster-cidr: 10.42.0.0/16,fd00:42::/56\nservice-cidr: [10.43.0.0/16, 'fd00:43::/112']\n";
    server()
        .raises(id, Error, &["cluster-cidr: 10.42.0.0", "cluster-cidr: 10.0.0.0/8", "service-cidr: 10.42.9.0/24"])
        .raises(id, Error, &["cluster-cidr: 10.42.0.0/16,fd00::/56", &format!("{dual}node-ip: 10.0.0.1")])
        .raises(id, Warning, &["node-ip: 10.43.0.7"])
        .passes(&[dual, &format!("{dual}node-ip: 10.0.0.1,fd00::1"), "node-ip: 10.0.0.1,fd00::1", "node-ip: fd00::1"])
        .passes(&["cluster-cidr: 10.43.0.0/16\nservice-cidr: 10.42.0.0/16", "cluster-dns: 169.254.20.10"]);
    agent().passes(&["node-ip: 10.43.0.7"]);
}

#[test]
fn value() {
    let id = "config.value";
    server()
        .raises(id, Error, &["cni: weave", "cni: multus", "cni: [canal, multus]", "cni: canal,calico"])
        .raises(id, Error, &["profile: cis-1.23", "profile: cis\nprotect-kernel-defaults: false"])
        .raises(id, Error, &["egress-selector-mode: none", "node-ip: 10.0.0.1/24", "cloud-provider-config: /a"])
        .raises(id, Error, &["node-external-ip: 10.0.0.1\ncloud-provider-name: aws", "cluster-reset-restore-path: /a"])
        .raises(id, Error, &["datastore-endpoint: a\ndisable-apiserver: true", "system-default-registry: https://r"])
        .raises(id, Warning, &["disable-etcd: true", "ingress-controller: nginx", "tls-san: a, b"])
        .passes(&["cni: multus,cilium", "cni: none", "profile: etcd", "profile: cis\nprotect-kernel-defaults: true"])
        .passes(&["datastore-endpoint: a\ndisable-apiserver: false", "system-default-registry: r:5000"]);
    release("1.29.9").passes(&["profile: cis-1.23"]).raises(id, Error, &["profile: etcd"]);
    release("1.32.6").passes(&["profile: etcd"]);
}

#[test]
fn reports_every_problem_with_its_line() {
    let findings = server().check("cni: weave\n\nnode-label:\n  - a=b\n  - c d\ntls_san: a\n");
    let evidence: Vec<_> = findings.iter().flat_map(|finding| &finding.evidence).collect();
    assert_eq!(evidence, ["/config.yaml:6: tls_san", "/config.yaml:5: node-label", "/config.yaml:1: cni"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..ProptestConfig::default() })]

    #[test]
    fn no_finding_shows_a_token(
        value in "[-a1.,:=/ é]{0,6}",
        token in "\n {0,2}token ?:? ?(K10)?hunter2",
    ) {
        let check = |flag: &flags::Flag| founded("token: old", true).check(&format!("{}: a{value}{token}\n", flag.key));
        for finding in flags::ALL.iter().flat_map(check) {
            prop_assert!(!finding.to_string().contains("hunter2"), "{finding}");
        }
    }
}
