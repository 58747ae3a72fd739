//! The cluster's etcd, asked member by member with this server's client certificate.
//!
//! It uses gRPC on port 2379, as RKE2 itself does: the one way in that reaches other members, and that works while the
//! rke2 process is down.

mod fallback;
mod grpc;
mod messages;

use std::thread;
use std::time::Duration;

use rke2::address::https_url;
use rke2::config::network::Endpoint;
use rke2::etcd::{self, Cluster, Health, Member, Sight};

use self::messages::{Empty, MemberId, MemberList, Range, Status};
use crate::http::Failure;
use crate::net::Unreachable;
use crate::node::Node;

const CLIENT_PORT: u16 = 2379;
/// A healthy member answers in milliseconds. One with no quorum holds a read until the limit.
const ASK_LIMIT: Duration = Duration::from_secs(3);
const CHANGE_LIMIT: Duration = Duration::from_secs(15);

pub struct Etcd<'a> {
    node: &'a Node,
    client: Result<grpc::Client, Failure>,
    /// RKE2 binds to the loopback of the first service range's family.
    loopback: &'static str,
}

/// What one member said.
struct Answer {
    health: Health,
    status: Option<Status>,
    members: Option<Vec<Member>>,
}

impl<'a> Etcd<'a> {
    pub fn new(node: &'a Node) -> Self {
        let read = |name| {
            let path = node.data_dir().join("server/tls/etcd").join(name);
            node.root.require(path).map_err(|error| Failure::Other(error.to_string()))
        };
        let client = || grpc::Client::new(&read("server-ca.crt")?, &read("client.crt")?, &read("client.key")?);
        let is_ipv6 = node.settings.config.service_cidrs().first().is_some_and(|range| range.is_ipv6());
        Self { node, client: client(), loopback: if is_ipv6 { "[::1]" } else { "127.0.0.1" } }
    }

    /// Lists the members, and asks them all side by side.
    pub fn look(&self) -> Sight {
        if self.node.has_datastore() == Some(false) {
            return Sight::NoMember;
        }
        let listed = self.list(&self.local_url()).or_else(|failure| {
            side_by_side(&self.known_peers(), |url| self.list(url).ok()).into_iter().flatten().next().ok_or(failure)
        });
        match listed {
            // The first list may come from a member that is cut off, and so be out of date.
            Ok(members) => Sight::Seen(match self.survey(&members) {
                (_, Some(current)) if current != members => self.survey(&current).0,
                (cluster, _) => cluster,
            }),
            Err(failure) => fallback::look(self, &failure),
        }
    }

    /// Removes a member through one that stays. etcd makes its own check of the quorum as well.
    pub fn remove(&self, cluster: &Cluster, target: &Member) -> Result<(), Failure> {
        let heir = cluster.healthy_voters().filter(|it| it.id != target.id).max_by_key(|it| Some(it.id) == cluster.own);
        let heir = heir.ok_or_else(|| Failure::Other("no other voter is healthy".into()))?;
        if cluster.leader == Some(target.id) {
            // This only spares the cluster an election, so it may fail.
            let request = MemberId { id: heir.id };
            let _ = self.call::<Empty>(&target.client_url, "Maintenance/MoveLeader", &request, ASK_LIMIT);
        }
        let request = MemberId { id: target.id };
        self.call::<Empty>(&self.url_of(heir), "Cluster/MemberRemove", &request, CHANGE_LIMIT).map(drop)
    }

    /// Also gives the member list of a healthy voter, which is current.
    fn survey(&self, members: &[Member]) -> (Cluster, Option<Vec<Member>>) {
        let answers = side_by_side(members, |member| self.ask(member));
        let statuses = || answers.iter().filter_map(|answer| answer.status.as_ref());
        let errors = statuses().flat_map(|status| &status.errors);
        let mut alarms: Vec<_> = errors.filter_map(|error| etcd::alarm_in(error)).map(str::to_owned).collect();
        alarms.sort();
        alarms.dedup();
        let with_health =
            |(member, answer): (&Member, &Answer)| Member { health: answer.health.clone(), ..member.clone() };
        let cluster = Cluster {
            members: members.iter().zip(&answers).map(with_health).collect(),
            own: members.iter().find(|member| self.is_own(member)).map(|member| member.id),
            leader: statuses().filter(|it| it.leader != 0).max_by_key(|it| it.raft_term).map(|it| it.leader),
            alarms: statuses().next().map(|_| alarms),
        };
        (cluster, answers.into_iter().find_map(|answer| answer.members))
    }

    fn ask(&self, member: &Member) -> Answer {
        let url = self.url_of(member);
        let silent = |health| Answer { health, status: None, members: None };
        if url.is_empty() {
            return silent(Health::Down("it has never started".into()));
        }
        let status: Status = match self.call(&url, "Maintenance/Status", &Empty {}, ASK_LIMIT) {
            Ok(status) => status,
            Err(failure) => return silent(health_after(&url, &failure, self.is_own(member))),
        };
        if status.header.as_ref().map(|header| header.member_id) != Some(member.id) {
            return silent(Health::Down(format!("{url}: another member answers there")));
        }
        let health = if status.leader == 0 {
            Health::Unwell("it has no leader".into())
        } else if member.is_learner {
            Health::Healthy
        } else {
            let read = self.call::<Empty>(&url, "KV/Range", &Range { key: "health".into() }, ASK_LIMIT);
            read.map_or_else(|why| Health::Unwell(format!("it cannot serve a read: {why}")), |_| Health::Healthy)
        };
        let members = (health == Health::Healthy && !member.is_learner).then(|| self.list(&url).ok()).flatten();
        Answer { health, status: Some(status), members }
    }

    fn list(&self, url: &str) -> Result<Vec<Member>, Failure> {
        self.call::<MemberList>(url, "Cluster/MemberList", &Empty {}, ASK_LIMIT).map(MemberList::into_members)
    }

    fn call<T: prost::Message + Default>(
        &self,
        url: &str,
        method: &str,
        request: &impl prost::Message,
        limit: Duration,
    ) -> Result<T, Failure> {
        let endpoint = Endpoint::parse(url).map_err(|why| Failure::Other(format!("the URL {why}")))?;
        let (client, port) = (self.client.as_ref().map_err(Clone::clone)?, endpoint.port.unwrap_or(CLIENT_PORT));
        let path = format!("/etcdserverpb.{method}");
        let answer = client.call(&endpoint.host, port, &path, &request.encode_to_vec(), limit)?;
        T::decode(answer.as_slice()).map_err(|_| Failure::Other("its answer is not etcd's".into()))
    }

    fn is_own(&self, member: &Member) -> bool {
        let name = self.node.root.read_text(self.node.data_dir().join("server/db/etcd/name")).ok().flatten();
        !member.name.is_empty() && name.is_some_and(|name| name.trim() == member.name)
    }

    fn local_url(&self) -> String {
        format!("https://{}:{CLIENT_PORT}", self.loopback)
    }

    fn url_of(&self, member: &Member) -> String {
        if self.is_own(member) { self.local_url() } else { member.client_url.clone() }
    }

    /// Whom to ask while this server's member is down: those that it joined.
    fn known_peers(&self) -> Vec<String> {
        let config = self.node.root.read_text(self.node.data_dir().etcd_config()).ok().flatten().unwrap_or_default();
        let peers = etcd::initial_peer_urls(&config).into_iter().filter_map(|url| Endpoint::parse(url).ok());
        peers.map(|peer| https_url(&peer.host, CLIENT_PORT)).collect()
    }
}

/// On loopback only a refusal shows that nothing runs: a member that is merely slow may still be voting.
fn health_after(url: &str, failure: &Failure, is_own: bool) -> Health {
    let why = format!("{url}: {failure}");
    match failure {
        Failure::Unreachable(Unreachable::Refused) => Health::Down(why),
        Failure::Unreachable(Unreachable::NoRoute | Unreachable::TimedOut) if !is_own => Health::Down(why),
        _ => Health::Unknown(why),
    }
}

fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
