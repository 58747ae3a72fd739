//! What a server can tell without gRPC, as when its client certificate has expired: the supervisor's member list and
//! its own member's health page. Neither asks for credentials on loopback.

use rke2::Role;
use rke2::etcd::{Cluster, Health, Member, Sight};

use super::messages::MemberList;
use super::{ASK_LIMIT, Etcd, health_after};
use crate::http::{Client, Failure, Options};
use crate::net::Unreachable;

const METRICS_PORT: u16 = 2381;

/// `failure` is why gRPC gave no member list.
pub fn look(etcd: &Etcd, failure: &Failure) -> Sight {
    let by_grpc = health_after(&etcd.local_url(), failure, true);
    let ca = etcd.node.root.read(etcd.node.data_dir().server_ca(Role::Server)).ok().flatten();
    let Ok(client) = Client::new(Options { ca, ..Options::default() }) else { return Sight::Blind { own: by_grpc } };
    let get = |scheme, port, path| client.get(&format!("{scheme}://{}:{port}{path}", etcd.loopback), ASK_LIMIT);

    let own = match get("http", METRICS_PORT, "/health") {
        Ok(page) if page.is_success() => Health::Healthy,
        Ok(page) => Health::Unwell(page.complaint()),
        Err(Failure::Unreachable(Unreachable::Refused)) => by_grpc.clone(),
        Err(why) => Health::Unknown(format!("{failure}; its health page: {why}")),
    };
    let listed = get("https", etcd.node.distribution.supervisor_port, "/db/info")
        .and_then(|page| if page.is_success() { page.json() } else { Err(Failure::Other(page.complaint())) });
    let members = match listed.map(MemberList::into_members) {
        Ok(members) => members,
        Err(why) if own == Health::Healthy => {
            return Sight::Blind { own: Health::Unknown(format!("{failure}; the supervisor: {why}")) };
        }
        Err(_) => return Sight::Blind { own },
    };
    let own_id = members.iter().find(|member| etcd.is_own(member)).map(|member| member.id);
    let with_health = |member: Member| Member {
        health: if Some(member.id) == own_id { own.clone() } else { Health::Unknown(failure.to_string()) },
        ..member
    };
    Sight::Seen(Cluster {
        members: members.into_iter().map(with_health).collect(),
        own: own_id,
        leader: None,
        // The health page fails under any alarm.
        alarms: (own == Health::Healthy).then(Vec::new),
    })
}
