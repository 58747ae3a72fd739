use finding::Finding;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// One letter per member, this server's first: Healthy, Sick, Down, ? for unknown, and L for a healthy learner.
fn cluster(letters: &str) -> Cluster {
    let member = |(id, letter)| Member {
        id,
        name: format!("server-{id}-0badcafe"),
        peer_url: String::new(),
        client_url: String::new(),
        is_learner: letter == 'L',
        health: match letter {
            'H' | 'L' => Health::Healthy,
            'S' => Health::Unwell("no leader".into()),
            'D' => Health::Down("refused".into()),
            _ => Health::Unknown("expired".into()),
        },
    };
    let members = (1..).zip(letters.chars()).map(member).collect();
    Cluster { members, own: Some(1), leader: None, alarms: Some(Vec::new()) }
}

fn restart(cluster: Cluster) -> Vec<String> {
    Sight::Seen(cluster).judge_restart().iter().map(|it| format!("{} {}", it.severity, it.id)).collect()
}

fn remove_last(letters: &str, only_if_down: bool) -> String {
    let cluster = cluster(letters);
    match cluster.judge_removal(cluster.members.last().unwrap(), only_if_down) {
        Ok(()) => "allowed".into(),
        Err(Refusal::ForNow(why)) => format!("for now: {}", why.summary),
        Err(Refusal::Final(why)) => format!("final: {}", why.summary),
    }
}

#[test]
fn judges_restarts() {
    for (letters, expected) in [
        ("HHH", &[][..]),
        ("HHHHD", &[]),
        ("SHH", &[]),
        ("LHHH", &[]),
        ("H", &["warning cluster.downtime"]),
        ("HH", &["warning cluster.downtime"]),
        ("DHH", &["warning etcd.member_down"]),
        ("DSD", &["warning etcd.member_down"]),
        ("SD", &["error etcd.no_spare"]),
        ("HHD", &["error etcd.no_spare"]),
        ("HH?", &["error etcd.no_spare"]),
        ("HHHD", &["error etcd.no_spare"]),
        ("HHHL", &["error etcd.learner"]),
    ] {
        assert_eq!(restart(cluster(letters)), expected, "{letters}");
    }
    assert_eq!(restart(Cluster { alarms: Some(vec!["CORRUPT".into()]), ..cluster("HHH") }), ["error etcd.alarm"]);
    assert!(Sight::Seen(cluster("HHD")).judge_restart()[0].summary.ends_with("on server-3"));
    assert!(Sight::NoMember.judge_restart().is_empty());
    assert!(Sight::Blind { own: Health::Unknown("expired".into()) }.judge_restart()[0].is_error());
}

#[test]
fn judges_removals() {
    for (letters, only_if_down, expected) in [
        ("HHH", false, "allowed"),
        ("HH", false, "allowed"),
        ("HL", false, "allowed"),
        ("HHD", true, "allowed"),
        ("HHS", true, "final: a live etcd member"),
        ("H", false, "last voter"),
        ("HDH", false, "for now: server-3 cannot be removed: only 1 of the 2"),
        ("SD", false, "too few voters"),
        ("HH?", true, "unknown on server-3"),
    ] {
        let verdict = remove_last(letters, only_if_down);
        assert!(verdict.contains(expected), "{letters}: {verdict}");
    }
}

#[test]
fn what_is_unknown_stays_unknown() {
    assert_eq!((cluster("???").has_quorum(), cluster("SDD").has_quorum()), (None, Some(false)));
    assert_eq!((cluster("HH?").survives_loss(), cluster("HD?").survives_loss()), (None, Some(false)));
}

#[test]
fn a_member_belongs_to_exactly_one_node() {
    for (name, node) in [
        ("web-1-0badcafe", Some("web-1")),
        ("web-12345678-0badcafe", Some("web-12345678")),
        ("web-1", None),
        ("web-0badcafe0", None),
        ("web-backbone", None),
        ("", None),
    ] {
        assert_eq!(Member { name: name.into(), ..cluster("H").members.remove(0) }.node_name(), node, "{name}");
    }
}

#[test]
fn reads_alarms_and_initial_peers() {
    assert_eq!(alarm_in("memberID:7 alarm:NOSPACE "), Some("NOSPACE"));
    assert_eq!(alarm_in("etcdserver: no leader"), None);
    let config = "initial-cluster-state: existing\ninitial-cluster: \"a=https://a:2380,b=https://[::1]:2380\"\r\n";
    assert_eq!(initial_peer_urls(config), ["https://a:2380", "https://[::1]:2380"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn no_restart_costs_a_quorum_that_could_be_kept(letters in "[HHHS?][HHHHSD?L]{0,6}") {
        if !Sight::Seen(cluster(&letters)).judge_restart().iter().any(Finding::is_error) {
            let others_are_a_majority = letters[1..].matches('H').count() * 2 > letters.len();
            prop_assert!(others_are_a_majority || letters == "H" || letters == "HH");
            prop_assert!(!letters.contains('L'));
        }
    }

    #[test]
    fn no_removal_costs_quorum(letters in "[HHHHSD?L]{1,7}", pick: prop::sample::Index, only_if_down: bool) {
        let (cluster, index) = (cluster(&letters), pick.index(letters.len()));
        if cluster.judge_removal(&cluster.members[index], only_if_down).is_ok() {
            let mut after = letters.clone();
            let removed = after.remove(index);
            for members in [&letters, &after] {
                prop_assert!(members.matches('H').count() * 2 > members.replace('L', "").len());
            }
            prop_assert!(index != 0 && !letters.contains('?') && (!only_if_down || removed == 'D'));
        }
    }
}
