//! The Kubernetes API and the supervisor of this node, reached with the node's own certificates.

use std::time::Duration;

use rke2::Role;
use serde::de::DeserializeOwned;

use crate::http::{Client, Failure, Options, Response};
use crate::node::Node;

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

    /// `None` if there is no such object.
    pub fn get<T: DeserializeOwned>(&self, path: &str, limit: Duration) -> Result<Option<T>, Failure> {
        match self.send("GET", path, None, limit)? {
            response if response.is_success() => response.json().map(Some),
            response if response.status == 404 => Ok(None),
            response => Err(Failure::Other(response.complaint())),
        }
    }
}

/// The API's and the supervisor's. The kubelet's kubeconfig knows whether that is loopback or `bind-address`.
fn local_urls(node: &Node) -> (String, String) {
    let kubeconfig = node.root.read_text(node.data_dir().join("agent/kubelet.kubeconfig")).ok().flatten();
    let api = kubeconfig.as_deref().and_then(rke2::kube::kubeconfig_server);
    let api = api.unwrap_or_else(|| format!("https://127.0.0.1:{}", node.distribution.api_port));
    let port = match node.role {
        Role::Server => node.distribution.supervisor_port,
        // An agent reaches the supervisors through its own balancer.
        Role::Agent => node.settings.config.string("lb-server-port").and_then(|port| port.parse().ok()).unwrap_or(6444),
    };
    let supervisor = format!("{}:{port}", api.rsplit_once(':').map_or(&*api, |(origin, _)| origin));
    (api, supervisor)
}
