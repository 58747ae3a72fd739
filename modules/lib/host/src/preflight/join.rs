//! Asks the join address what a join would ask it, and then tries each server directly.
//!
//! It only reads. It never touches the paths that register a node password or hand out the CA keys, and it sends a
//! secret only over a connection that the expected CA vouches for.

use std::thread;
use std::time::Duration;

use base64::Engine;
use rke2::preflight::Subject;
use rke2::preflight::join::peers::{self, MemberList, Probe, Target};
use rke2::preflight::join::{Answer, CertificateFault, Facts, ca_doubt, http_date, shared_settings};
use rke2::token::{self, Token};
use rke2::{Role, address};

use super::Unchecked;
use crate::deadline::{self, Deadline};
use crate::http::{self, Client, Failure, Response};
use crate::net::{self, Unreachable};
use crate::node::Node;

/// RKE2 gives up on a request after this long.
const REQUEST_LIMIT: Duration = Duration::from_secs(10);

pub fn probe(node: &Node, subject: &Subject, timeout: Duration, unchecked: &mut Unchecked) -> Facts {
    let Some(mut supervisor) = unchecked.unless_ok("the join", Supervisor::new(node, subject, timeout)) else {
        return Facts::default();
    };
    let own_ca = node.server_ca().ok().flatten().filter(|_| subject.has_joined());
    let mut facts = Facts {
        token: node.settings.token.as_deref().and_then(|text| Token::parse(text).ok()),
        own_ca_hash: own_ca.map(|pem| token::ca_hash(&pem)),
        ..Facts::default()
    };
    supervisor.fetch_ca(&mut facts);
    if supervisor.ca.is_none() || ca_doubt(&facts).is_some() {
        return facts;
    }
    if unchecked.unless_ok("the token and the other servers", supervisor.verify(&mut facts)).is_none() {
        return facts;
    }
    supervisor.sign_in(node, subject, &mut facts);
    let limit = supervisor.deadline.remaining().min(timeout / 3).min(REQUEST_LIMIT);
    facts.probes = try_ports(peers::targets(subject, &facts), limit);
    facts
}

struct Supervisor {
    host: String,
    port: u16,
    proxy: Option<String>,
    ca: Option<Vec<u8>>,
    /// Set when the certificate lacks the join address: it is then held to 127.0.0.1, as an agent holds it.
    as_loopback: bool,
    deadline: Deadline,
}

impl Supervisor {
    fn new(node: &Node, subject: &Subject, timeout: Duration) -> Result<Self, &'static str> {
        if !node.root.is_live() {
            return Err(Unchecked::UNDER_A_ROOT);
        }
        let (host, port) = subject.join_address().ok_or("`server` is no usable URL")?;
        let proxy = subject.proxy().filter(|proxy| proxy.carries(&host, port)).map(|proxy| proxy.url().to_owned());
        if proxy.as_ref().is_some_and(|url| !url.starts_with("http://")) {
            return Err("it goes through a SOCKS or TLS proxy, which these probes cannot use");
        }
        Ok(Self { host, port, proxy, ca: None, as_loopback: false, deadline: Deadline::after(timeout) })
    }

    /// Half of what is left, so that the steps after a slow one still get their turn.
    fn limit(&self) -> Duration {
        (self.deadline.remaining() / 2).min(REQUEST_LIMIT)
    }

    fn get(&self, path: &str, authorization: Option<String>) -> Result<Response, Failure> {
        let proxy = self.proxy.clone().filter(|_| !self.as_loopback);
        let client = Client::new(http::Options { ca: self.ca.clone(), proxy, authorization, identity: None })?;
        let (client, name) = match self.as_loopback {
            true => (client.dialing(net::resolve(&self.host, self.port, self.limit())?), "127.0.0.1"),
            false => (client, self.host.as_str()),
        };
        client.get(&(address::https_url(name, self.port) + path), self.limit())
    }

    /// The one request that is not verified, and so carries no secret.
    fn fetch_ca(&mut self, facts: &mut Facts) {
        let by_proxy = self.proxy.is_some().then(|| self.get("/cacerts", None).map_err(|why| why.to_string()));
        let response = match by_proxy {
            Some(Ok(response)) => Ok(response),
            failed => {
                facts.proxy_failure = failed.and_then(Result::err);
                self.proxy = None;
                self.fetch_ca_directly()
            }
        };
        let server_time = response.as_ref().ok().and_then(|response| http_date(response.date.as_ref()?));
        facts.clock_offset = server_time.map(|time| deadline::now().as_secs().cast_signed() - time);
        facts.ca_hash = Some(match response {
            Err(why) => Answer::None(why),
            Ok(response) if !response.is_success() => Answer::Status(response.status, response.complaint()),
            Ok(response) if crate::certificate::parse("".as_ref(), &response.body).is_none() => {
                Answer::Status(response.status, "the answer is no certificate".to_owned())
            }
            Ok(response) => Answer::Ok(token::ca_hash(self.ca.insert(response.body))),
        });
    }

    /// Connects first, to tell a host that is out of reach from one that accepts and does not answer.
    fn fetch_ca_directly(&self) -> Result<Response, String> {
        net::connect(&self.host, self.port, self.limit()).map_err(|why| why.to_string())?;
        let limit = self.limit().as_secs_f32();
        self.get("/cacerts", None).map_err(|failure| match failure {
            Failure::Unreachable(Unreachable::TimedOut) => {
                format!("it accepts the connection, but timed out with no answer after {limit:.1} s")
            }
            Failure::Unreachable(Unreachable::Other(_)) => {
                "it accepts the connection and closes it, as a balancer does with no server up behind it".to_owned()
            }
            other => other.to_string(),
        })
    }

    /// Succeeds once there is a connection that the CA vouches for.
    fn verify(&mut self, facts: &mut Facts) -> Result<(), Failure> {
        let Err(failure) = self.get("/ping", None) else { return Ok(()) };
        facts.certificate = match &failure {
            Failure::WrongName(detail) => Some(CertificateFault::WrongName(detail.clone())),
            Failure::Untrusted => Some(CertificateFault::Untrusted),
            Failure::Expired => Some(CertificateFault::Expired),
            Failure::NotYetValid => Some(CertificateFault::NotYetValid),
            Failure::Unreachable(_) | Failure::Other(_) => None,
        };
        self.as_loopback = matches!(failure, Failure::WrongName(_));
        if self.as_loopback { self.get("/ping", None).map(drop) } else { Err(failure) }
    }

    fn ask<T>(&self, path: &str, authorization: &str, read: fn(&Response) -> Result<T, Failure>) -> Answer<T> {
        let answer = self.get(path, Some(authorization.to_owned())).and_then(|response| match response.is_success() {
            true => read(&response).map(Answer::Ok),
            false => Ok(Answer::Status(response.status, response.complaint())),
        });
        answer.unwrap_or_else(|why| Answer::None(why.to_string()))
    }

    fn sign_in(&self, node: &Node, subject: &Subject, facts: &mut Facts) {
        let Some(token) = facts.token.clone() else { return };
        let as_agent = authorization("node", &agent_token(node).unwrap_or_else(|| token.clone()));
        let as_server = (!token.is_bootstrap()).then(|| authorization("server", &token));
        let uses_etcd = subject.role == Role::Server && subject.config.string("datastore-endpoint").is_none();
        let path = |name: &str| format!("/v1-{}/{name}", subject.distribution.name);
        let settings = |response: &Response| Ok(shared_settings(&response.json()?));
        let apiservers = |response: &Response| Ok(response.json::<Option<_>>()?.unwrap_or_default());
        let members = |response: &Response| Ok(response.json::<MemberList>()?.members);
        thread::scope(|scope| {
            scope.spawn(|| facts.settings = Some(self.ask(&path("config"), &as_agent, settings)));
            scope.spawn(|| facts.apiservers = Some(self.ask(&path("apiservers"), &as_agent, apiservers)));
            scope
                .spawn(|| facts.as_server = as_server.as_ref().map(|user| self.ask(&path("readyz"), user, |_| Ok(()))));
            facts.members = as_server.as_ref().filter(|_| uses_etcd).map(|user| self.ask("/db/info", user, members));
        });
    }
}

/// A server's own `agent-token`, with which it reads what the cluster tells agents.
fn agent_token(node: &Node) -> Option<Token> {
    let config = &node.settings.config;
    let text = match config.path("agent-token-file") {
        Some(path) => node.root.read_text(path).ok()??,
        None => config.string("agent-token")?.to_owned(),
    };
    Token::parse(text.trim()).ok()
}

fn authorization(user: &str, token: &Token) -> String {
    match token.is_bootstrap() {
        true => format!("Bearer {}", token.secret()),
        false => format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(format!("{user}:{}", token.secret()))),
    }
}

fn try_ports(targets: Vec<Target>, limit: Duration) -> Vec<Probe> {
    let try_port = move |target: Target| {
        let failure = net::connect(&target.host, target.port, limit).err();
        Probe { target, is_refused: failure == Some(Unreachable::Refused), failure: failure.map(|why| why.to_string()) }
    };
    let threads: Vec<_> = targets.into_iter().map(|target| thread::spawn(move || try_port(target))).collect();
    threads.into_iter().filter_map(|thread| thread.join().ok()).collect()
}
