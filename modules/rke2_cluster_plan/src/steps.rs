//! The order of work: bring back what is down, restart what is stale, then add what is new.

use std::collections::BTreeSet;

use rke2::Role;

use crate::fleet::{Fleet, Node};
use crate::options::{Action, Results, ServiceState, Step, Work};

pub fn order(fleet: &Fleet) -> Results {
    let founder = fleet.founder();
    let anchor = founder
        .or_else(|| fleet.members().find(|node| node.is_up()))
        .or_else(|| fleet.members().find(|node| node.managed));
    let mut planner = Planner { fleet, anchor, steps: Vec::new() };

    if let Some(founder) = founder {
        planner.found(founder);
    }
    // Going back, the agents lead, so that none is ever ahead of a server.
    let is_downgrade = fleet.members().any(|node| node.final_version() < node.version());
    let stale_servers = planner.recover_servers();
    let stale_agents: Vec<_> = fleet.managed(Role::Agent).filter(|node| planner.must_restart(node)).collect();
    if !stale_servers.is_empty() || !stale_agents.is_empty() {
        planner.see_ready(Role::Server);
    }
    if is_downgrade {
        planner.restart_agents(&stale_agents);
    }
    planner.restart_servers(&stale_servers);
    planner.join_servers();
    planner.join_agents();
    if !is_downgrade {
        planner.restart_agents(&stale_agents);
    }
    planner.configure_the_rest();

    let is_founder = |node: &Node| founder.is_some_and(|founder| founder.name == node.name);
    let join_url = |node: &Node| (node.name.to_owned(), planner.server_url(node).filter(|_| !is_founder(node)));
    let join_urls = fleet.nodes.iter().filter(|node| node.managed).map(join_url).collect();

    let steps = planner.steps;
    let first_starts = steps.iter().filter(|step| matches!(step.action, Action::Found | Action::Join));
    let newcomers: Vec<_> = first_starts.flat_map(|step| step.nodes.clone()).collect();
    let installs = steps.iter().flat_map(|step| &step.work).filter(|(_, work)| work.install);
    let needs_token = founder.is_none() && !newcomers.is_empty();
    Results {
        founder: founder.map(|node| node.name.to_owned()),
        summary: steps.iter().map(|step| step.summary.clone()).collect(),
        anchor: anchor.map(|node| node.name.to_owned()),
        token_files: anchor.filter(|_| needs_token).and_then(|node| node.state.token_files.clone()),
        installs: installs.map(|(name, _)| name.clone()).collect::<BTreeSet<_>>().into_iter().collect(),
        join_urls,
        has_cni: fleet.has_cni(),
        newcomers,
        steps,
        findings: Vec::new(),
    }
}

struct Planner<'a> {
    fleet: &'a Fleet<'a>,
    anchor: Option<&'a Node<'a>>,
    steps: Vec<Step>,
}

impl<'a> Planner<'a> {
    /// The founder gets no `server`: it would wait for a peer that is waiting for it.
    fn found(&mut self, founder: &Node) {
        let work = Work { server: None, ..self.first_start(founder) };
        self.push(Action::Found, [(founder, work)]);
    }

    /// Starts the members that are down, with the release they have. Returns the members that must restart after that.
    fn recover_servers(&mut self) -> Vec<&'a Node<'a>> {
        let fleet = self.fleet;
        let up = fleet.members().filter(|node| node.is_up()).count();
        let has_majority = up * 2 > fleet.members().count() + fleet.unknown_servers().len();
        // Servers that start together keep their files for now, so that a bad change cannot reach all of them at
        // once. One that is stuck gets the new ones, which may be its cure, and so does one that needs them to find
        // its data.
        let is_stuck = |node: &&Node| node.managed && !node.is_up() && node.is_running();
        let to_cure = fleet.members().filter(is_stuck).find(|node| !node.stale_inputs().is_empty()).map(|it| it.name);
        let takes_files =
            |node: &Node| has_majority || to_cure == Some(node.name) || node.state.has_datastore == Some(false);

        let start = |node: &'a Node<'a>| {
            let is_stuck_on_old_files = takes_files(node) && node.is_running() && !node.stale_inputs().is_empty();
            let work = Work {
                install: !node.can_start(),
                configure: takes_files(node) && self.needs_files(node),
                service: if is_stuck_on_old_files { ServiceState::Restarted } else { ServiceState::Started },
                version: None,
                reasons: vec![if node.is_running() { "not up yet" } else { "stopped" }.into()],
                ..self.work(node)
            };
            (node, work)
        };
        let down: Vec<_> = fleet.members().filter(|node| node.managed && !node.is_up()).map(start).collect();
        if has_majority {
            down.into_iter().for_each(|server| self.push(Action::Start, [server]));
        } else {
            // No server comes up without a quorum, so one by one would deadlock.
            self.push(Action::Start, down);
        }

        let is_stale = |node: &&Node| match node.is_up() {
            true => !node.restart_reasons().is_empty(),
            false => node.can_start() && node.needs_install() || !takes_files(node) && !node.stale_inputs().is_empty(),
        };
        fleet.members().filter(|node| node.managed).filter(is_stale).collect()
    }

    /// An earlier run may have stopped at a node that is up but not Ready. Its change must go no further.
    fn see_ready(&mut self, role: Role) {
        let is_done = |node: &&Node| node.is_up() && node.has_joined() && !self.must_restart(node);
        let idle = |node| (node, Work { install: false, configure: false, ..self.work(node) });
        self.push(Action::Wait, self.fleet.managed(role).filter(is_done).map(idle).collect::<Vec<_>>());
    }

    fn must_restart(&self, node: &Node) -> bool {
        node.is_up() && !self.restart(node).reasons.is_empty()
    }

    fn restart_servers(&mut self, stale: &[&Node]) {
        let snapshot_on = stale.iter().position(|node| node.changes_version());
        for (index, node) in stale.iter().enumerate() {
            let work = Work { snapshot: snapshot_on == Some(index), ..self.restart(node) };
            self.push(Action::Restart, [(*node, work)]);
        }
    }

    fn restart_agents(&mut self, stale: &[&Node]) {
        if !stale.is_empty() {
            self.see_ready(Role::Agent);
        }
        for batch in stale.chunks(self.fleet.options.agent_batch_size.get()) {
            self.push(Action::Restart, batch.iter().map(|node| (*node, self.restart(node))).collect::<Vec<_>>());
        }
    }

    /// One at a time, as etcd takes one learner at a time.
    fn join_servers(&mut self) {
        let founder = self.fleet.founder().map(|node| node.name);
        for node in self.joiners(Role::Server).into_iter().filter(|node| Some(node.name) != founder) {
            self.push(Action::Join, [(node, self.first_start(node))]);
        }
    }

    fn join_agents(&mut self) {
        let agents: Vec<_> = self.joiners(Role::Agent).into_iter().map(|node| (node, self.first_start(node))).collect();
        self.push(Action::Join, agents);
    }

    fn joiners(&self, role: Role) -> Vec<&'a Node<'a>> {
        let has_target = |node: &Node| self.anchor.is_some() || role == Role::Agent && node.join_url.is_some();
        self.fleet.managed(role).filter(|node| has_target(node) && !node.has_joined()).collect()
    }

    /// Whatever needs no restart. That includes the founder's `server`, which keeps it from founding a second
    /// cluster if it ever loses its data.
    fn configure_the_rest(&mut self) {
        let fleet = self.fleet;
        let founder = fleet.founder().map(|node| node.name);
        let is_served = |step: &&Step| step.action != Action::Wait && step.action != Action::Found;
        let served = self.steps.iter().filter(is_served).flat_map(|step| {
            step.work.iter().filter(|(_, work)| work.configure || step.action != Action::Start).map(|(name, _)| name)
        });
        let served: BTreeSet<_> = served.cloned().collect();
        for role in Role::ALL {
            let mut pending = Vec::new();
            for node in fleet.managed(role).filter(|node| !served.contains(node.name)) {
                let mut work = self.work(node);
                let is_founder = Some(node.name) == founder;
                work.install &= node.is_up() && !is_founder;
                let chores = [
                    (work.install, "install incomplete"),
                    (node.has_pending_files() && !is_founder, "files changed"),
                    (
                        work.server != node.state.server || is_founder && work.server.is_some(),
                        "record the join address",
                    ),
                    (node.needs_enabling() && node.is_up(), "not enabled at boot"),
                ];
                work.reasons = chores.iter().filter(|(is_due, _)| *is_due).map(|(_, why)| (*why).into()).collect();
                work.configure |= is_founder;
                if (node.has_joined() || is_founder) && !work.reasons.is_empty() {
                    pending.push((node, work));
                }
            }
            self.push(Action::Configure, pending);
        }
    }

    /// A node that has joined keeps the address it has, unless one is given: nothing moves when a server is away.
    fn server_url(&self, node: &Node) -> Option<String> {
        let peer = self.anchor.into_iter().chain(self.fleet.of(Role::Server)).find(|peer| peer.name != node.name);
        let present = node.state.server.clone().filter(|_| node.has_joined());
        match (node.role, peer) {
            _ if node.state.server_pinned => node.state.server.clone(),
            (Role::Server, None) => present,
            _ => node.join_url.clone().or(present).or(peer.map(Node::supervisor_url)),
        }
    }

    fn needs_files(&self, node: &Node) -> bool {
        node.has_pending_files() || self.server_url(node) != node.state.server
    }

    fn work(&self, node: &Node) -> Work {
        Work {
            snapshot: false,
            install: node.needs_install(),
            configure: self.needs_files(node),
            server: self.server_url(node),
            service: ServiceState::Started,
            version: node.final_version().cloned(),
            reasons: Vec::new(),
        }
    }

    /// A node that is stuck in an earlier attempt is restarted, to read the files that it gets now.
    fn first_start(&self, node: &Node) -> Work {
        let work = self.work(node);
        let service = if node.is_running() { ServiceState::Restarted } else { ServiceState::Started };
        let release = work.version.as_ref().map_or("RKE2".into(), ToString::to_string);
        let reasons = Vec::from_iter(work.install.then(|| format!("install {release}")));
        Work { configure: true, service, reasons, ..work }
    }

    fn restart(&self, node: &Node) -> Work {
        let mut work = Work { service: ServiceState::Restarted, reasons: node.restart_reasons(), ..self.work(node) };
        // A server reads `server` only until it has a datastore; an agent, at every start.
        if node.role == Role::Agent && node.state.server.is_some() && work.server != node.state.server {
            work.reasons.push("join address changed".into());
        }
        work
    }

    fn push<'n>(&mut self, action: Action, nodes: impl IntoIterator<Item = (&'n Node<'n>, Work)>) {
        let nodes: Vec<_> = nodes.into_iter().collect();
        let Some(role) = nodes.first().map(|(node, _)| node.role) else { return };
        self.steps.push(Step {
            action,
            role,
            summary: summarise(action, role, &nodes),
            nodes: nodes.iter().map(|(node, _)| node.name.to_owned()).collect(),
            work: nodes.into_iter().map(|(node, work)| (node.name.to_owned(), work)).collect(),
        });
    }
}

fn summarise(action: Action, role: Role, nodes: &[(&Node, Work)]) -> String {
    let names: Vec<_> = nodes.iter().map(|(node, _)| node.name).collect();
    let several = names.len() > 1;
    let who = format!("{role}{} {}", if several { "s" } else { "" }, some_of(&names));
    let first = nodes.first().map(|(_, work)| work);
    let what = match action {
        Action::Found => format!("found the cluster on {who}"),
        Action::Join => format!("join {who} at {}", first.and_then(|work| work.server.as_deref()).unwrap_or_default()),
        Action::Start if several => format!("start {who} together"),
        Action::Start => format!("start {who}"),
        Action::Restart if first.is_some_and(|work| work.snapshot) => format!("take a snapshot, then restart {who}"),
        Action::Restart => format!("restart {who}"),
        Action::Wait => format!("see {who} Ready before any restart"),
        Action::Configure => format!("configure {who}, with no restart"),
    };
    let reasons: BTreeSet<_> = nodes.iter().flat_map(|(_, work)| &work.reasons).map(String::as_str).collect();
    if reasons.is_empty() { what } else { format!("{what} ({})", Vec::from_iter(reasons).join(", ")) }
}

/// A list that stays readable for a large fleet.
pub fn some_of(names: &[&str]) -> String {
    const SHOWN: usize = 8;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
