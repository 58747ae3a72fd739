//! A K3s node is judged by K3s' keys, ports and minimums.

use testkit::{Node, json, k3s};

use super::*;

const SQLITE: &str = "/var/lib/rancher/k3s/server/db/state.db";

/// A machine that is too small for RKE2, with something listening on these loopback ports.
fn on_a_machine(node: Node, memory_kb: u32, ports: &[u16]) -> Node {
    let socket = |port: &u16| format!("0: 0100007F:{port:04X} 00000000:0000 0A 0:0 00:0 0 0 0 777 1\n");
    node.write("/proc/net/tcp", ports.iter().map(socket).collect::<String>())
        .write("/proc/meminfo", format!("MemTotal: {memory_kb} kB\n"));
    node
}

fn check(node: &Node, config: &str) -> Value {
    node.run(PREFLIGHT, json!({"content": config}))
}

#[test]
fn healthy_nodes_give_no_alarm() {
    let server = on_a_machine(k3s::server(), 1_900_000, &[9345]);
    for config in [
        "",
        "cluster-init: true\nflannel-backend: wireguard-native\ndisable: [traefik]\nsecrets-encryption: true",
        "server: https://lb:6443\ntoken: a\ndisable-network-policy: true\nflannel-iface: eth1",
    ] {
        let reply = check(&server, config);
        assert_passes(&reply);
        assert_eq!(reply["distribution"], "k3s");
    }
    let agent = on_a_machine(k3s::node("k3s-agent", &["agent", "--docker"]), 480_000, &[6443]);
    agent.write("/etc/systemd/system/k3s-agent.service.env", "K3S_URL='https://lb:6443'\nK3S_TOKEN='a'\n");
    assert_passes(&check(&agent, ""));
}

#[test]
fn faults_are_named_in_its_own_terms() {
    for (config, expected, mentions) in [
        ("cluster-inti: true", "error config.unknown_key", "did you mean cluster-init?"),
        ("cni: nonsense", "warning config.unknown_key", "K3s has no key cni"),
        ("profile: cis", "warning config.unknown_key", "K3s has no key profile"),
        ("cluster-init: maybe", "error config.type", "K3s exits"),
        ("flannel-backend: vxlan2", "warning config.value", "host-gw"),
        ("server: lb\ntoken: a", "error config.server_url", "https://ADDRESS:6443"),
        ("server: https://lb\ntoken: a", "warning config.server_url", "listens on 6443"),
        ("server: https://127.0.0.1:6443\ntoken: a", "error config.server_is_self", "this node"),
    ] {
        let reply = check(&k3s::server(), config);
        assert_finds(&reply, expected, mentions);
        assert!(!reply["findings"].to_string().contains("RKE2"), "{reply:#}");
    }
    assert_finds(&check(&on_a_machine(k3s::server(), 900_000, &[]), ""), "warning host.resources", "is 2 GB");
}

#[test]
fn the_ports_follow_the_config() {
    for (port, needs_it, does_not) in
        [(2379, "cluster-init: true", ""), (6443, "", "https-listen-port: 7443"), (7444, "https-listen-port: 7443", "")]
    {
        let node = on_a_machine(k3s::server(), 1_900_000, &[port]);
        assert_finds(&check(&node, needs_it), "error host.port_in_use", &port.to_string());
        assert_passes(&check(&node, does_not));
    }
}

#[test]
fn sqlite_is_bound_to_its_token_but_to_no_address() {
    let node = k3s::server();
    node.write(SQLITE, "").write("/var/lib/rancher/k3s/server/token", "old\n");
    assert_finds(&check(&node, "token: new"), "error config.token_change", "`k3s token rotate`");
    assert_passes(&check(&node, "token: old\nnode-ip: 10.0.0.9\nnode-name: renamed"));
}

#[test]
fn an_option_selects_it_on_an_empty_node() {
    let node = Node::default();
    node.write(k3s::CONFIG, "cluster-init: true\n");
    assert_eq!(node.run(PREFLIGHT, json!({}))["distribution"], "rke2");
    for options in [
        json!({"distribution": "k3s"}),
        json!({"config_path": node.path(k3s::CONFIG)}),
        json!({"version": k3s::VERSION}),
    ] {
        let reply = node.run(PREFLIGHT, options);
        assert_passes(&reply);
        assert_eq!(reply["distribution"], "k3s");
    }
}

#[test]
fn a_plan_to_install_rke2_over_it_is_stopped() {
    let reply = k3s::server().run(PREFLIGHT, json!({"version": "v1.34.1+rke2r1"}));
    assert_finds(&reply, "error install.k3s", "/usr/local/bin/k3s");
}
