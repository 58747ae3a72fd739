//! One look at etcd, the API and the certificates.

use std::time::Duration;

use finding::Finding;
use host::etcd::Etcd;
use host::kube::Kube;
use host::node::Node;
use host::{certificate, deadline};
use rke2::etcd::Sight;
use rke2::{Role, faults, kube};

use crate::judge::Observed;

const NODES: &str = "/api/v1/nodes";
const API_LIMIT: Duration = Duration::from_secs(5);

pub fn etcd(node: &Node) -> Sight {
    match node.role {
        Role::Server => Etcd::new(node).look(),
        Role::Agent => Sight::NoMember,
    }
}

pub fn rest(node: &Node, etcd: Sight) -> Observed {
    Observed {
        etcd,
        nodes: nodes(node),
        certificates: certificate::read_all(&node.root, node.data_dir()).map_err(|error| error.unknown()),
        now: deadline::now().as_secs().cast_signed(),
    }
}

fn nodes(node: &Node) -> Result<Vec<kube::Node>, Finding> {
    let unknown = |why: String| faults::CHECK_UNKNOWN.info(format!("the API cannot be asked: {why}"));
    let api = match node.role {
        Role::Server => Kube::as_admin(node),
        Role::Agent => Kube::as_kubelet(node),
    };
    let api = api.map_err(|why| unknown(why.to_string()))?;
    let silent =
        |why| faults::API_UNAVAILABLE.warning("the API lists no nodes").evidence(format!("{}: {why}", api.api_url()));
    if node.role == Role::Server {
        return api.list(NODES, &[], API_LIMIT).map_err(silent);
    }
    let name = node.settings.node_name.as_deref().filter(|name| kube::is_name(name));
    let name = name.ok_or_else(|| unknown("this node has no valid name".into()))?;
    let own = api.get(&format!("{NODES}/{name}"), API_LIMIT).map_err(silent)?;
    own.map(|own| vec![own]).ok_or_else(|| faults::NODE_MISSING.warning(format!("the cluster has no Node {name}")))
}
