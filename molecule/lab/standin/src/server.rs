//! `rke2 server`, from the first line to READY.

use crate::http::{Address, Client};
use crate::node::Node;
use crate::supervisor::Supervisor;
use crate::{
    agent, apiserver, bootstrap, certificates, controllers, critical, etcd, files, images, join, kubelet, log, pods,
    reset, system, tls, version,
};
use anyhow::{Context, Result, bail, ensure};

pub fn run(node: &'static Node) -> Result<()> {
    let cni = cni(node)?;
    let critical = critical::settings(&node.config)?;
    log::info(format!("Starting rke2 {} ({})", version::release(), version::commit()));
    if node.config.enabled("cluster-reset") {
        return reset::run(node);
    }
    ensure!(
        node.config.text("cluster-reset-restore-path").is_none(),
        "invalid flag use; --cluster-reset required with --cluster-reset-restore-path"
    );
    let _ = std::fs::remove_file(node.path(reset::FLAG));
    etcd::set_aside_if_removed(node)?;
    if std::fs::remove_file(node.path(certificates::FORCE_RESTART)).is_ok() || !etcd::has_data(node) {
        pods::remove_all(node);
    }

    let (passwords, peer) =
        bootstrap::prepare(node, &critical).context("preparing server: failed to bootstrap cluster data")?;
    certificates::ensure(node)?;
    let supervisor = Supervisor::start(node, passwords.clone(), critical)?;
    let ca = files::read(node.path("server/tls/server-ca.crt"))?;
    let local = Client::new(Address::loopback(9345), tls::client(Some(&ca), None)?);
    agent::fetch_credentials(node, &local.login("node", &passwords.agent));
    kubelet::start(node, images::import(node)?)?;

    let origin = match peer {
        Some(peer) => join::add_learner(node, &peer).context("etcd cluster join failed")?,
        None => etcd::Origin::own(node)?,
    };
    let datastore = etcd::start(node, &origin)?;
    log::retry(
        5,
        |error| log::info(format!("Waiting to save bootstrap data: {error}")),
        || bootstrap::save(node, &datastore, &passwords),
    );
    let promoter = datastore.clone();
    std::thread::spawn(move || join::promote_learners(&promoter));

    let api = apiserver::start(node)?;
    supervisor.open(apiserver::admin(node)?);
    let kubelet_api = kubelet::api(node)?;
    std::thread::spawn(move || agent::label_node(node, &kubelet_api));
    let member = etcd::member_name(node)?;
    std::thread::spawn(move || controllers::run(node, &api, &datastore, &member, cni));
    system::announce_ready("rke2 is up and running")
}

fn cni(node: &Node) -> Result<&str> {
    let known = |name: &str| name == "none" || kubelet::CNIS.iter().any(|(cni, ..)| *cni == name);
    match node.config.split("cni")[..] {
        [] => Ok("canal"),
        [name] | ["multus", name] if known(name) => Ok(name),
        _ => bail!("invalid value provided for --cni flag"),
    }
}
