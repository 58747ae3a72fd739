---
- name: Read the node
  rke2_install_state:
    role: "{{ rke2_type }}"
  register: __rke2_state

- name: Ask about the cluster and the certificates
  rke2_cluster_health:
    timeout: 5
  when: __rke2_state.installed
  register: __rke2_health

- name: Show the cluster  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ lookup('ansible.builtin.template', 'status.j2').splitlines() }}"
  run_once: true
