//! An etcd cluster as one server sees it, and the arithmetic of its quorum.

mod decisions;
#[cfg(test)]
mod tests;

pub use decisions::Refusal;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: u64,
    /// Empty until the member has started once.
    pub name: String,
    pub peer_url: String,
    pub client_url: String,
    pub is_learner: bool,
    pub health: Health,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// It answers under its own id, and has just served a read that a quorum confirmed. A learner serves no such
    /// read, and only needs a leader.
    Healthy,
    /// It answers under its own id, but cannot serve.
    Unwell(String),
    /// Nothing answers at its address, or something else does.
    Down(String),
    /// It could not be asked.
    Unknown(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cluster {
    pub members: Vec<Member>,
    /// This server's member, if it is among them.
    pub own: Option<u64>,
    pub leader: Option<u64>,
    /// Such as `NOSPACE`; `None` if no member could be asked.
    pub alarms: Option<Vec<String>>,
}

/// What a server can tell about etcd.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sight {
    /// The server holds no etcd data.
    NoMember,
    /// No member gave the member list.
    Blind {
        own: Health,
    },
    Seen(Cluster),
}

pub fn quorum(voters: usize) -> usize {
    voters / 2 + 1
}

/// The kind of alarm in one of the errors of a member's status, such as `memberID:7 alarm:NOSPACE`.
pub fn alarm_in(error: &str) -> Option<&str> {
    error.split_whitespace().find_map(|word| word.strip_prefix("alarm:"))
}

/// The peer URLs that a member first started with, from the config file that RKE2 writes for etcd.
pub fn initial_peer_urls(config: &str) -> Vec<&str> {
    let peers = config.lines().find_map(|line| line.strip_prefix("initial-cluster:")).unwrap_or_default();
    peers.trim().trim_matches(['"', '\'']).split(',').filter_map(|peer| Some(peer.split_once('=')?.1)).collect()
}

impl Health {
    pub fn is_healthy(&self) -> Option<bool> {
        match self {
            Self::Healthy => Some(true),
            Self::Unwell(_) | Self::Down(_) => Some(false),
            Self::Unknown(_) => None,
        }
    }

    pub fn problem(&self) -> Option<&str> {
        match self {
            Self::Healthy => None,
            Self::Unwell(why) | Self::Down(why) | Self::Unknown(why) => Some(why),
        }
    }
}

impl Member {
    /// RKE2 names a member after its node, with a dash and eight hex digits.
    pub fn node_name(&self) -> Option<&str> {
        let (node, suffix) = self.name.rsplit_once('-')?;
        let is_hex = suffix.len() == 8 && suffix.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        (is_hex && !node.is_empty()).then_some(node)
    }

    /// As etcd's log and etcdctl write it.
    pub fn hex_id(&self) -> String {
        format!("{:x}", self.id)
    }

    /// The name that an operator knows it by.
    pub fn label(&self) -> &str {
        self.node_name().unwrap_or(if self.name.is_empty() { &self.peer_url } else { &self.name })
    }

    pub fn is_healthy(&self) -> bool {
        self.health == Health::Healthy
    }

    pub fn describe(&self) -> String {
        let kind = if self.is_learner { "learner" } else { "voter" };
        format!("{} ({kind} {}): {}", self.label(), self.hex_id(), self.health.problem().unwrap_or("healthy"))
    }
}

impl Cluster {
    pub fn member(&self, id: Option<u64>) -> Option<&Member> {
        self.members.iter().find(|member| Some(member.id) == id)
    }

    pub fn voters(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.is_learner)
    }

    pub fn healthy_voters(&self) -> impl Iterator<Item = &Member> {
        self.voters().filter(|member| member.is_healthy())
    }

    /// One healthy voter proves it, as its read was confirmed by a quorum.
    pub fn has_quorum(&self) -> Option<bool> {
        if self.healthy_voters().next().is_some() { Some(true) } else { self.has_quorum_without(None) }
    }

    /// Whether the other voters make a quorum by themselves.
    pub fn survives_loss(&self) -> Option<bool> {
        self.has_quorum_without(self.own)
    }

    fn has_quorum_without(&self, lost: Option<u64>) -> Option<bool> {
        let needed = quorum(self.voters().count());
        let others = || self.voters().filter(|it| Some(it.id) != lost).map(|it| it.health.is_healthy());
        if others().filter(|healthy| *healthy == Some(true)).count() >= needed {
            return Some(true);
        }
        (others().filter(|healthy| *healthy != Some(false)).count() < needed).then_some(false)
    }
}
