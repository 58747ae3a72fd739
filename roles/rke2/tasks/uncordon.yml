---
- name: Uncordon the node, if a drain of ours cordoned it
  rke2_node:
    name: "{{ __rke2_pending.node_name }}"
    state: schedulable
  delegate_to: "{{ __rke2_plan.anchor }}"
  when: rke2_drain_node_during_upgrade | bool and not ansible_check_mode
