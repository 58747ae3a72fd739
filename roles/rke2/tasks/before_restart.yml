---
- name: Wait until the cluster can spare this server
  rke2_cluster_health:
    require: spare
    timeout: "{{ rke2_quorum_timeout }}"
    ignore: "{{ rke2_ignore }}"
  when: __rke2_is_server

- name: Take a snapshot
  rke2_snapshot:
    state: saved
    name: pre-upgrade
  when: __rke2_work.snapshot and rke2_snapshot_before_upgrade | bool

- name: Drain the node
  rke2_node:
    name: "{{ __rke2_state.node_name }}"
    state: drained
    timeout: "{{ rke2_drain_timeout }}"
    ignore: "{{ rke2_ignore }}"
  delegate_to: "{{ __rke2_plan.anchor }}"
  when: rke2_drain_node_during_upgrade | bool
