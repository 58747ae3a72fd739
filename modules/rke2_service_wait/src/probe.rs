//! Asks the supervisor or the API whether the goal is reached.

use std::time::Duration;

use host::http::{Failure, Response};
use host::kube::Kube;
use host::node::Node;
use rke2::Role;
use rke2::service::UnitStatus;

use crate::judge::{self, Expectation};
use crate::options::{Goal, Options};

pub struct Probe<'a> {
    node: &'a Node,
    options: &'a Options,
    goal: Goal,
}

impl<'a> Probe<'a> {
    pub fn new(node: &'a Node, options: &'a Options) -> Self {
        let is_disabled = |key| node.role == Role::Server && node.settings.config.is_true(key);
        // An etcd-only server may be the first, with no API anywhere yet.
        let furthest = match (is_disabled("disable-apiserver"), is_disabled("disable-agent")) {
            (true, _) => Goal::Supervisor,
            (_, true) => Goal::Api,
            _ => Goal::NodeReady,
        };
        Self { node, options, goal: options.wait_for.min(furthest) }
    }

    pub fn goal(&self) -> String {
        match self.goal {
            Goal::Active => format!("{} to be active", self.node.unit_name()),
            Goal::Supervisor => "the supervisor to answer".into(),
            Goal::Api => "the API to be ready".into(),
            Goal::NodeReady => "this node to be Ready".into(),
        }
    }

    /// What still stands in the way, if anything.
    pub fn obstacle(&self, unit: &UnitStatus, limit: Duration) -> Option<String> {
        if let obstacle @ Some(_) = judge::unit_obstacle(unit) {
            return obstacle;
        }
        if self.goal == Goal::Active {
            return None;
        }
        // Certificates are written anew at every start, so they are read anew for every try.
        let kube = Kube::as_kubelet(self.node).or_else(|error| Kube::as_admin(self.node).map_err(|_| error));
        let kube = match kube {
            Ok(kube) => kube,
            Err(error) => return Some(error.to_string()),
        };
        match self.goal {
            Goal::Supervisor => refusal(kube.supervisor_url(), kube.ask_supervisor("/ping", limit)),
            Goal::Api => refusal(kube.api_url(), kube.send("GET", "/readyz", None, limit)),
            _ => self.node_obstacle(&kube, unit, limit),
        }
    }

    fn node_obstacle(&self, kube: &Kube, unit: &UnitStatus, limit: Duration) -> Option<String> {
        let Some(name) = self.registered_name() else { return Some("the node's name is unknown".into()) };
        let config = &self.node.settings.config;
        let expected = Expectation {
            started_at: unit.started_at.map_or(0, |micros| (micros / 1_000_000) as i64),
            version: self.options.version.as_ref().map(|it| &it.0).filter(|_| config.string("kubelet-path").is_none()),
            require_cni: self
                .options
                .require_cni
                .unwrap_or_else(|| !config.list(self.node.distribution.cni_key).iter().any(|cni| cni == "none")),
        };
        match kube.get(&format!("/api/v1/nodes/{name}"), limit) {
            Ok(Some(node)) => judge::node_obstacle(&node, &expected),
            Ok(None) => Some(format!("there is no Node {name} yet")),
            Err(error) => Some(format!("{}: {error}", kube.api_url())),
        }
    }

    /// The kubelet's certificate has the last word: a node id or a cloud's metadata can change the configured name.
    fn registered_name(&self) -> Option<String> {
        let path = self.node.data_dir().join("agent/client-kubelet.crt");
        let certificate =
            self.node.root.read(&path).ok().flatten().and_then(|pem| host::certificate::parse(&path, &pem));
        let certified = certificate.and_then(|it| it.subject.strip_prefix("system:node:").map(str::to_owned));
        certified.or_else(|| self.node.settings.node_name.clone())
    }
}

fn refusal(url: &str, answer: Result<Response, Failure>) -> Option<String> {
    match answer {
        Ok(response) if response.is_success() => None,
        Ok(response) => Some(format!("{url}: {}", response.complaint())),
        Err(error) => Some(format!("{url}: {error}")),
    }
}
