//! Which start a fault is blamed on.

use std::time::Duration;

use super::*;
use crate::log::Source;

const DIED: &str = "
    0 systemd Starting rke2-server.service - RKE2...
    0 info Starting rke2 v1.33.4+rke2r1
    2 fatal starting kubernetes: preparing server: not authorized
    2 systemd rke2-server.service: Main process exited, code=exited, status=1/FAILURE
";
const SCHEDULED: &str = "7 systemd rke2-server.service: Scheduled restart job, restart counter is at 1.\n";
const AGAIN: &str = "
    7 systemd Stopped rke2-server.service - RKE2.
    7 systemd Starting rke2-server.service - RKE2...
    7 info Starting rke2 v1.33.4+rke2r1
";
const BIND: &str = "etcd listen tcp 198.51.100.7:2380: bind: cannot assign requested address";

/// A script's second, as time since 1970.
fn at(second: u64) -> Duration {
    Duration::from_secs(1_772_445_600 + second)
}

#[test]
fn a_crash_loop_keeps_its_cause_until_an_attempt_gets_past_it() {
    let incurable = |rest: &str| ids(analyse(&format!("{DIED}{SCHEDULED}{AGAIN}{rest}")).incurable());
    assert_eq!(incurable(""), ["join.token_rejected"]);
    assert!(incurable("9 info Running containerd -c config.toml").is_empty());
    assert!(incurable("60 info anything, long after the last attempt had died").is_empty());
    assert_eq!(incurable("9 fatal token CA hash does not match"), ["join.ca_mismatch"]);
}

#[test]
fn a_start_that_was_asked_for_begins_afresh() {
    let analysis = analyse(&format!("{DIED}{AGAIN}"));
    assert_eq!((analysis.findings(), analysis.last_errors()), (vec![], vec![]));
}

#[test]
fn a_changed_config_is_not_blamed_for_the_old_one() {
    let watch = |script: &str, times: &[u64]| {
        let mut analysis = analyse_with(Context { configured_at: Some(at(4)), ..Context::default() }, log(script));
        times.iter().for_each(|&second| analysis.set_now(at(second)));
        ids(analysis.incurable())
    };
    assert!(watch(DIED, &[5]).is_empty(), "the restart has not reached the journal");
    assert!(
        watch(&format!("{DIED}{SCHEDULED}{AGAIN}"), &[5, 20]).is_empty(),
        "an automatic restart read the new config"
    );
    assert_eq!(watch(DIED, &[5, 20]), ["join.token_rejected"], "no restart came");
}

#[test]
fn a_stopped_unit_keeps_its_cause_but_not_its_parting_words() {
    let rejected = "1 info Node password rejected\n5 systemd Stopping rke2-agent.service - RKE2...";
    let analysis = analyse(&format!("{START}{rejected}\n5 fatal etcd cluster join failed: timeout"));
    assert_eq!((ids(analysis.findings()), ids(analysis.incurable())), (vec!["join.node_password"], vec![]));
}

#[test]
fn what_a_start_overcame_is_history() {
    for up in ["info rke2 agent is up and running", "info k3s is up and running", "systemd Started rke2-agent.service."]
    {
        let analysis = analyse(&format!("{START}1 info Node password rejected\n2 {BIND}\n9 {up}"));
        assert!(analysis.is_up() && analysis.findings().is_empty(), "{up}");
    }
    assert!(alarms(&format!("{DIED}9 info Starting k3s v1.33.4+k3s1\n20 info k3s is up and running")).is_empty());
}

#[test]
fn a_controller_that_starts_is_no_new_start() {
    let script =
        format!("{START}1 info Node password rejected\n2 info Starting k3s.cattle.io/v1, Kind=Addon controller");
    assert_eq!(alarms(&script), ["join.node_password"]);
}

#[test]
fn being_refused_shows_that_the_server_was_reached() {
    let unreachable = repeated(1..=100, &format!("error {REFUSED}"));
    assert_eq!(alarms(&format!("{START}{unreachable}101 info Node password rejected")), ["join.node_password"]);
}

#[test]
fn a_server_that_died_of_an_absent_peer_may_still_join() {
    let analysis = analyse(&format!("{START}3 fatal {REFUSED}\n8 info Starting rke2 v1\n11 fatal {REFUSED}"));
    assert!(analysis.is_passing() && analysis.incurable().is_empty());
    assert_eq!(ids(analysis.findings()), ["join.unreachable"]);
    assert!(analysis.findings()[0].evidence[0].ends_with("(2 times)"));
}

#[test]
fn a_start_that_gave_up_died_of_what_it_waited_for() {
    let script = format!(
        "{START}890 info this server has not yet been promoted from learner\n900 fatal failed to wait for API server to become ready"
    );
    assert_eq!(alarms(&script), ["join.peer_unreachable"]);
}

#[test]
fn other_files_count_from_the_present_start_in_any_order() {
    for (second, expected) in [(99, vec![]), (101, vec!["host.node_ip_not_local"])] {
        let (start, bind) = ("100 info Starting rke2 v1", format!("{second} {BIND}"));
        assert_eq!(alarms(&format!("{start}\n{bind}")), expected);
        assert_eq!(alarms(&format!("{bind}\n{start}")), expected);
    }
}

#[test]
fn the_kubelets_times_are_in_the_nodes_zone() {
    let alarms = |clock: &str| {
        let start = "time=\"2026-03-02T07:00:00-03:00\" level=info msg=\"Starting rke2 v1\"";
        let text = format!("{start}\nE0302 {clock}.000000 9 run.go:1] failed to parse kubelet flag\n");
        ids(analyse_with(Context::default(), text).findings())
    };
    assert_eq!((alarms("06:59:58"), alarms("07:00:02")), (vec![], vec!["kubelet.exited"]));
}

#[test]
fn a_kubelet_that_logs_has_got_past_its_flags() {
    let refusal = "Error: failed to parse kubelet flag: unknown flag: --x\n";
    assert_eq!(ids(analyse_with(Context::default(), refusal).incurable()), ["kubelet.exited"]);
    assert!(analyse_with(Context::default(), refusal.to_owned() + &log("1 kubelet all is well")).findings().is_empty());
}

#[test]
fn a_rotated_log_that_is_read_last_is_still_history() {
    let mut analysis = analyse("100 info Starting rke2 v1\n120 info rke2 is up and running");
    analysis.read(Origin::Pasted, log(DIED).as_bytes());
    assert!(analysis.is_up() && analysis.findings().is_empty());
}

#[test]
fn last_words_in_the_log_file_are_matched_to_the_journals_attempts() {
    let is_systemd = |line: &&str| line.contains(" systemd ");
    for (between, expected) in [(SCHEDULED, vec!["join.token_rejected"]), ("", vec![])] {
        let script = format!("{DIED}{between}{AGAIN}");
        let (journal, file): (Vec<_>, Vec<_>) = script.lines().partition(is_systemd);
        let mut analysis = Analysis::default();
        analysis.read(Origin::Journal, log(&journal.join("\n")).as_bytes());
        analysis.read(Origin::File(Source::Supervisor), log(&file.join("\n")).as_bytes());
        assert_eq!(ids(analysis.incurable()), expected);
    }
}

#[test]
fn trouble_on_a_running_node_ends_when_its_lines_do() {
    let script = format!("{START}9 info rke2 is up and running{}", repeated(100..=200, "error etcdserver: no leader"));
    assert_eq!(alarms(&script), ["etcd.no_quorum"]);
    assert!(alarms(&format!("{script}300 info Saving a snapshot")).is_empty());
}

#[test]
fn unknown_deaths_are_a_crash_loop_with_the_last_distinct_errors() {
    let once = format!("{START}1 info Pod for etcd not synced\n2 fatal gremlin 17 got in\n");
    assert!(alarms(&once).is_empty() && !analyse(&once).is_passing());
    let findings = analyse(&format!("{once}7 info Starting rke2 v1\n9 fatal gremlin 4 got in")).findings();
    assert_eq!(
        (findings[0].id, &findings[0].evidence[..]),
        ("service.crash_loop", &["rke2: gremlin 4 got in (2 times)".to_owned()][..])
    );
}
