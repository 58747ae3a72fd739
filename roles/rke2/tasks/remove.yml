---
- name: Read the node
  rke2_install_state:
    role: "{{ rke2_type }}"
  register: __rke2_state

- name: Remove one node, stopping at the first failure
  any_errors_fatal: true
  vars:
    # A node that is gone for good can be named too; then only the cluster's side is done.
    __rke2_is_leaving: "{{ inventory_hostname == rke2_remove_node }}"
    __rke2_is_remover: "{{ inventory_hostname == __rke2_live_server }}"
    __rke2_leaver: "{{ hostvars[rke2_remove_node].__rke2_state | default({}) }}"
    __rke2_leaver_name: "{{ __rke2_leaver.node_name | default(rke2_remove_node, true) }}"
  block:
    - name: Make sure that another server can do it  # noqa: run-once[task]
      ansible.builtin.assert:
        that: __rke2_live_server | length > 0
        fail_msg: No other server in this run is up. To remove the last one, use the uninstall playbook.
        quiet: true
      run_once: true

    - name: Check that the node may be uninstalled
      ansible.builtin.import_tasks: uninstall.yml
      check_mode: true
      when: __rke2_is_leaving

    - name: Check that the cluster can spare it
      rke2_node: &remove
        name: "{{ __rke2_leaver_name }}"
        state: absent
        only_if_down: "{{ 'installed' not in __rke2_leaver }}"
      check_mode: true
      when: __rke2_is_remover

    - name: Drain the node
      rke2_node:
        name: "{{ __rke2_leaver_name }}"
        state: drained
        timeout: "{{ rke2_drain_timeout }}"
        ignore: "{{ rke2_ignore }}"
      when: __rke2_is_remover and __rke2_leaver.running_version | default(none) is not none

    # Left running, RKE2 would join again by itself. Its etcd member stays up, so quorum is not touched yet.
    - name: Stop RKE2 on it
      rke2_service:
        role: "{{ rke2_type }}"
        state: stopped
        enabled: false
      when: __rke2_is_leaving

    - name: Remove its Node, etcd member and node password
      rke2_node: *remove
      when: __rke2_is_remover

    - name: Uninstall RKE2 from it
      ansible.builtin.import_tasks: uninstall.yml
      when: __rke2_is_leaving
