//! The lab's stand-in for `rke2`. It runs the real etcd and kube-apiserver, and plays the rest. See docs/lab.md.

mod access;
mod agent;
mod apiserver;
mod balancer;
mod bootstrap;
mod certificates;
mod config;
mod controllers;
mod critical;
mod etcd;
mod files;
mod http;
mod images;
mod join;
mod kube;
mod kubelet;
mod log;
mod node;
mod pki;
mod pods;
mod reset;
mod server;
mod shim;
mod snapshot;
mod supervisor;
mod system;
mod tls;
mod version;
mod workloads;
mod yaml;

use anyhow::{Result, bail};
use config::{Config, Role};
use node::Node;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if let Err(error) = run(&words) {
        log::fatal(&error);
    }
}

fn run(words: &[&str]) -> Result<()> {
    let program = words.first().and_then(|path| path.rsplit('/').next()).unwrap_or("rke2");
    match words.get(1..).unwrap_or_default() {
        [log, command @ ..] if program == shim::NAME => shim::run(log, command),
        ["--version" | "-v"] => {
            println!("{program} version {} ({})", version::release(), version::commit());
            println!("go version {}", version::go());
            Ok(())
        }
        ["server", flags @ ..] => server::run(Node::new(Config::load(Role::Server, flags)?)?),
        ["agent", flags @ ..] => agent::run(Node::new(Config::load(Role::Agent, flags)?)?),
        ["etcd-snapshot", action, flags @ ..] => snapshot::command(action, &Config::load(Role::Tool, flags)?),
        ["certificate", "rotate", flags @ ..] => certificates::rotate(&Config::load(Role::Tool, flags)?),
        other => bail!("the stand-in has no command {other:?}"),
    }
}
