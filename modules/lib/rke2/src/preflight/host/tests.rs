//! What a tree under a root cannot show. The module's own tests cover the checks that read files.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::ports::Listener;
use super::*;
use crate::preflight::fixture::{subject, verdict};
use crate::{Role, env};

#[test]
fn nothing_known_gives_no_finding() {
    assert_eq!(judge(&subject(Role::Server, "profile: cis\nnode-ip: 10.9.9.9"), &Facts::default()), []);
}

#[test]
fn node_ip_must_be_on_an_interface() {
    let facts = Facts { interfaces: Some(vec![("eth0".into(), [10, 0, 0, 2].into())]), ..Facts::default() };
    assert_eq!(judge(&subject(Role::Server, "node-ip: 10.0.0.2\nnode-external-ip: 10.9.9.9"), &facts), []);
    assert_eq!(
        verdict(&judge(&subject(Role::Agent, "node-ip: 10.0.0.2,fd00::2"), &facts)),
        "error host.node_ip_not_local"
    );
    let findings = judge(&subject(Role::Server, "node-ip: 10.9.9.9"), &facts);
    assert_eq!(verdict(&findings), "error host.node_ip_not_local");
    assert_eq!(findings[0].evidence, ["node-ip is set at config.yaml:1", "eth0 has 10.0.0.2"]);
}

#[test]
fn only_a_nearly_full_disk_is_an_error() {
    let judged = |free_mib: u64, size_gib: u64, has_free_inodes| {
        let disk = Disk { path: "/var".into(), size: size_gib << 30, free: free_mib << 20, has_free_inodes };
        verdict(&judge(&subject(Role::Agent, ""), &Facts { disk: Some(disk), ..Facts::default() }))
    };
    assert_eq!(judged(900, 20, true), "error host.resources");
    assert_eq!(judged(9000, 20, false), "error host.resources");
    assert_eq!(judged(2000, 20, true), "warning host.resources");
    assert_eq!(judged(9000, 500, true), "warning host.resources");
    assert_eq!(judged(9000, 20, true), "");
}

#[test]
fn no_proxy_must_cover_the_nodes_own_network() {
    let judged = |role, config, no_proxy: &str| {
        let environment = env::parse(&format!("HTTPS_PROXY=proxy:3128\nNO_PROXY={no_proxy}"));
        verdict(&judge(&Subject { environment, ..subject(role, config) }, &Facts::default()))
    };
    assert_eq!(judged(Role::Server, "", "localhost"), "warning host.proxy");
    assert_eq!(judged(Role::Server, "", "10.0.0.0/8"), "");
    assert_eq!(judged(Role::Server, "server: https://lb.cluster.local:9345", "10.0.0.0/8"), "");
    assert_eq!(judged(Role::Agent, "server: https://lb.cluster.local:9345", "10.0.0.0/8"), "warning host.proxy");
}

#[test]
fn reads_the_kernels_socket_table() {
    let address = |local: &str, state: &str| {
        let listener = Listener::parse(&format!("0: {local} 0:0 {state} 0:0 00:0 0 0 0 77 1"));
        listener.map(|listener| listener.address.to_string())
    };
    assert_eq!(address("0100007F:094B", "0A").unwrap(), "127.0.0.1:2379");
    assert_eq!(address("00000000000000000000000001000000:2481", "0A").unwrap(), "[::1]:9345");
    assert_eq!(address("0000000000000000FFFF00000100007F:2481", "0A").unwrap(), "127.0.0.1:9345");
    assert_eq!(address("0100007F:094B", "01"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_ipv4_listener_reads_back(address: [u8; 4], port: u16, inode: u64) {
        let line = format!("9: {:08X}:{port:04X} 0:0 0A 0:0 00:0 0 0 0 {inode} 1", u32::from_le_bytes(address));
        prop_assert_eq!(Listener::parse(&line), Some(Listener { address: (address, port).into(), inode, owner: None }));
    }
}
