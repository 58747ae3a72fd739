//! `rke2_service`: queues a start, restart or stop, and returns.

mod apply;
mod options;
mod plan;

use std::process::ExitCode;

use host::Root;
use host::node::Node;
use host::systemd::Systemd;
use protocol::{About, Failure, Module, Plan, Run};
use rke2::service;

use crate::options::{Options, Results};

struct Service;

impl Module for Service {
    const ABOUT: About = About {
        name: "rke2_service",
        summary: "Queue a start, restart or stop of RKE2",
        description: &[
            "Hands the job to systemd and returns at once, as RKE2's units have no start timeout. Follow it with \
             C(rke2_service_wait).",
            "Starting or enabling one role also keeps the other role's unit from starting, through a drop-in.",
            "A stop leaves the node's pods running, etcd and the API server included.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        let node = Node::read(Root::live(), options.role);
        host::distribution::refuse_k3s(&node.root)?;
        let systemd = Systemd::connect()?;
        let observed = apply::observe(&node, &systemd)?;
        let results = Results { service: observed.own.clone() };

        // In a dry run on an empty host, the task that installs the unit has only pretended to.
        let is_pretended = run.check_mode && observed.own.load_state == "not-found";
        if options.claims_role() && !observed.own.is_loaded() && !observed.is_unread && !is_pretended {
            return Err(Failure::from(service::not_installed(&observed.own)).with_results(&results));
        }
        let changes = plan::changes(&options, &observed).map_err(|why| Failure::from(*why).with_results(&results))?;
        if changes.is_empty() {
            return Ok(Plan::unchanged(results));
        }
        Ok(Plan::change(results, vec![plan::diff(&observed, &changes)], move |results| {
            results.service = apply::apply(&node, &systemd, &changes)?;
            Ok(())
        }))
    }
}

fn main() -> ExitCode {
    protocol::main::<Service>()
}
