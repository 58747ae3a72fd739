//! The fields that Drover uses of etcd's v3 API, under their numbers in that API.

use prost::Message;
use rke2::etcd::{Health, Member};
use serde::Deserialize;

#[derive(Message)]
pub struct Empty {}

#[derive(Message)]
pub struct MemberId {
    #[prost(uint64, tag = 1)]
    pub id: u64,
}

/// A read of one key. It is linearizable by default, so the member must have a quorum confirm it.
#[derive(Message)]
pub struct Range {
    #[prost(string, tag = 1)]
    pub key: String,
}

#[derive(Message)]
pub struct Header {
    #[prost(uint64, tag = 2)]
    pub member_id: u64,
}

#[derive(Message)]
pub struct Status {
    #[prost(message, optional, tag = 1)]
    pub header: Option<Header>,
    /// Zero if there is none.
    #[prost(uint64, tag = 4)]
    pub leader: u64,
    #[prost(uint64, tag = 6)]
    pub raft_term: u64,
    /// The cluster's alarms are among them.
    #[prost(string, repeated, tag = 8)]
    pub errors: Vec<String>,
}

/// The supervisor gives the same message as JSON.
#[derive(Message, Deserialize)]
pub struct MemberList {
    #[prost(message, repeated, tag = 2)]
    members: Vec<Listed>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
struct Listed {
    #[prost(uint64, tag = 1)]
    #[serde(rename = "ID")]
    id: u64,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(string, repeated, tag = 3)]
    #[serde(rename = "peerURLs")]
    peer_urls: Vec<String>,
    #[prost(string, repeated, tag = 4)]
    #[serde(rename = "clientURLs")]
    client_urls: Vec<String>,
    #[prost(bool, tag = 5)]
    #[serde(rename = "isLearner")]
    is_learner: bool,
}

impl MemberList {
    /// Sorted by name.
    pub fn into_members(self) -> Vec<Member> {
        let member = |listed: Listed| Member {
            id: listed.id,
            name: listed.name,
            peer_url: listed.peer_urls.into_iter().next().unwrap_or_default(),
            client_url: listed.client_urls.into_iter().next().unwrap_or_default(),
            is_learner: listed.is_learner,
            health: Health::Unknown("it has not been asked".into()),
        };
        let mut members: Vec<_> = self.members.into_iter().map(member).collect();
        members.sort_by(|a, b| (&a.name, a.id).cmp(&(&b.name, b.id)));
        members
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_supervisors_list_keeps_all_64_bits_and_may_omit_fields() {
        let json = r#"{"members":[{"ID":18446744073709551615,"peerURLs":["https://a:2380"],"isLearner":true}]}"#;
        let member = serde_json::from_str::<MemberList>(json).unwrap().into_members().remove(0);
        assert_eq!(
            (&*member.hex_id(), member.label(), member.is_learner),
            ("ffffffffffffffff", "https://a:2380", true)
        );
    }
}
