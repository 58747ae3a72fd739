//! The servers behind the join address, at their own addresses.

use std::collections::BTreeMap;

use finding::Finding;
use serde::Deserialize;

use super::{Answer, Facts};
use crate::config::network::Endpoint;
use crate::preflight::{Subject, error_if, socket};
use crate::{Role, faults};

/// Far more than any cluster has, and few enough for a thread each.
const MOST_TARGETS: usize = 128;

/// The answer of `/db/info`.
#[derive(Deserialize)]
pub struct MemberList {
    #[serde(default)]
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Member {
    /// Empty until the member has started.
    pub name: String,
    #[serde(rename = "peerURLs")]
    pub peer_urls: Vec<String>,
    #[serde(rename = "clientURLs")]
    pub client_urls: Vec<String>,
    #[serde(rename = "isLearner")]
    pub is_learner: bool,
}

impl Member {
    /// Members are named `NODE-` and eight hex digits.
    fn is_of(&self, subject: &Subject) -> bool {
        let is_id = |id: &str| id.len() == 8 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        self.name.rsplit_once('-').is_some_and(|(node, id)| is_id(id) && subject.node_name.as_deref() == Some(node))
    }

    fn is_at_own_address(&self, subject: &Subject) -> bool {
        self.peer_urls.iter().filter_map(|url| endpoint(url)).any(|(host, _)| subject.is_own(&host))
    }

    fn describe(&self) -> String {
        let name = if self.name.is_empty() { "that has not started" } else { &self.name };
        format!("etcd lists a member {name} at {}", self.peer_urls.join(", "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    EtcdClient,
    EtcdPeer,
    Api,
    Supervisor,
}

impl Service {
    fn name(self) -> &'static str {
        match self {
            Self::EtcdClient => "etcd clients",
            Self::EtcdPeer => "etcd peers",
            Self::Api => "the API",
            Self::Supervisor => "the supervisor",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub host: String,
    pub service: Service,
    pub port: u16,
}

#[derive(Clone, Debug)]
pub struct Probe {
    pub target: Target,
    pub failure: Option<String>,
    /// The host said that nothing listens, where a firewall mostly says nothing.
    pub is_refused: bool,
}

fn endpoint(url: &str) -> Option<(String, u16)> {
    let endpoint = Endpoint::parse(url).ok()?;
    Some((endpoint.host, endpoint.port?))
}

/// The ports that this node needs on other servers. Learners are left out, as they are still coming up.
pub fn targets(subject: &Subject, facts: &Facts) -> Vec<Target> {
    let mut found = Vec::new();
    for member in facts.members().iter().filter(|member| !member.is_learner && !member.is_of(subject)) {
        found.extend(member.client_urls.iter().filter_map(|url| Some((endpoint(url)?, Service::EtcdClient))));
        let peer_urls = member.peer_urls.iter().filter(|_| subject.runs_etcd());
        found.extend(peer_urls.filter_map(|url| Some((endpoint(url)?, Service::EtcdPeer))));
    }
    let apiservers = facts.apiservers.as_ref().and_then(Answer::ok).into_iter().flatten();
    found.extend(apiservers.filter_map(|address| Some((endpoint(&format!("https://{address}"))?, Service::Api))));

    let join_address = subject.join_address();
    let mut targets = Vec::new();
    for ((host, port), service) in found.into_iter().filter(|((host, _), _)| !subject.is_own(host)) {
        let answered = join_address.as_ref().filter(|(joined, _)| *joined == host).map(|(_, port)| *port);
        let supervisor_port = answered.unwrap_or(subject.distribution.supervisor_port);
        if subject.distribution.has_own_supervisor_port() {
            targets.push(Target { host: host.clone(), service: Service::Supervisor, port: supervisor_port });
        }
        targets.push(Target { host, service, port });
    }
    targets.sort();
    targets.dedup();
    targets.truncate(MOST_TARGETS);
    targets
}

pub fn stale_member(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let is_empty = subject.runs_etcd() && subject.has_datastore == Some(false) && !subject.is_active;
    // A learner is this node's own join, or one that etcd drops within minutes.
    let stale = facts.members().iter().filter(|member| is_empty && !member.is_learner && member.is_of(subject));
    let name = subject.node_name.as_deref().unwrap_or_default();
    let finding = |member: &Member| {
        faults::JOIN_STALE_MEMBER
            .error(format!("etcd already has a member for {name}, but this server has no datastore"))
            .evidence(member.describe())
            .remedy(format!(
                "If this server was reinstalled, delete the Node {name}, which removes the member. \
                 Otherwise give it a node-name of its own."
            ))
    };
    stale.map(finding).collect()
}

pub fn learner(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let is_other = |member: &&Member| member.is_learner && !member.is_of(subject) && !member.is_at_own_address(subject);
    let learner = facts.members().iter().find(is_other).filter(|_| subject.runs_etcd() && !subject.has_joined());
    let summary = "another server is joining, and this one would wait its turn";
    learner.map(|member| faults::JOIN_BLOCKED.info(summary).evidence(member.describe())).into_iter().collect()
}

pub fn proxy(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let Some(proxy) = subject.proxy() else { return Vec::new() };
    let carried = facts.probes.iter().map(|probe| &probe.target).filter(|it| proxy.carries(&it.host, it.port));
    let mut lines: Vec<_> = carried.map(|it| format!("NO_PROXY does not cover the server {}", it.host)).collect();
    lines.dedup();
    if lines.is_empty() {
        return Vec::new();
    }
    let summary = format!("traffic to other servers would go through the proxy {}", proxy.address());
    vec![faults::HOST_PROXY.warning(summary).evidence_lines(lines)]
}

/// One finding for each server with a port that does not answer.
pub fn reachable(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let mut failed = BTreeMap::<&str, Vec<&Probe>>::new();
    for probe in facts.probes.iter().filter(|probe| probe.failure.is_some()) {
        failed.entry(&probe.target.host).or_default().push(probe);
    }
    let has_live_server = facts.probes.iter().any(|probe| !failed.contains_key(probe.target.host.as_str()));
    // A learner has a datastore, but its join is not done.
    let is_joining = !subject.has_joined() || facts.members().iter().any(|it| it.is_learner && it.is_of(subject));
    let proxy = subject.proxy();
    let stops_the_join = |Probe { target, is_refused, .. }: &Probe| match (subject.role, target.service) {
        _ if !is_joining || *is_refused && facts.is_coming_up() => false,
        _ if proxy.as_ref().is_some_and(|proxy| proxy.carries(&target.host, target.port)) => false,
        // etcd takes no member while a voter is out of reach.
        (Role::Server, Service::EtcdClient | Service::EtcdPeer) if subject.runs_etcd() => true,
        (Role::Server, _) => !is_refused || !has_live_server,
        (Role::Agent, _) => !has_live_server,
    };
    let finding = |(host, probes): (&&str, &Vec<&Probe>)| {
        let ports: Vec<_> = probes.iter().map(|probe| probe.target.port.to_string()).collect();
        let noun = if ports.len() == 1 { "port" } else { "ports" };
        let summary =
            format!("the join address answers, but the server {host} does not on {noun} {}", ports.join(", "));
        let lines = probes.iter().filter_map(|Probe { target, failure, .. }| {
            Some(format!("{}, for {}: {}", socket(host, target.port), target.service.name(), failure.as_ref()?))
        });
        let severity = error_if(probes.iter().any(|probe| stops_the_join(probe)));
        let remedy = format!("{} If that server is down, start it or remove it.", faults::JOIN_PEER_UNREACHABLE.remedy);
        faults::JOIN_PEER_UNREACHABLE.finding(severity, summary).evidence_lines(lines).remedy(remedy)
    };
    failed.iter().map(finding).collect()
}
