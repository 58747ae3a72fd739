//! This server's member of the real etcd.

use crate::http::{Address, Client};
use crate::kube::{self, text};
use crate::node::Node;
use crate::pki::Identity;
use crate::{files, log, pods, system, tls, yaml};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use std::process::Command;

pub const FOLDER: &str = "server/db/etcd";

pub fn has_data(node: &Node) -> bool {
    node.path(FOLDER).join("member/wal").is_dir()
}

pub fn member_name(node: &Node) -> Result<String> {
    files::remembered(node.path(FOLDER).join("name"), || format!("{}-{}", node.name, system::random_hex(8)))
}

pub fn peer_url(node: &Node) -> String {
    format!("https://{}:2380", node.ip)
}

/// etcdctl with this server's client certificate. Port 2379 speaks only gRPC.
pub fn etcdctl(node: &Node, endpoints: &str) -> Command {
    let mut command = system::program("etcdctl");
    command.args(["--endpoints", endpoints]);
    for (flag, file) in [("--cacert", "server-ca.crt"), ("--cert", "client.crt"), ("--key", "client.key")] {
        command.arg(flag).arg(node.path("server/tls/etcd").join(file));
    }
    command
}

pub struct Member {
    pub id: String,
    /// Empty until the member has started.
    pub name: String,
    pub peer_url: String,
    pub is_learner: bool,
}

impl Member {
    /// Reads the lists of both etcd's gateway and `/db/info`.
    pub fn list(answer: &Value) -> Vec<Self> {
        let member = |member: &Value| Self {
            id: member["ID"].to_string().replace('"', ""),
            name: text(&member["name"]).into(),
            peer_url: text(&member["peerURLs"][0]).into(),
            is_learner: member["isLearner"] == true,
        };
        kube::items(&answer["members"]).iter().map(member).collect()
    }

    pub fn describe(members: &[Self]) -> Vec<String> {
        members.iter().map(|member| format!("{}={}", member.name, member.peer_url)).collect()
    }
}

/// The local member's JSON gateway.
#[derive(Clone)]
pub struct Etcd(Client);

impl Etcd {
    pub fn local(node: &Node) -> Result<Self> {
        let ca = files::read(node.path("server/tls/etcd/server-ca.crt"))?;
        let tls = tls::client(Some(&ca), Some(&Identity::load(&node.path("server/tls/etcd/client"))?))?;
        Ok(Self(Client::new(Address::loopback(2382), tls).timeout(2)))
    }

    pub fn call(&self, method: &str, request: &Value) -> Result<Value> {
        // RKE2 is a gRPC client of port 2379, and its errors say so.
        let as_grpc = |error: anyhow::Error| {
            if format!("{error:#}").contains("refused") {
                anyhow!(
                    "rpc error: code = Unavailable desc = connection error: desc = \"transport: Error while dialing: \
                     dial tcp 127.0.0.1:2379: connect: connection refused\""
                )
            } else {
                anyhow!("context deadline exceeded")
            }
        };
        self.0.send("Post", &format!("/v3/{method}"), request).map_err(as_grpc)?.json()
    }

    pub fn status(&self) -> Result<Value> {
        self.call("maintenance/status", &json!({}))
    }

    /// The member list as `/db/info` gives it. It needs quorum.
    pub fn info(&self) -> Result<Value> {
        let mut members = self.call("cluster/member/list", &json!({"linearizable": true}))?["members"].take();
        for member in members.as_array_mut().into_iter().flatten() {
            member["ID"] = text(&member["ID"]).parse::<u64>()?.into();
        }
        Ok(json!({"members": members}))
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        Ok(Member::list(&self.info()?))
    }

    pub fn remove(&self, member: &Member) -> Result<()> {
        self.call("cluster/member/remove", &json!({"ID": member.id})).map(drop)
    }
}

/// How the member first started. etcd ignores this once it has data.
pub struct Origin {
    pub cluster: String,
    pub state: String,
}

impl Origin {
    /// What an existing member started with, so that a plain restart leaves its pod alone; else a new cluster.
    pub fn own(node: &Node) -> Result<Self> {
        if !has_data(node) {
            log::info("Starting etcd for new cluster, cluster-reset=false");
        } else if let Some(config) = yaml::parse(&files::read(node.path(FOLDER).join("config")).unwrap_or_default())? {
            log::info("Starting etcd for existing cluster member");
            let config = config.json();
            return Ok(Self {
                cluster: text(&config["initial-cluster"]).into(),
                state: text(&config["initial-cluster-state"]).into(),
            });
        }
        Ok(Self { cluster: format!("{}={}", member_name(node)?, peer_url(node)), state: "new".into() })
    }
}

/// Runs the member, and returns once it is a voter in a cluster with quorum.
pub fn start(node: &Node, origin: &Origin) -> Result<Etcd> {
    let name = member_name(node)?;
    let path = node.path(FOLDER).join("config");
    files::write(&path, files::PRIVATE, yaml::emit(&settings(node, &name, origin)))?;
    let leaves = ["server-client.crt", "peer-server-client.crt"].map(|leaf| node.path("server/tls/etcd").join(leaf));
    let argument = format!("--config-file={}", path.display());
    pods::run(node, "etcd", "hardened-etcd", &[argument], &[&leaves[..], &[path]].concat())?;

    let etcd = Etcd::local(node)?;
    log::retry(
        5,
        |error| log::info(format!("Failed to test etcd connection: {error}")),
        || {
            if was_removed(node) {
                log::fatal(&anyhow!("this node has been removed from the cluster, restarting to rejoin"));
            }
            test(node, &etcd, &name)
        },
    );
    log::info("ETCD server is now running");
    Ok(etcd)
}

fn test(node: &Node, etcd: &Etcd, name: &str) -> Result<()> {
    let status = etcd.status().context("failed to get etcd status")?;
    ensure!(status["isLearner"] != true, "this server has not yet been promoted from learner to voting member");
    ensure!(status["leader"].is_string(), "etcdserver: no leader");
    let (members, url) = (etcd.members()?, peer_url(node));
    if !members.iter().any(|member| member.name == name && member.peer_url == url) {
        bail!(
            "this server is not a member of the etcd cluster. Found [{}], expect: {name}={url}",
            Member::describe(&members).join(" ")
        );
    }
    Ok(())
}

fn settings(node: &Node, name: &str, origin: &Origin) -> Value {
    let ip = &node.ip;
    let security = |leaf: &str, ca: &str| {
        let file = |name: String| node.path("server/tls/etcd").join(name);
        json!({
            "cert-file": file(format!("{leaf}.crt")), "key-file": file(format!("{leaf}.key")),
            "trusted-ca-file": file(format!("{ca}.crt")), "client-cert-auth": true,
        })
    };
    let exposed = if node.config.enabled("etcd-expose-metrics") { format!(",http://{ip}:2381") } else { String::new() };
    let mut settings = json!({
        "name": name, "data-dir": node.path(FOLDER),
        "initial-cluster": origin.cluster, "initial-cluster-state": origin.state,
        "initial-advertise-peer-urls": peer_url(node),
        "advertise-client-urls": format!("https://{ip}:2379"),
        "listen-client-urls": format!("https://127.0.0.1:2379,https://{ip}:2379"),
        "listen-peer-urls": format!("https://127.0.0.1:2380,https://{ip}:2380"),
        "listen-metrics-urls": format!("http://127.0.0.1:2381{exposed}"),
        "listen-client-http-urls": "https://127.0.0.1:2382",
        "client-transport-security": security("server-client", "server-ca"),
        "peer-transport-security": security("peer-server-client", "peer-ca"),
        "heartbeat-interval": 200, "election-timeout": 2000,
        "logger": "zap", "log-outputs": ["stderr"],
    });
    for (key, value) in
        node.config.list("etcd-arg").iter().filter_map(|item| item.trim_start_matches('-').split_once('='))
    {
        settings[key] = serde_json::from_str(value).unwrap_or_else(|_| value.into());
    }
    settings
}

fn was_removed(node: &Node) -> bool {
    let last_words = pods::latest_log(node, "etcd").unwrap_or_default();
    node.path(FOLDER).join("tombstone").exists() || last_words.contains("data-dir used by this member must be removed")
}

/// The data of a removed member is useless, so the server starts as if it had none.
pub fn set_aside_if_removed(node: &Node) -> Result<()> {
    if has_data(node) && was_removed(node) {
        log::info("tombstone file has been detected, removing data dir to rejoin the cluster");
        pods::remove_all(node);
        set_aside(node)?;
    }
    Ok(())
}

pub fn set_aside(node: &Node) -> Result<()> {
    Ok(std::fs::rename(node.path(FOLDER), node.path(&format!("{FOLDER}-old-{}", system::unix_time())))?)
}
