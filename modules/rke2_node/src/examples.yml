- name: Drain an agent
  delegate_to: "{{ groups['masters'][0] }}"
  rke2_node:
    name: agent-1
    state: drained
    timeout: 600

- name: Lift the cordon that the drain set
  delegate_to: "{{ groups['masters'][0] }}"
  rke2_node:
    name: agent-1
    state: schedulable

- name: Clear what a reinstalled server left behind
  delegate_to: "{{ groups['masters'][0] }}"
  rke2_node:
    name: server-3
    state: absent
    only_if_down: true
