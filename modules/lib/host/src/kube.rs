//! The Kubernetes API and the supervisor of this node, reached with the node's own certificates.

use std::time::Duration;

use rke2::Role;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::http::{Client, Failure, Options, Response};
use crate::node::Node;

const PAGE_SIZE: &str = "200";
/// Forty times the nodes that Kubernetes supports.
const MAX_PAGES: usize = 1000;

#[derive(Deserialize)]
struct Page<T> {
    items: Option<Vec<T>>,
    metadata: PageMetadata,
}

#[derive(Deserialize)]
struct PageMetadata {
    #[serde(default)]
    r#continue: String,
}

pub struct Kube {
    client: Client,
    api: String,
    supervisor: String,
}

impl Kube {
    /// As the kubelet, which every node has and which may read its own Node.
    pub fn as_kubelet(node: &Node) -> Result<Self, Failure> {
        Self::new(node, Role::Agent, "agent/client-kubelet")
    }

    /// As the cluster's administrator; only on a server.
    pub fn as_admin(node: &Node) -> Result<Self, Failure> {
        Self::new(node, Role::Server, "server/tls/client-admin")
    }

    fn new(node: &Node, owner: Role, identity: &str) -> Result<Self, Failure> {
        let read = |path| node.root.require(path).map_err(|error| Failure::Other(error.to_string()));
        let [certificate, key] =
            ["crt", "key"].map(|suffix| read(node.data_dir().join(format!("{identity}.{suffix}"))));
        let ca = read(node.data_dir().server_ca(owner))?;
        let client = Client::new(Options { ca: Some(ca), identity: Some((certificate?, key?)), ..Options::default() })?;
        let (api, supervisor) = local_urls(node);
        Ok(Self { client, api, supervisor })
    }

    pub fn api_url(&self) -> &str {
        &self.api
    }

    pub fn supervisor_url(&self) -> &str {
        &self.supervisor
    }

    pub fn ask_supervisor(&self, path: &str, limit: Duration) -> Result<Response, Failure> {
        self.client.get(&format!("{}{path}", self.supervisor), limit)
    }

    /// `content` is the body's media type and the body.
    pub fn send(
        &self,
        method: &str,
        path: &str,
        content: Option<(&str, &[u8])>,
        limit: Duration,
    ) -> Result<Response, Failure> {
        self.client.send(method, &format!("{}{path}", self.api), content, limit)
    }

    /// Every object of a collection, page by page. `limit` is for each page.
    pub fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        limit: Duration,
    ) -> Result<Vec<T>, Failure> {
        let (mut items, mut next) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let paging = [("limit", PAGE_SIZE), ("continue", &next)];
            let query: Vec<_> =
                query.iter().chain(&paging).map(|(key, value)| format!("{key}={}", escape(value))).collect();
            let page: Option<Page<T>> = self.get(&format!("{path}?{}", query.join("&")), limit)?;
            let page = page.ok_or_else(|| Failure::Other(format!("it does not serve {path}")))?;
            items.extend(page.items.into_iter().flatten());
            next = page.metadata.r#continue;
            if next.is_empty() {
                return Ok(items);
            }
        }
        Err(Failure::Other(format!("{path} has more than {MAX_PAGES} pages")))
    }

    /// `None` if there is no such object.
    pub fn get<T: DeserializeOwned>(&self, path: &str, limit: Duration) -> Result<Option<T>, Failure> {
        match self.send("GET", path, None, limit)? {
            response if response.is_success() => response.json().map(Some),
            response if response.status == 404 => Ok(None),
            response => Err(Failure::Other(response.complaint())),
        }
    }
}

/// Makes any text one part of a URL's path or query.
pub fn escape(text: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

/// The API's and the supervisor's. The kubelet's kubeconfig knows whether that is loopback or `bind-address`.
fn local_urls(node: &Node) -> (String, String) {
    let kubeconfig = node.root.read_text(node.data_dir().join("agent/kubelet.kubeconfig")).ok().flatten();
    let api = kubeconfig.as_deref().and_then(rke2::kube::kubeconfig_server);
    let api = api.unwrap_or_else(|| format!("https://127.0.0.1:{}", node.settings.config.api_port()));
    let port = match node.role {
        Role::Server => node.settings.config.supervisor_port(),
        // An agent reaches the supervisors through its own balancer.
        Role::Agent => node.settings.config.string("lb-server-port").and_then(|port| port.parse().ok()).unwrap_or(6444),
    };
    let supervisor = format!("{}:{port}", api.rsplit_once(':').map_or(&*api, |(origin, _)| origin));
    (api, supervisor)
}
