---
- name: Read the node
  rke2_install_state:
    role: "{{ rke2_type }}"
  register: __rke2_state

- name: Restore, stopping all hosts at the first failure
  any_errors_fatal: true
  vars:
    __rke2_is_restorer: "{{ inventory_hostname == __rke2_restorer }}"
  block:
    # A server that was left out would come back with the old data, as a second cluster.
    - name: Make sure that the restore is meant, and reaches every server  # noqa: run-once[task]
      ansible.builtin.assert:
        that:
          - rke2_restore_confirm | bool
          - __rke2_absent_servers | length == 0
          - __rke2_restorer in __rke2_servers
        fail_msg: >-
          A restore discards all that happened since the snapshot. Set rke2_restore_confirm to true, and include every
          server in the run; take any that is gone for good out of the inventory.
        quiet: true
      run_once: true

    - name: See what the config would change
      ansible.builtin.import_tasks: pending.yml

    - name: Install the release on a fresh server
      ansible.builtin.include_tasks: artifacts.yml
      when: __rke2_is_restorer and not __rke2_state.installed

    - name: Write the config on a fresh server
      ansible.builtin.import_tasks: config.yml
      vars:
        __rke2_server: ""
        __rke2_needs_token: false
      when: __rke2_is_restorer and not __rke2_state.has_datastore

    - name: Check the snapshot, and see whether it is still to be restored
      rke2_snapshot: &restore
        state: restored
        name: "{{ rke2_restore_snapshot }}"
        again: "{{ rke2_restore_again }}"
        confirm: true
      check_mode: true
      when: __rke2_is_restorer
      register: __rke2_restore

    - name: Stop the other servers
      rke2_service:
        role: server
        state: stopped
        enabled: false
      when: __rke2_is_server and not __rke2_is_restorer and hostvars[__rke2_restorer].__rke2_restore is changed

    - name: Restore the snapshot
      rke2_snapshot: *restore
      when: __rke2_is_restorer
      register: __rke2_restore

    - name: Set aside the other servers' data
      rke2_snapshot:
        state: rejoining
        restore_id: "{{ hostvars[__rke2_restorer].__rke2_restore.restore_id }}"
        confirm: true
      when:
        - __rke2_is_server and not __rke2_is_restorer
        # Once the restored server has started, the others hold the restored cluster's data, and must keep it.
        - hostvars[__rke2_restorer].__rke2_restore is changed or hostvars[__rke2_restorer].__rke2_state.datastore_reset

- name: Start the restored server, and join the others to it
  ansible.builtin.include_tasks: main.yml
  vars:
    __rke2_after_restore: true
  when: not ansible_check_mode
