//! What a mock on loopback cannot show. The module's own tests cover the rest, over TLS.

use serde_json::json;

use super::peers::{Service, Target};
use super::*;
use crate::preflight::fixture::{subject, verdict};
use crate::{Role, env};

fn joiner(role: Role) -> Subject {
    subject(role, "server: https://lb.example:9345")
}

fn behind_a_proxy(role: Role) -> Subject {
    Subject { environment: env::parse("HTTPS_PROXY=http://me:hunter2@proxy:3128"), ..joiner(role) }
}

fn probe(host: &str, service: Service, failure: Option<&str>) -> Probe {
    let target = Target { host: host.into(), service, port: 1 };
    Probe { target, failure: failure.map(Into::into), is_refused: failure == Some("refused") }
}

#[test]
fn the_proxy_is_blamed_only_if_the_server_answers_without_it() {
    let facts = |answer| Facts {
        token: Token::parse("secret").ok(),
        proxy_failure: Some("HTTP 403".into()),
        ca_hash: Some(answer),
        ..Facts::default()
    };
    let (up, down) = (facts(Answer::Ok("hash".into())), facts(Answer::None("timed out".into())));
    assert_eq!(verdict(&judge(&behind_a_proxy(Role::Server), &up)), "error host.proxy");
    assert_eq!(verdict(&judge(&behind_a_proxy(Role::Agent), &up)), "warning host.proxy");
    let findings = judge(&behind_a_proxy(Role::Server), &down);
    assert_eq!(verdict(&findings), "error join.unreachable");
    assert_eq!(findings[0].evidence[1], "through the proxy proxy:3128: HTTP 403");
}

#[test]
fn a_peer_behind_the_proxy_may_be_reachable_through_it() {
    let facts = Facts { probes: vec![probe("10.0.0.1", Service::EtcdPeer, Some("timed out"))], ..Facts::default() };
    assert_eq!(verdict(&judge(&joiner(Role::Server), &facts)), "error join.peer_unreachable");
    let findings = judge(&behind_a_proxy(Role::Server), &facts);
    assert_eq!(verdict(&findings), "warning host.proxy, warning join.peer_unreachable");
}

#[test]
fn a_restarting_supervisor_does_not_stop_a_server_but_a_firewall_does() {
    let judged = |failure| {
        let probes =
            vec![probe("10.0.0.1", Service::Supervisor, None), probe("10.0.0.3", Service::Supervisor, failure)];
        verdict(&judge(&joiner(Role::Server), &Facts { probes, ..Facts::default() }))
    };
    assert_eq!(judged(Some("refused")), "warning join.peer_unreachable");
    assert_eq!(judged(Some("timed out")), "error join.peer_unreachable");
}

#[test]
fn a_node_does_not_probe_itself() {
    let apiservers = Some(Answer::Ok(vec!["10.0.0.2:6443".into(), "[fd00::1]:6443".into(), "junk".into()]));
    let targets = peers::targets(&joiner(Role::Server), &Facts { apiservers, ..Facts::default() });
    let targets: Vec<_> = targets.iter().map(|target| (target.host.as_str(), target.port)).collect();
    assert_eq!(targets, [("fd00::1", 6443), ("fd00::1", 9345)]);
}

#[test]
fn reads_the_supervisors_settings_as_a_config_would_spell_them() {
    let config = json!({
        "ClusterIPRanges": [
            {"IP": "10.42.0.0", "Mask": "//////////////////8AAA=="},
            {"IP": "fd00:42::", "Mask": "/////////wAAAAAAAAAAAA=="},
        ],
        "ServiceIPRanges": null,
        "EncryptProvider": "",
        "IPSECPSK": "secret",
    });
    assert_eq!(shared_settings(&config), [("cluster-cidr", "10.42.0.0/16,fd00:42::/56".to_owned())]);
}
