//! `rke2 server --cluster-reset`: this server becomes the only member, with its own data or a snapshot's.

use crate::bootstrap::{self, Passwords};
use crate::node::Node;
use crate::{etcd, files, images, log, pods, system};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};

pub const FLAG: &str = "server/db/reset-flag";
const CLIENT_URL: &str = "http://127.0.0.1:2399";

pub fn run(node: &Node) -> Result<()> {
    ensure!(
        node.config.text("server").is_none(),
        "cannot perform cluster-reset while server URL is set - remove server from configuration before resetting"
    );
    // A running server holds this port.
    let _supervisor = system::listen("0.0.0.0:9345")?;
    let password =
        bootstrap::server_password(node)?.context("server token is required to restore; please pass --token")?;
    // RKE2 works in this folder, which is where a relative path leads.
    let source = node.config.text("cluster-reset-restore-path").map(|path| node.path("server").join(path));
    if let Some(source) = &source {
        ensure!(!node.config.enabled("etcd-s3"), "the stand-in does not support etcd-s3");
        ensure!(source.is_file(), "etcd: snapshot path does not exist: {}", source.display());
    } else {
        ensure!(etcd::has_data(node), "cannot reset a server that has no etcd data");
        ensure!(
            !node.path(FLAG).exists(),
            "cluster-reset was successfully performed, please remove the cluster-reset flag and start rke2 normally"
        );
    }
    images::import(node)?;
    pods::remove_all(node);
    if let Some(source) = &source {
        restore(node, source)?;
    }

    let shared = reset_and_read(node, &bootstrap::key(&password))?;
    ensure!(!shared.trim().is_empty(), bootstrap::DIFFERENT_TOKEN);
    let tls = node.path("server/tls");
    if tls.exists() {
        system::output(
            Command::new("cp").arg("-aT").arg(tls).arg(node.path(&format!("server/tls-{}", system::unix_time()))),
        )?;
    }
    bootstrap::unpack(node, &serde_json::from_str(&shared)?)?;
    bootstrap::write_tokens(node, &Passwords { agent: password.clone(), server: password })?;
    files::write(node.path(FLAG), files::PRIVATE, "")?;
    log::info(
        "Managed etcd cluster membership has been reset, restart without --cluster-reset flag now. \
         Backup and delete ${datadir}/server/db on each peer etcd server and rejoin the nodes",
    );
    Ok(())
}

fn restore(node: &Node, source: &Path) -> Result<()> {
    if node.path(etcd::FOLDER).exists() {
        etcd::set_aside(node)?;
    }
    let (name, url) = (format!("{}-{}", node.name, system::random_hex(8)), etcd::peer_url(node));
    let mut command = system::program("etcdutl");
    command.args(["snapshot", "restore"]).arg(source).arg("--data-dir").arg(node.path(etcd::FOLDER));
    command.args([
        "--name",
        &name,
        "--initial-advertise-peer-urls",
        &url,
        "--initial-cluster",
        &format!("{name}={url}"),
    ]);
    // A new cluster id keeps out members of the old cluster that still run.
    system::output(command.args(["--initial-cluster-token", &name])).context("failed to restore snapshot")?;
    files::write(node.path(etcd::FOLDER).join("name"), files::PRIVATE, name)
}

/// Runs etcd on private ports just long enough to drop the other members and read one key.
fn reset_and_read(node: &Node, key: &str) -> Result<String> {
    let mut command = system::program("etcd");
    command
        .args(["--force-new-cluster", "--name", &etcd::member_name(node)?, "--data-dir"])
        .arg(node.path(etcd::FOLDER));
    command.args(["--listen-client-urls", CLIENT_URL, "--advertise-client-urls", CLIENT_URL]);
    let mut server = command.args(["--listen-peer-urls", "http://127.0.0.1:2400"]).stderr(Stdio::null()).spawn()?;
    let mut get = system::program("etcdctl");
    get.args(["--endpoints", CLIENT_URL, "--command-timeout=60s", "get", "--print-value-only", key]);
    let value = system::output(&mut get);
    // SAFETY: kill takes no pointers.
    unsafe { libc::kill(server.id().cast_signed(), libc::SIGTERM) };
    server.wait()?;
    value.context("failed to read bootstrap data")
}
