//! The checks of the cluster that a node is to join. A new one is a function in `CHECKS`.

mod critical;
pub mod peers;
mod supervisor;
#[cfg(test)]
mod tests;

use finding::Finding;

pub use self::critical::shared_settings;
use self::peers::{Member, Probe};
pub use self::supervisor::{CaDoubt, ca_doubt};
use super::Subject;
use crate::token::Token;

/// What the probes saw. Each step builds on the one before; those that were not reached are `None` or empty.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub token: Option<Token>,
    /// The hash of the CA that this node already holds.
    pub own_ca_hash: Option<String>,
    /// Why the unit's proxy did not get through. The other facts then come from a direct connection.
    pub proxy_failure: Option<String>,
    /// The hash of the CA at `/cacerts`.
    pub ca_hash: Option<Answer<String>>,
    /// The node's clock minus the server's, in seconds.
    pub clock_offset: Option<i64>,
    /// What is wrong with the supervisor's certificate, by that CA.
    pub certificate: Option<CertificateFault>,
    /// The token as user `server`, on a path for agents: 403 shows that it is right, and 401 that it is wrong.
    pub as_server: Option<Answer<()>>,
    /// The cluster's value of each shared key, asked for as an agent.
    pub settings: Option<Answer<Vec<(&'static str, String)>>>,
    /// `ADDRESS:PORT` of each API server.
    pub apiservers: Option<Answer<Vec<String>>>,
    pub members: Option<Answer<Vec<Member>>>,
    pub probes: Vec<Probe>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer<T> {
    Ok(T),
    /// An HTTP status, and it with the server's reason.
    Status(u16, String),
    /// Why there was no answer, or none that could be understood.
    None(String),
}

impl<T> Answer<T> {
    pub fn ok(&self) -> Option<&T> {
        if let Self::Ok(value) = self { Some(value) } else { None }
    }

    fn status(&self) -> Option<u16> {
        match self {
            Self::Ok(_) => Some(200),
            Self::Status(status, _) => Some(*status),
            Self::None(_) => None,
        }
    }

    fn complaint(&self) -> Option<&str> {
        match self {
            Self::Ok(_) => None,
            Self::Status(_, why) | Self::None(why) => Some(why),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CertificateFault {
    WrongName(String),
    Untrusted,
    Expired,
    NotYetValid,
}

impl Facts {
    fn members(&self) -> &[Member] {
        self.members.as_ref().and_then(Answer::ok).map_or(&[], Vec::as_slice)
    }

    /// The server at the join address has not finished its own start.
    fn is_coming_up(&self) -> bool {
        let statuses = [status(&self.as_server), status(&self.settings), status(&self.apiservers)];
        statuses.into_iter().flatten().any(|status| status >= 500) || self.apiservers == Some(Answer::Ok(Vec::new()))
    }
}

fn status<T>(answer: &Option<Answer<T>>) -> Option<u16> {
    answer.as_ref()?.status()
}

/// A `Date` header, as seconds since 1970.
pub fn http_date(text: &str) -> Option<i64> {
    Some(jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?.as_second())
}

type Check = fn(&Subject, &Facts) -> Vec<Finding>;

/// In the order in which a join would run into them.
const CHECKS: &[Check] = &[
    supervisor::proxy,
    supervisor::reachable,
    supervisor::clock,
    supervisor::ca,
    supervisor::certificate,
    supervisor::token,
    critical::check,
    peers::stale_member,
    peers::proxy,
    peers::reachable,
    peers::learner,
    supervisor::unanswered,
];

pub fn judge(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    CHECKS.iter().flat_map(|check| check(subject, facts)).collect()
}
