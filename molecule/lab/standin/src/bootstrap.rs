//! The CAs and passwords that all servers share: made by the founder, fetched by joiners, and kept in etcd for restores.

use crate::access::Token;
use crate::etcd::{self, Etcd};
use crate::files::{self, PRIVATE, PUBLIC};
use crate::http::{Address, Client};
use crate::node::Node;
use crate::{critical, kube, log, pki, system};
use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use serde_json::{Value, json};

pub const DIFFERENT_TOKEN: &str = "bootstrap data already found and encrypted with different token";
const AUTHORITIES: [&str; 5] = ["server-ca", "client-ca", "request-header-ca", "etcd/server-ca", "etcd/peer-ca"];

#[derive(Clone)]
pub struct Passwords {
    pub server: String,
    pub agent: String,
}

fn configured(node: &Node, key: &str) -> Result<Option<Token>> {
    node.config.secret(key).map(|text| Token::parse(&text)).transpose().context("failed to normalize server token")
}

fn stored_password(node: &Node) -> Option<String> {
    Some(Token::parse(files::read(node.path("server/token")).ok()?.trim()).ok()?.password)
}

pub fn server_password(node: &Node) -> Result<Option<String>> {
    Ok(configured(node, "token")?.map(|token| token.password).or_else(|| stored_password(node)))
}

/// Puts the shared files on disk. A server that has yet to join also gets a client for its peer.
pub fn prepare(node: &Node, critical: &Value) -> Result<(Passwords, Option<Client>)> {
    let server = server_password(node)?.unwrap_or_else(|| system::random_hex(32));
    let agent = configured(node, "agent-token")?.map_or(server.clone(), |token| token.password);
    let passwords = Passwords { server, agent };
    let mut peer = None;
    if etcd::has_data(node) {
        log::info("Managed etcd cluster bootstrap already complete and initialized");
        ensure!(stored_password(node).is_none_or(|stored| stored == passwords.server), DIFFERENT_TOKEN);
    } else if let Some(url) = node.config.text("server") {
        peer = Some(fetch(node, url, &passwords, critical)?);
    } else {
        log::info("Managed etcd cluster initializing");
        AUTHORITIES.iter().try_for_each(|name| pki::ensure_authority(&node.path("server/tls").join(name)))?;
        let key = pki::sec1_pem(&pki::new_key()?);
        files::remembered(node.path("server/tls/service.key"), || key)?;
    }
    write_tokens(node, &passwords)?;
    Ok((passwords, peer))
}

fn fetch(node: &Node, url: &str, passwords: &Passwords, critical: &Value) -> Result<Client> {
    let token = configured(node, "token")?.context("token is required to join a cluster")?;
    let peer =
        Address::from_url(url).and_then(|address| token.connect(&address)).context("failed to validate token")?;
    log::info("Managed etcd cluster not yet initialized");
    match peer.login("node", &passwords.agent).get("/v1-rke2/config").and_then(|answer| answer.json()) {
        Ok(theirs) => critical::compare(critical, &theirs).context("failed to validate server configuration")?,
        Err(error) => log::warning(format!("Skipping cluster configuration validation: {error:#}")),
    }
    let peer = peer.login("server", &passwords.server);
    let shared = peer.get("/v1-rke2/server-bootstrap").and_then(|answer| answer.json());
    unpack(node, &shared.context("failed to retrieve bootstrap data from server")?)?;
    Ok(peer)
}

fn shared_files() -> impl Iterator<Item = String> {
    AUTHORITIES.iter().flat_map(|name| [format!("{name}.crt"), format!("{name}.key")]).chain(["service.key".into()])
}

pub fn pack(node: &Node) -> Result<Value> {
    shared_files().map(|name| Ok((name.clone(), files::read(node.path("server/tls").join(name))?))).collect()
}

pub fn unpack(node: &Node, shared: &Value) -> Result<()> {
    shared_files().try_for_each(|name| {
        let mode = if name.ends_with(".key") { PRIVATE } else { PUBLIC };
        files::write(node.path("server/tls").join(&name), mode, kube::text(&shared[&name]))
    })
}

/// Where etcd keeps the shared files. Only the right password finds them; RKE2 also encrypts them with it.
pub fn key(password: &str) -> String {
    format!("/bootstrap/{:.12}", system::sha256(password))
}

pub fn save(node: &Node, datastore: &Etcd, passwords: &Passwords) -> Result<()> {
    let [key, value] = [key(&passwords.server), pack(node)?.to_string()].map(|text| BASE64_STANDARD.encode(text));
    datastore.call("kv/put", &json!({"key": key, "value": value})).map(drop)
}

pub fn write_tokens(node: &Node, Passwords { server, agent }: &Passwords) -> Result<()> {
    let ca_hash = system::sha256(files::read(node.path("server/tls/server-ca.crt"))?);
    let passwd = format!("{agent},node,node,rke2:agent\n{server},server,server,rke2:server\n");
    files::write(node.path("server/cred/passwd"), PRIVATE, passwd)?;
    let token = node.path("server/token");
    files::write(&token, PRIVATE, format!("K10{ca_hash}::server:{server}\n"))?;
    files::link(&token, node.path("server/node-token"))?;
    if agent == server {
        files::link(&token, node.path("server/agent-token"))
    } else {
        files::write(node.path("server/agent-token"), PRIVATE, format!("K10{ca_hash}::node:{agent}\n"))
    }
}
