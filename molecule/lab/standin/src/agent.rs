//! `rke2 agent`, and the part of it that servers run too.

use crate::access::Token;
use crate::balancer::Balancer;
use crate::http::{Address, Client};
use crate::kube::{self, Api};
use crate::node::Node;
use crate::pki::Identity;
use crate::{files, images, kubelet, log, system, version, yaml};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::time::Duration;

const KUBECONFIGS: [(&str, &str); 3] =
    [("kubelet", "client-kubelet"), ("kubeproxy", "client-kube-proxy"), ("rke2controller", "client-rke2-controller")];

pub fn run(node: &'static Node) -> Result<()> {
    log::info(format!("Starting rke2 agent {} ({})", version::release(), version::commit()));
    let token = node.config.secret("token").context("--token is required")?;
    let url = node.config.text("server").context("--server is required")?;
    let complain = |error| log::error(format!("Failed to validate connection to cluster at {url}: {error}"));

    let server = log::retry(2, complain, || Address::from_url(url));
    let supervisors = Balancer::start(6444, server.clone(), node.path("agent/etc/rke2-agent-load-balancer.json"))?;
    let supervisor = log::retry(2, complain, || {
        let token = Token::parse(&token)?;
        Ok(token.connect(&Address::loopback(6444))?.login("node", &token.password))
    });
    fetch_credentials(node, &supervisor);

    let cache = node.path("agent/etc/rke2-api-server-agent-load-balancer.json");
    let apiservers = Balancer::start(6443, Address { port: 6443, ..server }, cache)?;
    std::thread::spawn(move || {
        loop {
            if let Ok(found) = supervisor.get("/v1-rke2/apiservers").and_then(|answer| answer.json()) {
                let _ = supervisors.learn(&found).and(apiservers.learn(&found));
            }
            std::thread::sleep(Duration::from_secs(5));
        }
    });

    kubelet::start(node, images::import(node)?)?;
    label_node(node, &kubelet::api(node)?);
    system::announce_ready("rke2 agent is up and running")
}

pub fn fetch_credentials(node: &Node, supervisor: &Client) {
    let complain = |error| log::info(format!("Waiting to retrieve agent configuration; server is not ready: {error}"));
    log::retry(5, complain, || {
        let config = supervisor.get("/v1-rke2/config").and_then(|answer| answer.text());
        config.context("failed to retrieve configuration from server")?;
        for ca in ["server-ca.crt", "client-ca.crt"] {
            files::write(
                node.path("agent").join(ca),
                files::PRIVATE,
                supervisor.get(&format!("/v1-rke2/{ca}"))?.text()?,
            )?;
        }
        let as_node = supervisor.header("rke2-Node-Name", &node.name).header("rke2-Node-IP", &node.ip);
        let as_node = as_node.header("rke2-Node-Password", &Node::password()?);
        fetch_identity(node, &as_node, "serving-kubelet")?;
        for (kubeconfig, identity) in KUBECONFIGS {
            fetch_identity(node, &as_node, identity)?;
            let path = node.path(&format!("agent/{kubeconfig}.kubeconfig"));
            kube::write_kubeconfig_by_path(&path, &node.path("agent/server-ca"), &node.path("agent").join(identity))?;
        }
        let registries = node.config.text("private-registry").unwrap_or("/etc/rancher/rke2/registries.yaml");
        yaml::parse(&files::read(registries).unwrap_or_default()).map(drop)
    });
}

fn fetch_identity(node: &Node, supervisor: &Client, name: &str) -> Result<()> {
    let stem = node.path("agent").join(name);
    let fetch = || {
        let answer = supervisor.get(&format!("/v1-rke2/{name}.crt"))?;
        ensure!(
            answer.code != 403,
            "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match \
             server node-passwd entry, try enabling a unique node name with the --with-node-id flag"
        );
        let body = answer.text()?;
        let (chain, key) = body.split_at(body.find("-----BEGIN EC").context("no key in the answer")?);
        Identity { chain: chain.into(), key: key.into() }.save(&stem)
    };
    fetch().with_context(|| format!("{}.crt", stem.display()))
}

pub fn label_node(node: &Node, api: &Api) {
    log::retry(10, |error| log::info(format!("Waiting for API server to become available: {error}")), || api.ready());
    let annotations = json!({"rke2.io/hostname": node.name, "rke2.io/internal-ip": node.ip});
    let patch = json!({"metadata": {"labels": kubelet::labels(node), "annotations": annotations}});
    // RKE2 waits in silence for a Node that never appears.
    log::retry(0, drop, || api.patch(&format!("{}/{}", kube::NODES, node.name), &patch));
    log::info(format!("Annotations and labels have been set successfully on node: {}", node.name));
}
