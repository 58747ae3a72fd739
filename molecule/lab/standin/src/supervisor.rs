//! The supervisor on port 9345.

use crate::bootstrap::{self, Passwords};
use crate::etcd::Etcd;
use crate::kube::{self, Api};
use crate::node::Node;
use crate::pki::{self, Subject};
use crate::{certificates, files, http, log, snapshot, system, tls};
use anyhow::Result;
use base64::prelude::*;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

const SECRETS: &str = "/api/v1/namespaces/kube-system/secrets";

pub struct Supervisor {
    node: &'static Node,
    passwords: Passwords,
    config: Value,
    /// Set once this server's apiserver is up.
    core: OnceLock<Api>,
}

struct Request {
    path: String,
    headers: HashMap<String, String>,
    body: Vec<u8>,
    from_loopback: bool,
    from_kubelet: bool,
}

impl Request {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

/// An HTTP status line and the message for its Status object.
struct Refusal(&'static str, String);

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self("500 Internal Server Error", format!("{error:#}"))
    }
}

impl Refusal {
    fn body(&self) -> String {
        let (code, reason) = self.0.split_at(3);
        let (code, reason) = (code.parse::<u16>().unwrap_or_default(), reason.replace(' ', ""));
        json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure", "message": self.1, "reason": reason, "code": code}).to_string()
    }
}

impl Supervisor {
    pub fn start(node: &'static Node, passwords: Passwords, mut config: Value) -> Result<Arc<Self>> {
        let names = certificates::names(node)?;
        let identity = pki::issue(
            &node.path("server/tls/server-ca"),
            &Subject { user: "rke2", group: Some("rke2"), names: &names },
        )?;
        let data = json!({"tls.crt": BASE64_STANDARD.encode(&identity.chain), "tls.key": BASE64_STANDARD.encode(&identity.key)});
        let cached = json!({"metadata": {"name": "rke2-serving"}, "type": "kubernetes.io/tls", "data": data});
        files::write(node.path("server/tls/dynamic-cert.json"), files::PRIVATE, cached.to_string())?;
        let tls = tls::server(&identity, &files::read(node.path("server/tls/client-ca.crt"))?)?;

        config["SANs"] = names.into();
        config["ServerNodeName"] = node.name.as_str().into();
        config["PrivateIP"] = node.ip.as_str().into();
        config["JoinURL"] = node.config.text("server").unwrap_or_default().into();
        config["DisableKubeProxy"] = node.config.enabled("disable-kube-proxy").into();
        config["DisableETCD"] = false.into();
        config["DisableAPIServer"] = false.into();
        config["IPSECPSK"] = system::sha256(format!("ipsec {}", passwords.server)).into();

        let listener = system::listen("0.0.0.0:9345")?;
        let supervisor = Arc::new(Self { node, passwords, config, core: OnceLock::new() });
        let shared = supervisor.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (supervisor, tls) = (shared.clone(), tls.clone());
                thread::spawn(move || supervisor.serve(socket, tls));
            }
        });
        Ok(supervisor)
    }

    /// Starts answering what needs the apiserver.
    pub fn open(&self, api: Api) {
        let api = self.core.get_or_init(|| api);
        // A server is never turned away for its own password.
        if let Err(Refusal(_, why)) =
            Node::password().map_err(Into::into).and_then(|own| check_password(api, &self.node.name, &own))
        {
            log::warning(format!("Deferred node password secret validation failed: {why}"));
        }
    }

    fn serve(&self, socket: TcpStream, tls: Arc<ServerConfig>) -> Result<()> {
        socket.set_read_timeout(Some(Duration::from_secs(30)))?;
        socket.set_nodelay(true)?;
        let from_loopback = socket.peer_addr()?.ip().is_loopback();
        let mut reader = BufReader::new(StreamOwned::new(ServerConnection::new(tls)?, socket));
        let (first, headers) = http::read_head(&mut reader)?;
        let length = headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
        let mut body = Vec::new();
        reader.by_ref().take(http::SIZE_LIMIT.min(length)).read_to_end(&mut body)?;
        let mut stream = reader.into_inner();
        // rustls has verified the chain, and only a kubelet's subject holds this group.
        let leaf = stream.conn.peer_certificates().and_then(<[_]>::first);
        let from_kubelet = leaf.is_some_and(|leaf| String::from_utf8_lossy(leaf).contains("system:nodes"));
        let path = first.split([' ', '?']).nth(1).unwrap_or_default().into();

        let (status, body) = match self.route(&Request { path, headers, body, from_loopback, from_kubelet }) {
            Ok(body) => ("200 OK", body),
            Err(refusal) => (refusal.0, refusal.body()),
        };
        let kind = if body.starts_with(['{', '[']) { "application/json" } else { "text/plain" };
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
            body.len()
        );
        stream.write_all((head + &body).as_bytes())?;
        stream.conn.send_close_notify();
        Ok(stream.flush()?)
    }

    fn route(&self, request: &Request) -> Result<String, Refusal> {
        let node = self.node;
        match request.path.as_str() {
            "/ping" => Ok("pong".into()),
            "/cacerts" => Ok(files::read(node.path("server/tls/server-ca.crt"))?),
            "/db/info" => {
                if !request.from_loopback {
                    self.admit(request, "server")?;
                }
                Ok(Etcd::local(node)?.info()?.to_string())
            }
            "/db/snapshot" => {
                self.admit(request, "server")?;
                Ok(snapshot::serve(node, &serde_json::from_slice(&request.body).unwrap_or_default())?.to_string())
            }
            "/v1-rke2/server-bootstrap" => {
                self.admit(request, "server")?;
                Ok(bootstrap::pack(node)?.to_string())
            }
            path => match path.strip_prefix("/v1-rke2/") {
                Some(name) => self.admit(request, "node").and_then(|()| self.for_agents(name, request)),
                None => Err(self.not_found()),
            },
        }
    }

    fn for_agents(&self, name: &str, request: &Request) -> Result<String, Refusal> {
        let issue = |authority: &str, user: &str, group, names: &[String]| {
            let identity = pki::issue(&self.node.path("server/tls").join(authority), &Subject { user, group, names })?;
            Ok(identity.chain + &identity.key)
        };
        match name {
            "readyz" => self.core().map(|_| "ok".into()),
            "config" => Ok(self.config.to_string()),
            "apiservers" => Ok(self.apiservers().to_string()),
            "server-ca.crt" | "client-ca.crt" => Ok(files::read(self.node.path("server/tls").join(name))?),
            "client-kube-proxy.crt" => issue("client-ca", "system:kube-proxy", None, &[]),
            "client-rke2-controller.crt" => issue("client-ca", "system:rke2-controller", None, &[]),
            "client-kubelet.crt" => {
                issue("client-ca", &format!("system:node:{}", self.known_node(request)?), Some("system:nodes"), &[])
            }
            "serving-kubelet.crt" => {
                let name = self.known_node(request)?;
                issue(
                    "server-ca",
                    name,
                    None,
                    &[name, "localhost", "127.0.0.1", request.header("rke2-node-ip")].map(Into::into),
                )
            }
            _ => Err(self.not_found()),
        }
    }

    /// Neither role includes the other.
    fn admit(&self, request: &Request, wanted: &str) -> Result<(), Refusal> {
        let basic =
            request.header("authorization").strip_prefix("Basic ").and_then(|text| BASE64_STANDARD.decode(text).ok());
        let credentials = String::from_utf8(basic.unwrap_or_default()).unwrap_or_default();
        let role = match credentials.split_once(':') {
            Some(("server", password)) if password == self.passwords.server => "server",
            Some(("node", password)) if password == self.passwords.agent => "node",
            _ if request.from_kubelet => "node",
            _ if request.header("authorization").is_empty() => "anonymous",
            _ => return Err(Refusal("401 Unauthorized", "not authorized".into())),
        };
        if role == wanted { Ok(()) } else { Err(Refusal("403 Forbidden", "forbidden".into())) }
    }

    fn core(&self) -> Result<&Api, Refusal> {
        self.core.get().ok_or_else(|| Refusal("503 Service Unavailable", "runtime core not ready".into()))
    }

    fn not_found(&self) -> Refusal {
        match self.core.get() {
            Some(_) => Refusal("404 Not Found", "not found".into()),
            None => Refusal("503 Service Unavailable", "apiserver not ready".into()),
        }
    }

    fn apiservers(&self) -> Value {
        let endpoints = self.core.get().and_then(|api| api.get("/api/v1/namespaces/default/endpoints/kubernetes").ok());
        let endpoints = endpoints.unwrap_or_default();
        kube::items(&endpoints["subsets"][0]["addresses"])
            .iter()
            .map(|address| format!("{}:6443", kube::text(&address["ip"])))
            .collect()
    }

    fn known_node<'a>(&self, request: &'a Request) -> Result<&'a str, Refusal> {
        let (name, password) = (request.header("rke2-node-name"), request.header("rke2-node-password"));
        if name.is_empty() || password.is_empty() {
            return Err(Refusal("400 Bad Request", "node name or password not set".into()));
        }
        if !(request.from_loopback && name == self.node.name) {
            check_password(self.core()?, name, password)?;
        }
        Ok(name)
    }
}

pub fn password_secret(name: &str) -> String {
    format!("{SECRETS}/{name}.node-password.rke2")
}

/// The first password given for a name is the right one. As in RKE2, only a proven mismatch is refused.
fn check_password(api: &Api, name: &str, password: &str) -> Result<(), Refusal> {
    let hash = BASE64_STANDARD.encode(system::sha256(password));
    let secret =
        json!({"metadata": {"name": format!("{name}.node-password.rke2")}, "immutable": true, "data": {"hash": hash}});
    if matches!(api.create(SECRETS, &secret), Ok(false)) && api.get(&password_secret(name))?["data"]["hash"] != hash {
        return Err(Refusal(
            "403 Forbidden",
            format!("unable to verify password for node {name}: hash does not match"),
        ));
    }
    Ok(())
}
