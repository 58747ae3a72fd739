//! Each fault of a join, beside its near miss. Nothing here leaves loopback.

use std::net::TcpListener;

use testkit::{Node, Value, json};

use crate::supervisor::{BOOTSTRAP_TOKEN, Cluster, PORTS, SECRET, Supervisor, member, peer, unused_address};
use crate::{PREFLIGHT, assert_finds, assert_passes};

/// The join checks need a live root, so only the data dir is the test's.
struct Joiner {
    data_dir: Node,
    options: Value,
}

impl Joiner {
    fn new(role: &str) -> Self {
        let data_dir = Node::default();
        let config = json!({"data-dir": data_dir.root(), "node-name": "Joiner", "token": SECRET});
        Self {
            data_dir,
            options: json!({"role": role, "checks": ["join"], "config": config, "env": {}, "timeout": 30}),
        }
    }

    fn with(mut self, key: &str, value: &str) -> Self {
        self.options["config"][key] = json!(value);
        self
    }

    fn option(mut self, name: &str, value: Value) -> Self {
        self.options[name] = value;
        self
    }

    fn joined(self) -> Self {
        self.data_dir.mkdir("/server/db/etcd/member/wal").write("/agent/client-kubelet.crt", "");
        self
    }

    fn dial(self, url: &str) -> Value {
        let joiner = self.with("server", url);
        let reply = testkit::run(PREFLIGHT, &joiner.options);
        assert!(!reply.to_string().contains("planted"), "{reply:#}");
        reply
    }

    fn join(self, supervisor: &Supervisor) -> Value {
        self.dial(&supervisor.url())
    }
}

fn server() -> Joiner {
    Joiner::new("server")
}

fn agent() -> Joiner {
    Joiner::new("agent")
}

#[test]
fn a_healthy_cluster_gives_no_finding_and_is_only_read() {
    let cluster = Cluster::default().start();
    for joiner in
        [server(), agent(), server().with("token", &cluster.full_token()), agent().with("token", BOOTSTRAP_TOKEN)]
    {
        assert_eq!(joiner.join(&cluster)["findings"], json!([]));
    }
    let harmless = ["/cacerts", "/ping", "/db/info", "/v1-rke2/readyz", "/v1-rke2/config", "/v1-rke2/apiservers"];
    assert!(cluster.requests.lock().unwrap().iter().all(|(path, _)| harmless.contains(&path.as_str())));
}

#[test]
fn nothing_is_dialled_without_a_server_or_without_the_check() {
    assert_eq!(server().dial("")["findings"], json!([]));
    let listener = TcpListener::bind((unused_address(), 9345)).unwrap();
    server().option("checks", json!(["config"])).dial(&format!("https://{}", listener.local_addr().unwrap()));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn a_join_address_that_is_down_stops_only_a_new_node() {
    let url = format!("https://{}:9345", unused_address());
    for joiner in [server, agent] {
        assert_finds(&joiner().dial(&url), "error join.unreachable", "refused");
        assert_finds(&joiner().joined().dial(&url), "warning join.unreachable", &url);
    }
}

#[test]
fn a_server_that_accepts_and_never_answers() {
    let reply = server().option("timeout", json!(1)).dial(&format!("https://{}:9345", peer(&[9345])));
    assert_finds(&reply, "error join.unreachable", "accepts the connection, but timed out");
}

#[test]
fn the_api_in_place_of_the_supervisor() {
    assert_finds(
        &agent().join(&Cluster { is_the_api: true, ..Cluster::default() }.start()),
        "error config.server_url",
        "401",
    );
    let on_6443 =
        agent().option("checks", json!(["config", "join"])).dial(&format!("https://{}:6443", unused_address()));
    assert_eq!(testkit::finding_ids(&on_6443), ["config.server_url", "config.server_is_self"]);
}

#[test]
fn a_missing_name_stops_only_servers_and_hides_nothing_else() {
    let cluster = Cluster { name: Some("other.invalid"), ..Cluster::default() }.start();
    assert_finds(&server().join(&cluster), "error join.tls_san", &format!("Add {} to tls-san", cluster.address));
    assert_finds(&agent().join(&cluster), "", "valid for other.invalid or 127.0.0.1");
    assert_finds(&agent().with("token", "planted-wrong").join(&cluster), "error join.token_rejected", "401");
}

#[test]
fn no_secret_goes_to_a_server_that_is_not_the_expected_one() {
    let (cluster, other) = (Cluster::default().start(), Cluster::default().start());
    assert_finds(&agent().with("token", &other.full_token()).join(&cluster), "error join.ca_mismatch", "the token");
    let member = server().joined();
    member.data_dir.write("/server/tls/server-ca.crt", &other.ca);
    assert_finds(&member.join(&cluster), "warning join.ca_mismatch", "this node");
    let impostor = Cluster { is_signed_by_its_ca: false, ..Cluster::default() }.start();
    assert_finds(&server().with("token", &impostor.full_token()).join(&impostor), "error join.tls_intercepted", "CA");
    assert!(!cluster.saw_a_secret() && !impostor.saw_a_secret());
}

#[test]
fn wrong_tokens() {
    let (cluster, rejected) = (Cluster::default().start(), "error join.token_rejected");
    assert_finds(&server().with("token", "planted-wrong").join(&cluster), rejected, "401");
    assert_finds(&agent().joined().with("token", "planted-wrong").join(&cluster), rejected, "401");
    assert_finds(&server().with("token", BOOTSTRAP_TOKEN).join(&cluster), rejected, "only agents");
    let expired = || agent().with("token", "abcdef.planted876543210");
    assert_finds(&expired().join(&cluster), rejected, "expired");
    assert_finds(&expired().joined().join(&cluster), "warning join.token_rejected", "expired");
}

#[test]
fn a_separate_agent_token() {
    let agent_secret = "planted-agent-secret";
    let cluster = Cluster { agent_secret, ..Cluster::default() }.start();
    assert_passes(&agent().with("token", agent_secret).join(&cluster));
    assert_passes(&server().with("agent-token", agent_secret).join(&cluster));
    assert_finds(&agent().join(&cluster), "error join.token_rejected", "this is the server token");
    assert_finds(
        &server().with("token", agent_secret).join(&cluster),
        "error join.token_rejected",
        "is the agent token",
    );
    assert_finds(&server().join(&cluster), "warning join.critical_mismatch", "agent-token");
}

#[test]
fn clocks() {
    let ahead = |seconds_ahead| agent().join(&Cluster { seconds_ahead, ..Cluster::default() }.start());
    assert_passes(&ahead(10));
    assert_finds(&ahead(120), "warning host.clock", "behind");
    assert_finds(&ahead(-3600), "error host.clock", "ahead");
    let valid = |valid_years| agent().join(&Cluster { valid_years, ..Cluster::default() }.start());
    assert_finds(&valid([2990, 2999]), "error host.clock", "before the start");
    assert_finds(&valid([2020, 2021]), "error cert.expired", "expired");
}

#[test]
fn critical_settings() {
    let cluster = Cluster::default().start();
    let differing = || server().with("cluster-cidr", "10.44.0.0/16");
    let both = "cluster-cidr is 10.44.0.0/16 on this server, but 10.42.0.0/16";
    assert_finds(&differing().join(&cluster), "error join.critical_mismatch", both);
    assert_finds(&differing().joined().join(&cluster), "warning join.critical_mismatch", both);
    assert_passes(&server().with("cluster-cidr", "10.42.0.0/16").with("cni", "cilium").join(&cluster));
}

#[test]
fn a_stale_member() {
    let with = |node| Cluster { more_members: vec![member(node, peer(&PORTS))], ..Cluster::default() }.start();
    let cluster = with("joiner");
    assert_finds(&server().join(&cluster), "error join.stale_member", "joiner-0123abcd");
    assert_passes(&server().joined().join(&cluster));
    assert_passes(&server().join(&with("joiner-2")));
}

#[test]
fn a_closed_etcd_port_behind_a_working_balancer() {
    let closed = peer(&[2379, 6443, 9345]);
    let cluster = Cluster { servers: vec![peer(&PORTS), closed], ..Cluster::default() }.start();
    assert_finds(&server().join(&cluster), "error join.peer_unreachable", &format!("{closed}:2380"));
    assert_finds(&server().joined().join(&cluster), "warning join.peer_unreachable", &format!("{closed}:2380"));
    assert_passes(&agent().join(&cluster));
}

#[test]
fn an_agent_needs_one_live_server() {
    let among = |servers| agent().join(&Cluster { servers, ..Cluster::default() }.start());
    assert_finds(&among(vec![peer(&PORTS), peer(&[])]), "warning join.peer_unreachable", "6443, 9345");
    assert_finds(&among(vec![peer(&[6443])]), "error join.peer_unreachable", ":9345");
}

#[test]
fn a_cluster_that_is_still_coming_up_is_no_fault() {
    let mut learner = member("third", unused_address());
    learner["isLearner"] = json!(true);
    let growing = Cluster { more_members: vec![learner], ..Cluster::default() }.start();
    assert_finds(&server().join(&growing), "", "join.blocked");
    for cluster in
        [Cluster { is_ready: false, ..Cluster::default() }, Cluster { servers: Vec::new(), ..Cluster::default() }]
    {
        let cluster = cluster.start();
        assert_finds(&server().join(&cluster), "", "join.server_not_ready");
        assert_finds(&agent().join(&cluster), "", "join.server_not_ready");
    }
}

#[test]
fn the_units_proxy_is_used_but_never_for_loopback() {
    let cluster = Cluster { name: Some("lb.invalid"), ..Cluster::default() }.start();
    let env = json!({"https_proxy": format!("me:planted-password@{}", cluster.proxy())});
    assert_eq!(server().option("env", env).dial("https://lb.invalid:9345")["findings"], json!([]));
    let dead = json!({"HTTPS_PROXY": format!("http://{}:3128", unused_address())});
    assert_passes(&server().option("env", dead).join(&Cluster::default().start()));
    let socks = server().option("env", json!({"HTTPS_PROXY": format!("socks5://{}:1080", unused_address())}));
    assert_finds(&socks.dial("https://lb.invalid:9345"), "", "SOCKS");
}
