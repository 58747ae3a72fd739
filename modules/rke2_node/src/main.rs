//! `rke2_node`: cordons, drains or removes a node, from a server.

mod api;
mod cordon;
mod drain;
mod lease;
mod options;
mod pods;
mod remove;

use std::process::ExitCode;
use std::time::Duration;

use host::Root;
use host::deadline::Deadline;
use host::kube::Kube;
use host::node::Node;
use protocol::{About, Failure, Module, Plan, Run};
use rke2::{faults, kube};

use crate::api::Api;
use crate::options::{Options, Results, State};

struct ClusterNode;

impl Module for ClusterNode {
    const ABOUT: About = About {
        name: "rke2_node",
        summary: "Cordon, drain or remove a node",
        description: &[
            "Runs on a server, as the cluster's administrator, and retries while the API is briefly unavailable.",
            "A cordon is marked with the annotation C(drover.rke2/cordoned), and only a marked one is ever lifted.",
            "A drain goes through the Eviction API, so disruption budgets hold. It leaves the pods of DaemonSets, \
             static pods and finished pods where they are.",
            "A removal takes the node's etcd member, its Node and its node password, whichever are left. It never \
             costs etcd its quorum. It does not touch the removed host, which joins again if RKE2 restarts there.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        let server = Node::read(Root::live(), None);
        host::distribution::refuse_k3s(&server.root)?;
        run.hide(server.settings.secrets());
        let name = node_name(options.name.as_deref().or(server.settings.node_name.as_deref()))?;
        if options.only_if_down && options.state != State::Absent {
            return Err(Failure::new("only_if_down goes only with state: absent"));
        }
        let kube = match Kube::as_admin(&server) {
            Ok(kube) => kube,
            // In a dry run on an empty host, the tasks that start the cluster have only pretended to.
            Err(why) if run.check_mode && matches!(server.server_ca(), Ok(None)) => {
                let findings = vec![faults::CHECK_UNKNOWN.info(format!("there is no cluster to ask yet: {why}"))];
                return Ok(Plan::unchanged(Results { findings, ..Results::default() }));
            }
            Err(why) => {
                let finding = faults::HOST_ACCESS.error(format!("cannot act as the cluster's administrator: {why}"));
                return Err(finding.remedy("Run this as root on a server: use delegate_to and `name`.").into());
            }
        };
        let api = Api::new(kube, Deadline::after(Duration::from_secs(options.timeout.into())));
        match options.state {
            State::Schedulable => cordon::plan(api, name, false),
            State::Cordoned => cordon::plan(api, name, true),
            State::Drained => drain::plan(api, name, options, run.check_mode),
            State::Absent => remove::plan(api, server, name, options.only_if_down, run.check_mode),
        }
    }
}

fn node_name(given: Option<&str>) -> Result<String, Failure> {
    let name = given.ok_or_else(|| Failure::new("this node's name is unknown; set `name`"))?.trim().to_lowercase();
    if !kube::is_name(&name) {
        let finding = faults::CONFIG_NODE_NAME.error(format!("no Node can have the name {name:?}"));
        return Err(finding.remedy("Set `name` to the Node's name: letters, digits, dashes and dots.").into());
    }
    Ok(name)
}

fn main() -> ExitCode {
    protocol::main::<ClusterNode>()
}

#[cfg(test)]
mod tests {
    use super::node_name;

    #[test]
    fn a_name_is_tidied_or_refused() {
        assert_eq!(node_name(Some(" Web-1.Example\n")).unwrap(), "web-1.example");
        for name in ["", " ", "..", "a/b", "a?b", "a,b=c", "a%2f", "a b", "-a", "a_b", &"a".repeat(254)] {
            assert!(node_name(Some(name)).is_err(), "{name}");
        }
    }
}
