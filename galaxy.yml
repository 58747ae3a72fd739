---
namespace: drover
name: rke2
version: 0.1.0
readme: README.md
authors: [The Drover maintainers]
description: Install and operate RKE2 clusters, above all air-gapped and HA ones, with static modules and a thin role
license: [Apache-2.0]
tags: [infrastructure, linux, kubernetes, rke2, airgap]
dependencies: {}
# The Rust source stays in, so that a copy installed from git can build its executables.
build_ignore:
  - .*
  - ansible.cfg
  - bench
  - dist
  - molecule
  - roles/rke2/action_plugins
  - target
