//! Installs RKE2 from a folder of release files, or removes it.

mod install;
mod memory_file;
mod node;
mod options;
mod remove;
mod security;

use std::process::ExitCode;

use host::Root;
use host::write::Lock;
use protocol::{About, Failure, Module, Plan, Run};
use rustix::fs::Mode;

use crate::node::Node;
use crate::options::{Options, Results, State};

struct Install;

impl Module for Install {
    const ABOUT: About = About {
        name: "rke2_install",
        summary: "Install RKE2 from a folder of release files, or remove it",
        description: &[
            "Installs the release tarball and stages the image bundles that lie in a folder on the node. Nothing is \
             replaced until every file was verified for digest, format, CPU and release. RKE2 is not started or \
             restarted.",
            "An interrupted run is finished by the next. A run with nothing to do reads no archive.",
            "With O(state=absent) it stops RKE2 and its pods, and removes its files, config and data. It does not \
             take the node out of its cluster.",
        ],
        examples: "\
- name: Install the release that was copied to the node
  rke2_install:
    src: /var/tmp/rke2-artifacts
    version: v1.33.4+rke2r1

- name: Also stage images of our own
  rke2_install:
    src: /var/tmp/rke2-artifacts
    images:
      - /var/tmp/shop.tar.zst

- name: Remove RKE2, with its datastore and snapshots
  rke2_install:
    state: absent
    delete_data: true
",
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        // A hardened umask would close the folders of the prefix to everyone but root.
        rustix::process::umask(Mode::WGRP | Mode::WOTH);
        let root = Root::new(&options.root)?;
        host::distribution::refuse_k3s(&root)?;
        // Taken before the node is read, so that the plan still holds when it is applied.
        let lock = if run.check_mode { None } else { Some(Lock::acquire(&root)?) };
        let node = Node::read(root, &options, run)?;
        match options.state {
            State::Present => install::plan(node, &options, lock),
            State::Absent => remove::plan(node, &options, lock),
        }
    }
}

fn main() -> ExitCode {
    protocol::main::<Install>()
}
