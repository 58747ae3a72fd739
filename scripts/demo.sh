#!/usr/bin/env bash
# Installs three servers and two agents on the lab, behind HAProxy and with no route out. Run it as `make demo`.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly INVENTORIES=(-i .lab/demo/inventory.yml -i molecule/default/inventory.yml)

molecule/lab/lab up demo --servers 3 --agents 2 --own-usr-local agent-2
ansible-playbook "${INVENTORIES[@]}" playbooks/site.yml </dev/null
molecule/lab/lab status demo

cat <<TEXT

The cluster is up: real etcd and kube-apiserver, started by a stand-in for RKE2 (docs/lab.md). To look around:

  export PATH=$DROVER_CACHE/venv/bin:\$PATH
  ansible-playbook ${INVENTORIES[*]} playbooks/status.yml
  molecule/lab/lab exec demo server-1 -- kubectl get nodes
  molecule/lab/lab exec demo agent-1 -- journalctl -u rke2-agent

To remove the lab:

  molecule/lab/lab down demo
TEXT
