---
- name: Read the node
  rke2_install_state:
    role: "{{ rke2_type }}"
  register: __rke2_state

# Not run_once, under which an unreachable server would end the play even though it is ignored.
- name: Read the servers that are not in this play
  rke2_install_state:
    role: server
  loop: "{{ __rke2_servers_to_ask if inventory_hostname == ansible_play_batch[0] else [] }}"
  delegate_to: "{{ item }}"
  ignore_unreachable: true
  failed_when: false
  register: __rke2_outside

- name: Plan and act, stopping all hosts at the first failure
  any_errors_fatal: true
  block:
    - name: Refuse the variables that would have no effect, and a server that the others cannot see
      ansible.builtin.fail:
        msg: "{{ __rke2_translated.refusals | join(' ') or __rke2_unlisted }}"
      vars:
        __rke2_unlisted: >-
          Put {{ inventory_hostname }} and every other server into the group {{ rke2_servers_group_name }}. A run that
          leaves one out could not find it, and might found a second cluster.
      when: >-
        __rke2_translated.refusals | length > 0 or
        (__rke2_is_server and rke2_servers_group_name not in group_names and inventory_hostname not in __rke2_servers)

    - name: Set up the fixed address
      ansible.builtin.include_role:
        name: rke2_vip
      vars:
        rke2_vip_servers: "{{ __rke2_servers }}"
        rke2_vip_data_dir: "{{ __rke2_given_config['data-dir'] | default(__rke2_state.data_dir, true) }}"
        rke2_vip_write_manifests: false
      when: rke2_ha_mode | bool and __rke2_is_server

    - name: See what the config would change
      ansible.builtin.import_tasks: pending.yml

    - name: Describe the node to the planner
      ansible.builtin.set_fact:
        __rke2_node:
          name: "{{ inventory_hostname }}"
          role: "{{ rke2_type }}"
          state: "{{ __rke2_state }}"
          config: "{{ __rke2_pending }}"
          join_address: "{{ __rke2_join_address }}"
        __rke2_lacks_token: "{{ not __rke2_has_token }}"

    - name: Plan  # noqa: run-once[task]
      rke2_cluster_plan:
        nodes: "{{ __rke2_fleet }}"
        version: "{{ rke2_version }}"
        agent_batch_size: "{{ rke2_agent_batch_size }}"
        allow_downgrade: "{{ rke2_allow_downgrade }}"
        restart: "{{ rke2_restart }}"
        ignore: "{{ rke2_ignore }}"
      run_once: true
      register: __rke2_plan

    - name: Copy further image archives, and the snapshot that a new cluster starts from
      rke2_copy:
        src: "{{ item.src }}"
        names: "{{ item.names }}"
        dest: "{{ item.dest }}"
        mode: "0600"
      loop: >-
        {{ __rke2_lablabs_copies | selectattr('names') | list
           if rke2_airgap_copy_additional_tarballs or rke2_etcd_snapshot_file else [] }}
      register: __rke2_copied

    # A restore ends by running this file again.
    - name: Carry out the plan
      ansible.builtin.include_tasks: "{{ 'restore.yml' if __rke2_restores_first else 'converge.yml' }}"
      vars:
        rke2_restore_snapshot: "{{ __rke2_lablabs_snapshot }}"
        rke2_restore_server: "{{ __rke2_plan.founder }}"
        rke2_restore_confirm: true
      when: __rke2_plan.steps | length > 0

    - name: Finish a drain that an interrupted run left behind
      rke2_node:
        name: "{{ __rke2_pending.node_name }}"
        state: schedulable
      delegate_to: "{{ __rke2_plan.anchor }}"
      when: rke2_drain_node_during_upgrade | bool and not ansible_check_mode

    - name: Download the kubeconfig  # noqa: run-once[task]
      rke2_fetch:
        src: /etc/rancher/rke2/rke2.yaml
        dest: "{{ rke2_download_kubeconf_path }}/{{ rke2_download_kubeconf_file_name }}"
        server: https://{{ '[%s]' % __rke2_api_host if ':' in __rke2_api_host else __rke2_api_host }}:6443
      delegate_to: "{{ __rke2_plan.anchor }}"
      run_once: true
      no_log: true
      when: rke2_download_kubeconf | bool and not (ansible_check_mode and __rke2_plan.founder)
