//! Each fault of a host that files can show, beside its near miss.

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};
use testkit::{Node, Value, json};

use crate::{PREFLIGHT, assert_finds, assert_passes};

const DATA_DIR: &str = "/var/lib/rancher/rke2";
const VERSION: &str = "v1.33.4+rke2r1";
const RUNTIME: &str = "docker.io/rancher/rke2-runtime:v1.33.4-rke2r1";

/// A 4 GB machine with nothing on it.
fn healthy() -> Node {
    let node = Node::default();
    node.write("/proc/net/route", "eth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n")
        .write("/proc/net/tcp", "")
        .write("/proc/meminfo", "MemTotal:  3880000 kB\n")
        .write("/proc/cpuinfo", "processor\t: 0\n\nprocessor\t: 1\n")
        .write(
            "/proc/self/mountinfo",
            "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n21 20 8:2 / /srv rw,noexec - xfs /dev/sda2 rw\n",
        )
        .write("/sys/fs/cgroup/cgroup.controllers", "cpuset cpu io memory pids\n");
    node
}

fn check_as(role: &str, node: &Node, config: &str) -> Value {
    node.run(PREFLIGHT, json!({"role": role, "checks": ["host"], "content": config, "version": VERSION}))
}

fn check(node: &Node, config: &str) -> Value {
    check_as("server", node, config)
}

fn start<'a>(node: &'a Node, unit: &str) -> &'a Node {
    node.link(&format!("/run/systemd/units/invocation:{unit}.service"), "0")
}

/// `address` is as the kernel prints it.
fn listening(program: &str, address: &str, port: u16) -> Node {
    let node = healthy();
    node.write("/proc/net/tcp", format!("0: {address}:{port:04X} 00000000:0000 0A 0:0 00:0 0 0 0 777 1\n"))
        .write("/proc/42/comm", format!("{program}\n"))
        .link("/proc/42/fd/3", "socket:[777]");
    node
}

fn stage(node: &Node, name: &str, tags: &[&str]) {
    let manifest = json!([{"RepoTags": tags}]).to_string();
    let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(manifest.len() as u64);
    archive.append_data(&mut header, "manifest.json", manifest.as_bytes()).unwrap();
    let packed = zstd::encode_all(archive.into_inner().unwrap().as_slice(), 1).unwrap();
    node.write(&format!("{DATA_DIR}/agent/images/{name}.tar.zst"), packed);
}

fn with_certificate(years: [i32; 2], is_ca: IsCa) -> Node {
    let mut params = CertificateParams::default();
    [params.not_before, params.not_after] = years.map(|year| date_time_ymd(year, 1, 1));
    params.is_ca = is_ca;
    let (node, pem) = (healthy(), params.self_signed(&KeyPair::generate().unwrap()).unwrap().pem());
    node.write(&format!("{DATA_DIR}/server/tls/some.crt"), pem);
    node
}

#[test]
fn under_a_root_one_finding_says_what_was_not_checked() {
    let reply = Node::default().run(PREFLIGHT, json!({"content": "server: https://lb.invalid:9345\ntoken: a-secret"}));
    assert_eq!(reply["findings"].as_array().unwrap().len(), 1, "{reply:#}");
    for what in ["check.unknown", "node-ip: ", "ports: ", "memory: ", "the join: "] {
        assert_finds(&reply, "", what);
    }
    assert_eq!(check(&healthy(), "")["findings"][0]["evidence"].as_array().unwrap().len(), 2);
}

#[test]
fn default_route() {
    let node = healthy();
    node.write("/proc/net/route", "eth0\t0000000A\t00000000\t0001\t0\t0\t0\t00FFFFFF\t0\t0\t0\n");
    assert_finds(&check(&node, ""), "error host.no_default_route", "dummy0");
    assert_finds(&check(&node, "node-ip: 10.0.0.2"), "warning host.no_default_route", "dummy0");
    node.write("/proc/net/ipv6_route", format!("{0} 00 {0} 00 {0} 00000400 1 0 3 eth0\n", "0".repeat(32)));
    assert_passes(&check(&node, ""));
}

#[test]
fn ports() {
    let (any, loopback, floating) = ("00000000", "0100007F", "6400000A");
    assert_finds(&check(&listening("haproxy", floating, 6443), ""), "error host.port_in_use", "haproxy (pid 42)");
    assert_finds(&check_as("agent", &listening("nginx", any, 6444), ""), "error host.port_in_use", "port 6444");
    assert_passes(&check(&listening("haproxy", floating, 6443), "bind-address: 10.0.0.2"));
    assert_passes(&check_as("agent", &listening("haproxy", floating, 6443), ""));
    assert_passes(&check_as("agent", &listening("haproxy", any, 9345), ""));
    assert_passes(&check(&listening("consul", any, 2379), "disable-etcd: true"));
    assert_passes(&check_as("agent", &listening("rke2", loopback, 6443), ""));
    assert_passes(&check(&listening("kube-controller", loopback, 10257), ""));
    assert_passes(&check(listening("exe", any, 10250).link("/proc/42/exe", &format!("{DATA_DIR}/data/v1/bin/x")), ""));

    let node = listening("etcd", loopback, 2379);
    assert_passes(&check(node.write("/proc/42/cgroup", "0::/kubepods.slice/cri-containerd-1.scope\n"), ""));
    node.write("/proc/42/cgroup", "0::/system.slice/etcd.service\n");
    assert_finds(&check(&node, ""), "error host.port_in_use", "127.0.0.1:2379");
}

#[test]
fn a_port_whose_owner_cannot_be_seen_is_a_fault_only_on_a_new_node() {
    let node = listening("", "00000000", 6443);
    std::fs::remove_dir_all(node.path("/proc/42")).unwrap();
    assert_finds(&check(&node, ""), "error host.port_in_use", "0.0.0.0:6443");
    assert_finds(&check(node.mkdir(&format!("{DATA_DIR}/server/db/etcd/member/wal")), ""), "", "0.0.0.0:6443");
}

#[test]
fn cgroups() {
    let (node, v2) = (healthy(), "/sys/fs/cgroup/cgroup.controllers");
    assert_finds(&check(node.write(v2, "cpuset cpu io\n"), ""), "error host.cgroups", "off: memory");
    std::fs::remove_file(node.path(v2)).unwrap();
    assert_finds(&check(node.write("/proc/cgroups", "memory\t0\t1\t0\n"), ""), "error host.cgroups", "off: memory");
    assert_passes(&check(node.write("/proc/cgroups", "memory\t4\t90\t1\n"), ""));
    assert_finds(&node.run(PREFLIGHT, json!({"version": "v1.35.0+rke2r1"})), "warning host.cgroups", "cgroup v1");
}

#[test]
fn noexec() {
    assert_finds(&check(&healthy(), "data-dir: /srv/not/there/yet"), "error host.noexec", "/srv is mounted noexec");
    assert_finds(&check(healthy().link("/var/lib/rancher", "/srv/rancher"), ""), "error host.noexec", "/srv/rancher");
    assert_passes(&check(&healthy(), "data-dir: /srv2"));
}

#[test]
fn resources() {
    assert_finds(
        &check(healthy().write("/proc/meminfo", "MemTotal: 1990000 kB"), ""),
        "warning host.resources",
        "1.9 GiB",
    );
    assert_finds(&check(healthy().write("/proc/cpuinfo", "processor : 0"), ""), "warning host.resources", "1 CPU");
    assert_passes(&check(healthy().write("/proc/meminfo", "MemTotal: 3600000 kB"), ""));
}

#[test]
fn nm_cloud_setup() {
    let (node, unit) = (healthy(), "/usr/local/lib/systemd/system/rke2-server.service");
    let for_release = |version: &str| node.run(PREFLIGHT, json!({"version": version}));
    node.link("/etc/systemd/system/NetworkManager.service.wants/nm-cloud-setup.service", "/x");
    assert_finds(&for_release("v1.33.6+rke2r1"), "error host.nm_cloud_setup", "enabled");
    assert_passes(&for_release("v1.33.7+rke2r1"));
    assert_passes(&check(node.write(unit, "[Service]\nExecStartPre=-/sbin/modprobe overlay\n"), ""));
    node.write(unit, "[Service]\nExecStartPre=/bin/sh -c '! systemctl is-enabled nm-cloud-setup.service'\n");
    assert_finds(&for_release(""), "error host.nm_cloud_setup", "enabled");
    assert_passes(&for_release("v1.34.3+rke2r1"));
}

#[test]
fn firewall() {
    assert_finds(&check(start(&healthy(), "firewalld"), ""), "warning host.firewall", "firewalld");
    let node = healthy();
    assert_passes(&check(start(&node, "ufw").write("/etc/ufw/ufw.conf", "# ENABLED=yes\nENABLED=no\n"), ""));
    assert_finds(&check(node.write("/etc/ufw/ufw.conf", "ENABLED=yes\n"), ""), "warning host.firewall", "ufw");
}

#[test]
fn fapolicyd() {
    let node = healthy();
    node.write(
        "/etc/fapolicyd/rules.d/80-rke2.rules",
        "allow perm=any all : dir=/var/lib/rancher/\n#allow perm=any all : dir=/data/\n",
    );
    assert_passes(&check(&node, "data-dir: /data"));
    assert_passes(&check(start(&node, "fapolicyd"), ""));
    assert_finds(&check(&node, "data-dir: /data"), "error host.fapolicyd", "dir=/data/");
    assert_finds(&check(node.link("/var/lib/rancher", "/data"), ""), "error host.fapolicyd", "dir=/data/rke2/");
    assert_passes(&check(node.write("/etc/fapolicyd/fapolicyd.conf", "permissive = 1\n"), ""));
}

#[test]
fn selinux() {
    let node = healthy();
    assert_passes(&check(node.write("/sys/fs/selinux/enforce", "0"), ""));
    node.write("/sys/fs/selinux/enforce", "1").mkdir("/var/lib/selinux/targeted/active/modules/200/container");
    assert_finds(&check(&node, ""), "error host.selinux", "rke2-selinux");
    assert_passes(&check(node.mkdir("/var/lib/selinux/targeted/active/modules/400/rke2"), ""));
}

#[test]
fn cis() {
    let node = healthy();
    node.write("/proc/sys/kernel/panic", "0\n")
        .write("/etc/passwd", "etcd2:x:9:9:::\n")
        .write("/etc/group", "etcd:x:9:\n");
    assert_passes(&check(&node, ""));
    assert_finds(&check_as("agent", &node, "profile: cis"), "error host.cis", "kernel.panic is 0, and must be 10");
    assert_passes(&check_as("agent", node.write("/proc/sys/kernel/panic", "10\n"), "profile: cis"));
    assert_finds(&check(&node, "profile: etcd"), "error host.cis", "no user etcd");
    assert_passes(&check(node.write("/etc/passwd", "etcd:x:9:9:::\n"), "profile: cis"));
}

#[test]
fn proxy() {
    let with = |no_proxy: &str| {
        let node = healthy();
        node.write("/etc/default/rke2-agent", format!("HTTPS_PROXY=http://proxy:3128\nNO_PROXY={no_proxy}"));
        check_as("agent", &node, "server: https://10.0.0.5:9345")
    };
    assert_finds(&with("10.0.0.*"), "warning host.proxy", "the join address, 10.0.0.5");
    assert_passes(&with("10.0.0.0/24"));
}

#[test]
fn certificates_and_the_clock() {
    assert_passes(&check(&with_certificate([2020, 2999], IsCa::NoCa), ""));
    assert_finds(&check(&with_certificate([2990, 2999], IsCa::NoCa), ""), "error host.clock", "some.crt");
    assert_finds(&check(&with_certificate([2020, 2021], IsCa::NoCa), ""), "warning cert.expired", "some.crt");
    let ca = IsCa::Ca(BasicConstraints::Unconstrained);
    assert_finds(&check(&with_certificate([2020, 2021], ca), ""), "error cert.expired", "rotate-ca");
}

#[test]
fn the_other_role() {
    assert_finds(&check(start(&healthy(), "rke2-agent"), ""), "error service.conflict", "rke2-agent.service");
    assert_passes(&check(start(&healthy(), "rke2-server"), ""));
}

#[test]
fn the_runtime_image() {
    let node = healthy();
    stage(&node, "our-app", &["example.org/app:1"]);
    assert_passes(&check(&node, ""));
    stage(&node, "rke2-images.linux-amd64", &["docker.io/rancher/rke2-runtime:v1.32.1-rke2r1"]);
    assert_finds(&check(&node, ""), "error images.missing", "v1.32.1-rke2r1");
    assert_passes(&check(&node, "system-default-registry: registry.example"));
    for source in [
        json!({"registries": {"mirrors": {"*": {"endpoint": ["https://m"]}}}}),
        json!({"env": {"CONTAINERD_HTTPS_PROXY": "p:1"}}),
    ] {
        let mut options = source;
        options["version"] = json!(VERSION);
        assert_passes(&node.run(PREFLIGHT, options));
    }
    node.write(&format!("{DATA_DIR}/agent/images/more.tar.lz4"), "?");
    assert_finds(&check(&node, ""), "", "more.tar.lz4 could not be read");
}

#[test]
fn the_cni_and_the_ingress() {
    let node = healthy();
    stage(&node, "rke2-images-core.linux-amd64", &[RUNTIME, "rancher/nginx-ingress-controller:v1"]);
    assert_finds(&check(&node, ""), "error images.missing", "canal");
    assert_passes(&check_as("agent", &node, ""));
    assert_passes(&check(&node, "cni: none"));
    stage(&node, "renamed", &["rancher/mirrored-cilium-cilium:v1"]);
    assert_passes(&check(&node, "cni: cilium\ningress-controller: ingress-nginx"));
    assert_finds(&check(&node, "cni: cilium\ningress-controller: traefik"), "error images.missing", "traefik");
}
