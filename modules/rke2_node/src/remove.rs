//! Removes what is left of a node: its etcd member, then its Node, then its node password.
//!
//! The member goes first and under our own checks, as deleting the Node would have RKE2 remove it with none.

use finding::Finding;
use host::etcd::Etcd;
use host::node::Node;
use protocol::{Diff, Failure, Plan};
use rke2::etcd::{Cluster, Member, Refusal, Sight};
use rke2::{faults, kube};
use serde::Deserialize;

use crate::api::{Api, node_path};
use crate::lease;
use crate::options::Results;

/// Any object, without its content.
#[derive(Deserialize)]
struct Object {
    metadata: kube::Metadata,
}

struct Target {
    name: String,
    /// The member that the Node says is its own. After a change of name it is not named after the node.
    claimed_member: Option<String>,
    has_etcd_role: bool,
    only_if_down: bool,
}

pub fn plan<'a>(
    api: Api,
    server: Node,
    name: String,
    only_if_down: bool,
    check_mode: bool,
) -> Result<Plan<'a, Results>, Failure> {
    if server.settings.node_name.as_ref() == Some(&name) {
        let finding = faults::ETCD_UNSAFE_REMOVAL.error(format!("{name} is the server that this runs on"));
        return Err(finding.remedy("Run this on another server, with delegate_to and `name`.").into());
    }
    let distribution = server.distribution.name;
    let node = api.node(&name)?;
    let claim = format!("etcd.{distribution}.cattle.io/node-name");
    let target = Target {
        claimed_member: node.as_ref().and_then(|node| node.metadata.annotations.get(&claim)).cloned(),
        has_etcd_role: node.as_ref().is_some_and(|node| node.roles().any(|role| role == "etcd")),
        name,
        only_if_down,
    };
    let etcd = Etcd::new(&server);
    let members = loop {
        match target.judge(&etcd.look()) {
            Ok(members) => break members,
            Err(Refusal::ForNow(_)) if !check_mode && api.pause() => {}
            Err(Refusal::ForNow(why) | Refusal::Final(why)) => return Err(why.into()),
        }
    };

    let secret_path = format!("/api/v1/namespaces/kube-system/secrets/{}.node-password.{distribution}", target.name);
    let secret = api.get::<Object>(&secret_path)?.map(|secret| (secret_path, secret.metadata.uid));
    let node = node.map(|node| (node_path(&target.name), node.metadata.uid));
    let objects: Vec<_> = node.into_iter().chain(secret).collect();
    if members.is_empty() && objects.is_empty() {
        return Ok(Plan::unchanged(Results::default()));
    }
    if only_if_down {
        lease::await_lapse(&api, &target.name)?;
    }

    let parts = members.iter().map(|member| format!("etcd member {}\n", member.name));
    let before = parts.chain(objects.iter().map(|(path, _)| format!("{path}\n"))).collect();
    let diff = Diff { subject: format!("node {}", target.name), before, after: String::new() };
    Ok(Plan::change(Results::default(), vec![diff], move |_| {
        let mut changed = false;
        let outcome = remove_members(&api, &Etcd::new(&server), &target, &mut changed)
            .and_then(|()| objects.iter().try_for_each(|(path, uid)| delete(&api, path, uid, &mut changed)));
        outcome.map_err(|why| if changed { Failure::from(why).after_changes() } else { why.into() })
    }))
}

impl Target {
    /// The members that belong to the node, if each may go.
    fn judge(&self, sight: &Sight) -> Result<Vec<Member>, Refusal> {
        let unseen = || faults::ETCD_UNSAFE_REMOVAL.error(format!("the etcd member of {} cannot be seen", self.name));
        match sight {
            Sight::Seen(cluster) => {
                let members = self.members(cluster);
                members.iter().try_for_each(|member| cluster.judge_removal(member, self.only_if_down))?;
                Ok(members)
            }
            Sight::NoMember if !self.has_etcd_role && self.claimed_member.is_none() => Ok(Vec::new()),
            Sight::NoMember => Err(Refusal::Final(unseen().remedy("Run this on a server that has etcd."))),
            Sight::Blind { own } => Err(Refusal::ForNow(unseen().evidence_lines(own.problem()))),
        }
    }

    fn members(&self, cluster: &Cluster) -> Vec<Member> {
        let is_claimed =
            |member: &Member| !member.name.is_empty() && self.claimed_member.as_ref() == Some(&member.name);
        cluster.members.iter().filter(|it| it.node_name() == Some(&self.name) || is_claimed(it)).cloned().collect()
    }
}

/// Each attempt rests on a fresh look, and only a look that lacks the member ends it.
fn remove_members(api: &Api, etcd: &Etcd, target: &Target, changed: &mut bool) -> Result<(), Finding> {
    let mut removed = Vec::new();
    loop {
        let sight = etcd.look();
        let stays = || faults::NODE_NOT_REMOVED.error(format!("etcd still has the member of {}", target.name));
        let obstacle = match (target.judge(&sight).as_deref(), &sight) {
            (Ok([member, ..]), _) if removed.contains(&member.id) => stays(),
            (Ok([member, ..]), Sight::Seen(cluster)) => match etcd.remove(cluster, member) {
                Ok(()) => {
                    removed.push(member.id);
                    *changed = true;
                    continue;
                }
                Err(why) => stays().evidence(why.to_string()),
            },
            (Ok(_), _) => return Ok(()),
            (Err(Refusal::ForNow(why)), _) => why.clone(),
            (Err(Refusal::Final(why)), _) => return Err(why.clone()),
        };
        if !api.pause() {
            return Err(obstacle);
        }
    }
}

fn delete(api: &Api, path: &str, uid: &str, changed: &mut bool) -> Result<(), Finding> {
    api.delete(path, uid)?;
    *changed = true;
    while let Some(Object { metadata }) = api.get::<Object>(path)?.filter(|it| it.metadata.uid == uid) {
        if !api.pause() {
            let finding = faults::NODE_NOT_REMOVED.error(format!("{path} is still there"));
            return Err(finding.evidence_lines(metadata.finalizers.iter().map(|it| format!("finalizer {it}"))));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rke2::etcd::Health;

    use super::*;

    fn target(name: &str, claimed: Option<&str>) -> Target {
        let claimed_member = claimed.map(Into::into);
        Target { name: name.into(), claimed_member, has_etcd_role: claimed.is_some(), only_if_down: false }
    }

    fn ids(target: &Target) -> Option<Vec<u64>> {
        let member = |(id, name): (u64, &str)| Member {
            id,
            name: name.into(),
            peer_url: String::new(),
            client_url: String::new(),
            is_learner: false,
            health: Health::Healthy,
        };
        let members = (1..).zip(["own-0badcafe", "web-0badcafe", "web-1-0badcafe", ""]).map(member).collect();
        let sight = Sight::Seen(Cluster { members, own: Some(1), ..Cluster::default() });
        Some(target.judge(&sight).ok()?.iter().map(|member| member.id).collect())
    }

    #[test]
    fn takes_the_nodes_own_members_and_no_namesakes() {
        assert_eq!(ids(&target("web", None)), Some(vec![2]));
        assert_eq!(ids(&target("we", Some(""))), Some(vec![]));
        assert_eq!(ids(&target("renamed", Some("web-1-0badcafe"))), Some(vec![3]));
        assert_eq!(ids(&target("former-name", Some("own-0badcafe"))), None);
    }

    #[test]
    fn a_server_stays_while_its_member_cannot_be_seen() {
        assert_eq!(target("agent", None).judge(&Sight::NoMember), Ok(Vec::new()));
        assert!(target("web", Some("web-0badcafe")).judge(&Sight::NoMember).is_err());
        assert!(target("web", None).judge(&Sight::Blind { own: Health::Down("refused".into()) }).is_err());
    }
}
