//! Where a node joins, and with what token.

use finding::{Finding, Severity};

use super::Subject;
use crate::Role;
use crate::config::network::Endpoint;
use crate::config::spelling::shown_value;
use crate::faults::{CONFIG_SERVER_IS_SELF, CONFIG_SERVER_URL, CONFIG_TOKEN};
use crate::token::Token;

pub fn server_url(subject: &Subject) -> Vec<Finding> {
    let (supervisor, api) = (subject.distribution.supervisor_port, subject.distribution.api_port);
    let Some(url) = subject.item("server") else {
        let missing = CONFIG_SERVER_URL.error("an agent needs a server to join").evidence(subject.place("server"));
        return Vec::from_iter((subject.role == Role::Agent && subject.lacks("server")).then_some(missing));
    };
    let port = Endpoint::parse(&url.text).map(|endpoint| endpoint.port);
    // Where one port serves both, a balancer on 443 is usual.
    let may_be_balanced = port == Ok(None) && supervisor == api;
    let flaw = match port {
        Err(flaw) => flaw.to_owned(),
        Ok(None) if may_be_balanced && subject.has_joined => return Vec::new(),
        Ok(None) => format!("has no port, so it means 443, while the supervisor listens on {supervisor}"),
        Ok(Some(port)) if port == api && api != supervisor => {
            format!("names the Kubernetes API's port; nodes join on {supervisor}")
        }
        Ok(Some(_)) => return Vec::new(),
    };
    // A server with a datastore starts from that when the URL fails.
    let severity = if subject.datastore.is_some() || may_be_balanced { Severity::Warning } else { Severity::Error };
    let finding = CONFIG_SERVER_URL.finding(severity, format!("server {} {flaw}", shown_value("server", &url.text)));
    let remedy =
        format!("Set server to https://ADDRESS:{supervisor}, or to the port on which your balancer forwards to it.");
    vec![finding.evidence(subject.place("server")).remedy(remedy)]
}

pub fn server_is_self(subject: &Subject) -> Vec<Finding> {
    let endpoint = subject.item("server").and_then(|url| Endpoint::parse(&url.text).ok());
    let Some(endpoint) = endpoint.filter(|_| subject.datastore.is_none()) else { return Vec::new() };
    let is_self = match endpoint.address() {
        Some(address) => {
            // A node that has joined may hold the cluster's floating address for a while.
            let is_on_interface = !subject.has_joined && subject.own_addresses.contains(&address);
            address.is_loopback()
                || address.is_unspecified()
                || is_on_interface
                || subject.config.node_ips().contains(&address)
        }
        None => [Some("localhost"), subject.host_name, subject.node_name].contains(&Some(&endpoint.host)),
    };
    // On another port, or for a node that has joined this way, a local balancer may well lead to the servers.
    let is_supervisor = endpoint.port == Some(subject.config.supervisor_port());
    let severity = if is_supervisor && !(subject.has_joined && subject.role == Role::Agent) {
        Severity::Error
    } else {
        Severity::Warning
    };
    let summary = format!("server points at {}, which is this node, and the node has no datastore", endpoint.host);
    Vec::from_iter(is_self.then(|| CONFIG_SERVER_IS_SELF.finding(severity, summary).evidence(subject.place("server"))))
}

pub fn token(subject: &Subject) -> Vec<Finding> {
    let key = if subject.config.string("token-file").is_some() { "token-file" } else { "token" };
    let own = match subject.token {
        Some(token) => subject.item(key).and_then(|_| flawed_token(subject, token)),
        None => missing_token(subject, key),
    };
    let for_agents = subject.item("agent-token").and_then(|item| Token::parse(&item.text).err());
    let for_agents = for_agents.map(|error| CONFIG_TOKEN.error(format!("agent-token is malformed: {error}")));
    let placed = |finding: Option<Finding>, key| finding.map(|finding| finding.evidence(subject.place(key)));
    placed(own, key).into_iter().chain(placed(for_agents, "agent-token")).collect()
}

fn missing_token(subject: &Subject, key: &str) -> Option<Finding> {
    if key == "token-file" {
        let finding =
            CONFIG_TOKEN.warning("token-file gives no token yet; RKE2 waits 4 minutes for one, and then exits");
        return Some(finding.remedy("Put the token into that file before the start."));
    }
    let joins = subject.role == Role::Agent || subject.config.string("server").is_some();
    // An agent that has joined may still get in with its certificate.
    let severity = if subject.has_joined && subject.role == Role::Agent { Severity::Warning } else { Severity::Error };
    (joins && subject.datastore.is_none() && subject.lacks("token"))
        .then(|| CONFIG_TOKEN.finding(severity, "a node that joins a cluster needs a token"))
}

fn flawed_token(subject: &Subject, token: &str) -> Option<Finding> {
    match Token::parse(token) {
        Err(error) => Some(CONFIG_TOKEN.error(format!("the token is malformed: {error}"))),
        Ok(_) if token.starts_with('\u{feff}') => Some(
            CONFIG_TOKEN
                .error("the token starts with a byte order mark, which RKE2 takes for part of it")
                .remedy("Save the file as UTF-8 without a byte order mark."),
        ),
        Ok(_) if subject.role == Role::Agent || subject.datastore.is_some() => None,
        Ok(token) if token.is_bootstrap() => {
            Some(CONFIG_TOKEN.error("the token has the shape of a bootstrap token, which only agents can use"))
        }
        Ok(token) => {
            token.is_for_agents().then(|| CONFIG_TOKEN.warning("the token is an agent token, and this is a server"))
        }
    }
}
