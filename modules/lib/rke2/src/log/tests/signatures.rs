//! Each fault is raised by its line, and not by a line that only looks like it.

use super::*;

/// The id, a line that raises it, and a near miss.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str)] = &[
    ("config.syntax", "fatal yaml: line 3: mapping values are not allowed in this context", "error Failed to process config: failed to process /x/a.yaml: yaml: line 3: found a tab"),
    ("config.registries", "info Waiting to retrieve agent configuration; server is not ready: failed to parse /etc/rancher/rke2/registries.yaml: yaml: line 2: bad", "info Using private registry config file at /etc/rancher/rke2/registries.yaml"),
    ("config.type", r#"fatal invalid value "5" for flag -etcd-s3-timeout: parse error"#, r#"pod invalid value "5" for flag -delay: parse error"#),
    ("config.node_name", r#"kubelet "Unable to register node with API server" err="Node \"a_b\" is invalid: a lowercase RFC 1123 subdomain must consist of""#, r#"kubelet "Could not process manifest file" err="metadata.name: Invalid value: \"my_pod\": a lowercase RFC 1123 subdomain must consist of""#),
    ("config.node_name", "info Adding member a_b-0a1b2c3d=https://192.0.2.12:2380 to etcd cluster []", "info Adding member a-b-0a1b2c3d=https://192.0.2.12:2380 to etcd cluster [c_d-4e5f6a7b=https://192.0.2.11:2380]"),
    ("config.node_label", r#"kubelet "command failed" err="failed to validate kubelet flags: unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: [a]""#, "info Running kubelet --node-labels=state=unknown"),
    ("config.server_url", "fatal failed to get CA certs: https://lb:6443/cacerts: 401 Unauthorized", "kubelet failed to pull image: 401 Unauthorized"),
    ("config.server_is_self", r#"fatal failed to get CA certs: Get "https://127.0.0.1:9345/cacerts": connection refused"#, r#"error failed to get CA certs: Get "https://127.0.0.1:9345/cacerts": connection refused"#),
    ("config.token", "fatal Error: --token is required", "warning Cluster CA certificate is not trusted by the host CA bundle, but the token does not include a CA hash"),
    ("config.token", "error Failed to validate connection to cluster at https://lb:9345: invalid token format", r#"pod E0302 10:00:01.000000 1 authentication.go:73] "Unable to authenticate the request" err="invalid token format""#),
    ("config.token_change", "fatal bootstrap data already found and encrypted with different token", "info Managed etcd cluster bootstrap already complete and initialized"),
    ("config.node_ip_change", "info Failed to test etcd connection: this server is a not a member of the etcd cluster. Found [a], expect: b", "info Failed to test etcd connection: context deadline exceeded"),
    ("config.cidr", "fatal cluster-cidr: [10.42.0.0/16] and node-ip: [fd00::1], must share the same IP version", "pod addresses must share the same IP version"),
    ("config.value", "fatal invalid value provided for --cni flag", "kubelet invalid value provided for probe"),
    ("host.node_ip_not_local", "etcd listen tcp 198.51.100.7:2380: bind: cannot assign requested address", "etcd dial tcp [::1]:2379: connect: cannot assign requested address"),
    ("host.no_default_route", r#"fatal no default routes found in "/proc/net/route""#, "containerd cni: no default routes found"),
    ("host.port_in_use", "fatal listen tcp :9345: bind: address already in use", "nginx bind() to 0.0.0.0:80 failed (98: Address already in use)"),
    ("host.port_in_use", r#"kubelet "Failed to listen and serve" err="listen tcp 0.0.0.0:10250: bind: address already in use""#, "kubelet cannot open hostport 8080: listen tcp :8080: bind: address already in use"),
    ("host.cgroups", "fatal Error: failed to find memory cgroup (v2)", "warning Failed to find cpuset cgroup, you may need to add it"),
    ("host.noexec", "error containerd exited: fork/exec /var/lib/rancher/rke2/bin/containerd: permission denied", r#"containerd runc create failed: exec: "/app": permission denied"#),
    ("host.fapolicyd", "fatal fork/exec /var/lib/rancher/rke2/bin/containerd: operation not permitted", "kubelet fork/exec /app: operation not permitted"),
    ("host.resources", "fatal write /var/lib/rancher/rke2/data/x: no space left on device", "kubelet inotify_add_watch /sys/fs/cgroup: no space left on device"),
    ("host.selinux", "warning SELinux is enabled for rke2 but process is not running in context 'container_runtime_t'", "warning not running in CIS mode"),
    ("host.cis", "fatal invalid kernel parameter value vm.overcommit_memory=0 - expected 1", "containerd invalid kernel parameter value net.core.somaxconn"),
    ("host.cis", "fatal missing required user: unknown user etcd", "containerd unknown user etcd"),
    ("host.proxy", r#"fatal failed to get CA certs: Get "https://lb:9345/cacerts": proxyconnect tcp: connection refused"#, "containerd pull: proxyconnect tcp: connection refused"),
    ("host.clock", "fatal CA cert validation failed: x509: certificate has expired or is not yet valid: current time 2020-01-01T00:00:00Z is before 2026-01-01T00:00:00Z", "containerd PullImage failed: current time 2020-01-01T00:00:00Z is before 2026-01-01T00:00:00Z"),
    ("cert.expired", r#"kubelet Get "https://127.0.0.1:6443/api": x509: current time 2026-03-02T10:00:00Z is after 2026-01-01T00:00:00Z"#, r#"kubelet Head "https://registry/v2": x509: current time 2026-03-02T10:00:00Z is after 2026-01-01T00:00:00Z"#),
    ("cert.expired", "error CA cert validation failed: x509: current time 2026-03-02T10:00:00Z is after 2026-01-01T00:00:00Z", "error Failed to authenticate request from 192.0.2.9:4000: x509: current time 2026-03-02T10:00:00Z is after 2026-01-01T00:00:00Z"),
    ("join.unreachable", "fatal failed to get CA certs: dial tcp: lookup lb: no such host", "warning Unable to reconcile with remote datastore: failed to get CA certs: connection refused"),
    ("join.tls_san", "fatal CA cert validation failed: x509: certificate is valid for cp-1, localhost, not lb", "kubelet pull: x509: certificate is valid for a, not registry"),
    ("join.tls_intercepted", "fatal CA cert validation failed: x509: certificate signed by unknown authority", "info http: TLS handshake error from 192.0.2.9:4000: remote error: tls: bad certificate"),
    ("join.ca_mismatch", "error token CA hash does not match the Cluster CA certificate hash: 0a != 1b", "warning the token does not include a CA hash"),
    ("join.token_rejected", "fatal starting kubernetes: preparing server: not authorized", "error Sending HTTP/1.1 401 response to 192.0.2.9:4000: not authorized"),
    ("join.token_rejected", "info Waiting to retrieve agent configuration; server is not ready: not authorized", "info Waiting to retrieve agent configuration; server is not ready: https://127.0.0.1:6444/v1-rke2/readyz: 503 Service Unavailable"),
    ("join.peer_unreachable", "fatal etcd cluster join failed: context deadline exceeded", "info Failed to test etcd connection: this server has not yet been promoted from learner to voting member"),
    ("join.critical_mismatch", "warning critical configuration mismatched: cluster-cidr", "warning Skipping cluster configuration validation: not authorized"),
    ("join.node_password", "info Waiting to retrieve agent configuration; server is not ready: Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match", "error unable to verify password for node w-1: hash does not match"),
    ("join.stale_member", "fatal etcd cluster join failed: duplicate node name found, please use a unique name for this node", "info Waiting for other members to finish joining etcd cluster: too many learner members"),
    ("etcd.files_newer", "fatal /x/server-ca.crt newer than datastore and could cause a cluster outage", "info Reconciling bootstrap data between datastore and disk"),
    ("kubelet.exited", "error Kubelet exited: exit status 1", "error Kubelet exited: signal: terminated"),
    ("kubelet.exited", r#"kubelet "command failed" err="failed to run Kubelet: running with swap on is not supported""#, r#"kubelet "ExecSync cmd from runtime service failed" err="command failed" containerID="0a""#),
    ("pod.exited", "pod Error: unknown flag: --audit", "pod Error: context deadline exceeded"),
    ("images.missing", "fatal failed to get runtime image rancher/rke2-runtime:v1: 401 Unauthorized", "warning Failed to load runtime image rancher/rke2-runtime:v1 from tarball: no local image available"),
    ("service.conflict", "sh Error: rke2-agent is running!", r#"sh + test -n 1 && echo "Error: rke2-agent is running!""#),
    ("service.not_installed", "systemd rke2-server.service: Main process exited, code=exited, status=203/EXEC", "systemd other.service: Main process exited, code=exited, status=203/EXEC"),
    ("service.timeout", "fatal Failed waiting for static pods to sync: context deadline exceeded", "info Pod for etcd not synced (pod sandbox not found), retrying"),
];

/// The id, and a line that raises it only by lasting.
#[rustfmt::skip]
const LASTING: &[(&str, &str)] = &[
    ("join.unreachable", r#"error failed to get CA certs: Get "https://127.0.0.1:6444/cacerts": EOF"#),
    ("join.peer_unreachable", "info Failed to test etcd connection: this server has not yet been promoted from learner to voting member"),
    ("join.blocked", "info Waiting for other members to finish joining etcd cluster: too many learner members"),
    ("join.server_not_ready", "info Waiting to retrieve agent configuration; server is not ready: runtime core not ready"),
    ("etcd.no_quorum", "etcd 8e9e05c52164694d is starting a new election at term 4"),
    ("etcd.not_ready", "info Failed to test etcd connection: context deadline exceeded"),
    ("etcd.no_space", "etcd etcdserver: mvcc: database space exceeded"),
    ("images.missing", r#"kubelet "Error syncing pod" err="ImagePullBackOff" pod="kube-system/etcd-cp-1""#),
];

#[test]
fn a_line_raises_its_fault_and_its_near_miss_nothing() {
    for (id, line, near_miss) in CASES {
        assert_eq!(alarms(&format!("{START}1 {line}")), [*id], "{line}");
        assert_eq!(alarms(&format!("{START}1 {near_miss}")), [""; 0], "{near_miss}");
    }
}

#[test]
fn a_passing_line_is_an_error_only_once_it_has_lasted() {
    for (id, line) in LASTING {
        let young = analyse(&format!("{START}{}", repeated(1..=25, line)));
        assert!(young.is_passing() && ids(young.findings()).is_empty(), "{line}");
        assert_eq!(ids(young.findings_at_deadline()), [*id]);

        let old = analyse(&format!("{START}{}", repeated(1..=400, line)));
        assert_eq!(ids(old.findings()), [*id], "{line}");
        assert!(old.incurable().is_empty(), "{line}");
    }
}

#[test]
fn noise_is_no_alarm_however_long_it_lasts() {
    for line in [
        "info Waiting to retrieve kube-proxy configuration; server is not ready: https://127.0.0.1:9345/v1-rke2/readyz: 500 Internal Server Error",
        "info Failed to test etcd connection: dial tcp 127.0.0.1:2379: connect: connection refused",
        "info Pod for etcd not synced (pod sandbox not found), retrying",
        "info Handling backend connection request [other_node]",
        r#"kubelet "Error syncing pod" err="ImagePullBackOff" pod="shop/web-0""#,
    ] {
        let analysis = analyse(&format!("{START}{}", repeated(1..=900, line)));
        assert_eq!(ids(analysis.findings_at_deadline()), [""; 0], "{line}");
    }
}

#[test]
fn the_guard_is_blamed_only_when_it_is_what_failed() {
    let script = |between: &str| {
        format!(
            "0 systemd Starting rke2-server.service - RKE2...
             0 sh + /usr/bin/systemctl is-enabled --quiet nm-cloud-setup.service
             {between}
             0 systemd rke2-server.service: Control process exited, code=exited, status=1/FAILURE"
        )
    };
    assert_eq!(alarms(&script("")), ["host.nm_cloud_setup"]);
    assert!(alarms(&script("0 sh Failed to get unit file state for nm-cloud-setup.service: No such file")).is_empty());
}

#[test]
fn unreachable_says_which_and_names_the_configured_address() {
    for (error, why) in [
        ("lookup lb on 127.0.0.53:53: read udp: i/o timeout", "not resolved"),
        ("connect: connection refused", "refused"),
        ("connect: no route to host", "no route"),
        ("context deadline exceeded (Client.Timeout exceeded while awaiting headers)", "timed out"),
    ] {
        let line = format!("1 error failed to get CA certs: Get \"https://127.0.0.1:6444/cacerts\": {error}");
        let balancer = "0 info Running load balancer rke2-agent-load-balancer 127.0.0.1:6444 -> [lb:9345]";
        let configured = Context { server: Some("https://lb:9345".into()), ..Context::default() };
        for analysis in [analyse(&format!("{balancer}\n{line}")), analyse_with(configured, log(&line))] {
            let summary = &analysis.findings()[0].summary;
            assert!(summary.contains(why) && summary.contains("lb:9345") && !summary.contains("6444"), "{summary}");
        }
    }
}

#[test]
fn a_cause_silences_its_symptoms_and_repeats_are_folded() {
    let exits = repeated(1..=21, "error Kubelet exited: exit status 1");
    let findings =
        analyse(&format!("{START}{exits}22 kubelet kubelet is configured to not run on a host using cgroup v1"))
            .findings();
    let ranked: Vec<_> = findings.iter().map(|finding| (finding.id, finding.severity)).collect();
    assert_eq!(ranked, [("host.cgroups", Severity::Error), ("kubelet.exited", Severity::Info)]);
    assert_eq!(findings[1].evidence, ["rke2: Kubelet exited: exit status 1 (5 times)"]);
}

#[test]
fn what_may_not_recur_ends_a_wait_only_when_it_has() {
    let incurable = |until| {
        ids(analyse(&format!("{START}{}", repeated(1..=until, "error Kubelet exited: exit status 1"))).incurable())
    };
    assert_eq!((incurable(6), incurable(11)), (vec![], vec!["kubelet.exited"]));
}

#[test]
fn what_is_known_of_the_node_tells_its_lines_from_others() {
    let alarms = |line: &str| {
        let (node_name, listen_settings) = (Some("cp_1".into()), vec!["192.0.2.11".into()]);
        ids(analyse_with(Context { node_name, listen_settings, ..Context::default() }, log(line)).findings())
    };
    assert_eq!(alarms("1 info Handling backend connection request [cp_1]"), ["config.node_name"]);
    assert_eq!(
        alarms("1 etcd listen tcp 192.0.2.11:2380: bind: cannot assign requested address"),
        ["host.node_ip_not_local"]
    );
    assert!(alarms("1 etcd listen tcp 198.51.100.7:2380: bind: cannot assign requested address").is_empty());
}
