//! Joining etcd: the new server adds itself as a learner, and the voters promote it.

use crate::etcd::{self, Etcd, Member, Origin};
use crate::http::Client;
use crate::node::Node;
use crate::{log, system};
use anyhow::{Result, bail};
use serde_json::json;
use std::thread::sleep;
use std::time::{Duration, Instant};

const STALL_WARNING_PERIOD: Duration = Duration::from_secs(15);
const STALL_LIMIT: Duration = Duration::from_secs(300);

pub fn add_learner(node: &Node, peer: &Client) -> Result<Origin> {
    let (name, url) = (etcd::member_name(node)?, etcd::peer_url(node));
    let mut announced = false;
    loop {
        let complain = |error| log::info(format!("Waiting to retrieve etcd cluster member list: {error}"));
        let mut members = Member::list(&log::retry(1, complain, || peer.get("/db/info")?.json()));
        if members.iter().any(|member| {
            member.name != name && member.name.rsplit_once('-').is_some_and(|(owner, _)| owner == node.name)
        }) {
            std::fs::remove_file(node.path(etcd::FOLDER).join("name"))?;
            bail!("duplicate node name found, please use a unique name for this node");
        }
        let is_us = |member: &Member| member.peer_url == url && (member.name.is_empty() || member.name == name);
        let already_added = members.iter().any(is_us);
        members.retain(|member| !is_us(member) && !member.name.is_empty());
        let others = Member::describe(&members);
        if !announced && !already_added {
            log::info(format!("Adding member {name}={url} to etcd cluster [{}]", others.join(" ")));
            announced = true;
        }
        match if already_added { Ok(()) } else { add(node, &members, &name, &url) } {
            Ok(()) => {
                log::info(format!("Starting etcd to join cluster with members [{} {name}={url}]", others.join(" ")));
                return Ok(Origin { cluster: format!("{},{name}={url}", others.join(",")), state: "existing".into() });
            }
            Err(error)
                if ["too many learner", "unhealthy cluster"].iter().any(|cause| error.to_string().contains(cause)) =>
            {
                log::info(format!("Waiting for other members to finish joining etcd cluster: {error}"));
                sleep(Duration::from_secs(1));
            }
            Err(error) => return Err(error),
        }
    }
}

/// Dials the voters' own addresses, past any balancer.
fn add(node: &Node, members: &[Member], name: &str, url: &str) -> Result<()> {
    let voters = members.iter().filter(|member| !member.is_learner);
    let endpoints: Vec<_> = voters.map(|member| member.peer_url.replace(":2380", ":2379")).collect();
    let mut command = etcd::etcdctl(node, &endpoints.join(","));
    command.args(["--command-timeout=20s", "--write-out=json", "member", "add", name, "--learner", "--peer-urls", url]);
    system::output(&mut command).map(drop)
}

/// Runs on every server, but only the leader's acts.
pub fn promote_learners(etcd: &Etcd) -> ! {
    let mut waiting: Option<(String, Instant)> = None;
    let mut warned = Instant::now();
    loop {
        sleep(if waiting.is_some() { log::POLL } else { 5 * log::POLL });
        let leads = etcd.status().is_ok_and(|status| status["leader"] == status["header"]["member_id"]);
        let members = if leads { etcd.members().unwrap_or_default() } else { Vec::new() };
        let Some(learner) = members.iter().find(|member| member.is_learner) else {
            waiting = None;
            continue;
        };
        waiting.take_if(|(id, _)| *id != learner.id);
        let stalled = waiting.get_or_insert_with(|| (learner.id.clone(), Instant::now())).1.elapsed();
        // etcd would promote a learner that never started while its log is still short, and lose quorum.
        if !learner.name.is_empty() && etcd.call("cluster/member/promote", &json!({"ID": learner.id})).is_ok() {
            log::info(format!("Promoted learner {}", learner.name));
        } else if stalled > STALL_LIMIT && etcd.remove(learner).is_ok() {
            log::warning(format!("Removed learner {} from etcd cluster", learner.name));
        } else if stalled.min(warned.elapsed()) > STALL_WARNING_PERIOD {
            log::warning(format!("Learner {} stalled at RaftAppliedIndex=0 for {}s", learner.name, stalled.as_secs()));
            warned = Instant::now();
        }
    }
}
