//! The join address: whether it answers, whose it is, and whether it takes the token.

use finding::Finding;

use super::{Answer, CertificateFault, Facts, status};
use crate::preflight::{Subject, error_if, socket};
use crate::token::Token;
use crate::{Role, faults};

/// Seconds. The first leaves room for a slow answer and a `Date` in whole seconds.
const CLOCK_WARNING: u64 = 60;
const CLOCK_ERROR: u64 = 300;

fn address(subject: &Subject) -> String {
    subject.join_address().map(|(host, port)| socket(&host, port)).unwrap_or_default()
}

/// A server with a datastore starts from it, whatever the join address says. Other nodes sign in at every start.
fn must_sign_in(subject: &Subject) -> bool {
    !(subject.runs_etcd() && subject.has_joined())
}

pub fn proxy(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let (Some(why), Some(proxy)) = (&facts.proxy_failure, subject.proxy()) else { return Vec::new() };
    if status(&facts.ca_hash).is_none() {
        return Vec::new();
    }
    // An agent talks to its own balancer on loopback, which no proxy is asked for.
    let severity = error_if(subject.role == Role::Server && !subject.has_joined());
    let summary = format!("{} answers directly, but not through the unit's proxy", address(subject));
    vec![faults::HOST_PROXY.finding(severity, summary).evidence(format!("through {}: {why}", proxy.address()))]
}

pub fn reachable(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let Some(answer) = &facts.ca_hash else { return Vec::new() };
    let Some(why) = answer.complaint() else { return Vec::new() };
    let (address, severity) = (address(subject), error_if(!subject.has_joined()));
    let is_api_port = subject.join_address().is_some_and(|(_, port)| port == subject.distribution.api_port)
        && subject.distribution.has_own_supervisor_port();
    let finding =
        match answer.status() {
            Some(401 | 403) => faults::CONFIG_SERVER_URL
                .finding(severity, format!("{address} is the Kubernetes API, not the supervisor")),
            _ if is_api_port => faults::CONFIG_SERVER_URL
                .finding(severity, format!("{address} is the API's port, not the supervisor's")),
            Some(500..) => faults::JOIN_SERVER_NOT_READY.warning(format!("the server at {address} is not ready yet")),
            Some(_) => faults::CONFIG_SERVER_URL.finding(severity, format!("{address} answers, but is no supervisor")),
            None => faults::JOIN_UNREACHABLE.finding(severity, format!("cannot reach {address}: {why}")),
        };
    let by_proxy = facts.proxy_failure.as_ref().zip(subject.proxy());
    vec![
        finding
            .evidence(format!("GET https://{address}/cacerts: {why}"))
            .evidence_lines(by_proxy.map(|(why, proxy)| format!("through the proxy {}: {why}", proxy.address())))
            .evidence_lines(subject.has_joined().then_some("this node has already joined, and can start without it")),
    ]
}

pub fn clock(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let is_early = facts.certificate == Some(CertificateFault::NotYetValid);
    let offset = facts.clock_offset.filter(|offset| offset.unsigned_abs() >= CLOCK_WARNING);
    let summary = match offset {
        Some(ahead @ 0..) => format!("this node's clock is {ahead} s ahead of the server's"),
        Some(behind) => format!("this node's clock is {} s behind the server's", behind.unsigned_abs()),
        None if is_early => "this node's clock is before the start of the supervisor's certificate".to_owned(),
        None => return Vec::new(),
    };
    let is_far = offset.is_some_and(|offset| offset.unsigned_abs() >= CLOCK_ERROR);
    let witness = if offset.is_some() { "Date header" } else { "certificate" };
    let finding = faults::HOST_CLOCK.finding(error_if(is_early || is_far && !subject.has_joined()), summary);
    vec![finding.evidence(format!("compared with the {witness} of https://{}", address(subject)))]
}

/// Why the CA at the join address may not be sent a secret. Each holds the hash that was expected.
pub enum CaDoubt<'a> {
    NotTheTokens(&'a str),
    NotTheNodes(&'a str),
}

pub fn ca_doubt(facts: &Facts) -> Option<CaDoubt<'_>> {
    let served = facts.ca_hash.as_ref()?.ok()?;
    let differs = |expected: &&str| !expected.eq_ignore_ascii_case(served);
    match facts.token.as_ref().and_then(Token::ca_hash) {
        Some(hash) => Some(hash).filter(differs).map(CaDoubt::NotTheTokens),
        None => facts.own_ca_hash.as_deref().filter(differs).map(CaDoubt::NotTheNodes),
    }
}

pub fn ca(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let (Some(doubt), Some(Answer::Ok(served))) = (ca_doubt(facts), &facts.ca_hash) else { return Vec::new() };
    let (whose, expected, is_fatal) = match doubt {
        CaDoubt::NotTheTokens(hash) => ("the token", hash, must_sign_in(subject)),
        CaDoubt::NotTheNodes(hash) => ("this node", hash, false),
    };
    let summary = format!("{whose} belongs to another cluster than the one at {}", address(subject));
    vec![faults::JOIN_CA_MISMATCH.finding(error_if(is_fatal), summary).evidence_lines([
        format!("CA hash of {whose}: {expected:.12}..."),
        format!("CA hash at the join address: {served:.12}..."),
        "the token was not sent".to_owned(),
    ])]
}

pub fn certificate(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let (severity, address) = (error_if(!subject.has_joined()), address(subject));
    let finding = match &facts.certificate {
        Some(CertificateFault::WrongName(detail)) => {
            let (host, _) = subject.join_address().unwrap_or_default();
            let summary = format!("the supervisor's certificate does not name {host}");
            let finding = match subject.role {
                Role::Server => faults::JOIN_TLS_SAN.finding(severity, summary),
                Role::Agent => faults::JOIN_TLS_SAN.info(format!("{summary}; agents do not mind, but servers do")),
            };
            finding
                .evidence(plain_names(detail))
                .remedy(format!("Add {host} to tls-san on the servers, and restart them."))
        }
        Some(CertificateFault::Untrusted) => faults::JOIN_TLS_INTERCEPTED
            .finding(severity, format!("the certificate at {address} is not the supervisor's"))
            .evidence(format!("it is not signed by the CA at https://{address}/cacerts")),
        Some(CertificateFault::Expired) => faults::CERT_EXPIRED
            .finding(severity, format!("by this node's clock, the certificate at {address} has expired"))
            .remedy("Check this node's clock. If it is right, restart RKE2 on that server."),
        Some(CertificateFault::NotYetValid) | None => return Vec::new(),
    };
    vec![finding]
}

/// The TLS library writes each name as `DnsName("NAME")` or `IpAddress(ADDRESS)`.
fn plain_names(detail: &str) -> String {
    detail.replace("DnsName(", "").replace("IpAddress(", "").replace([')', '"'], "")
}

pub fn token(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let Some(token) = &facts.token else { return Vec::new() };
    let (as_server, as_agent) = (status(&facts.as_server), status(&facts.settings));
    let refusal = match subject.role {
        Role::Server if token.is_bootstrap() => {
            return vec![faults::JOIN_TOKEN_REJECTED.error("a bootstrap token joins only agents")];
        }
        Role::Server => {
            as_server.filter(|it| *it == 401).or(status(&facts.members).filter(|it| matches!(it, 401 | 403)))
        }
        Role::Agent => as_agent.filter(|it| matches!(it, 401 | 403)),
    };
    let Some(refusal) = refusal else { return Vec::new() };
    let has_agent_token = ["agent-token", "agent-token-file"].iter().any(|key| subject.config.string(key).is_some());
    let summary = match subject.role {
        Role::Server if as_agent == Some(200) && !has_agent_token => "this is the agent token, which joins no server",
        Role::Agent if token.is_bootstrap() => "the bootstrap token has expired, or is unknown to the cluster",
        Role::Agent if refusal == 401 && as_server == Some(403) => {
            "this is the server token, and the cluster has a separate agent-token"
        }
        _ if refusal == 403 => "the token gives no right to join in this role",
        _ => "the cluster does not accept this node's token",
    };
    // A bootstrap token is meant to expire: from then on the node's certificate speaks for it.
    let is_fatal = must_sign_in(subject) && !(token.is_bootstrap() && subject.has_joined());
    let finding = faults::JOIN_TOKEN_REJECTED.finding(error_if(is_fatal), summary);
    vec![finding.evidence(format!("https://{} answered HTTP {refusal}", address(subject)))]
}

/// Says what stays unknown because the server answered only in part.
pub fn unanswered(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    fn gap<T>(what: &str, answer: &Option<Answer<T>>) -> Option<String> {
        let answer = answer.as_ref().filter(|answer| !matches!(answer.status(), Some(401 | 403)))?;
        Some(format!("{what}: {}", answer.complaint()?))
    }
    let is_empty = facts.apiservers == Some(Answer::Ok(Vec::new()));
    let lacks_token = facts.token.is_none() && matches!(facts.ca_hash, Some(Answer::Ok(_)));
    let gaps = [
        lacks_token.then(|| "the token and all behind it: this node has no usable token".to_owned()),
        gap("the token", &facts.as_server),
        gap("the cluster's settings", &facts.settings),
        gap("the API servers", &facts.apiservers).or(is_empty.then(|| "the API servers: none is listed".to_owned())),
        gap("the etcd members", &facts.members),
    ];
    let gaps: Vec<_> = gaps.into_iter().flatten().collect();
    let address = address(subject);
    let finding = match facts.is_coming_up() || status(&facts.members).is_some_and(|status| status >= 500) {
        _ if gaps.is_empty() => return Vec::new(),
        true => faults::JOIN_SERVER_NOT_READY
            .info(format!("the server at {address} is still coming up or lacks a quorum, so not all was checked"))
            .remedy("A join waits for it. If this lasts, run rke2_diagnose on that server."),
        false => faults::CHECK_UNKNOWN
            .info(format!("not all could be checked at {address}"))
            .remedy("Run again, with a longer timeout if the link is slow."),
    };
    vec![finding.evidence_lines(gaps)]
}
