---
- name: Make the restart safe
  when: __rke2_action == 'restart' and not ansible_check_mode
  block:
    - name: Wait until the cluster can spare this server
      rke2_cluster_health: &spare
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

    - name: Look at the quorum again, as a drain can take minutes
      rke2_cluster_health: *spare
      when: __rke2_is_server and rke2_drain_node_during_upgrade | bool

- name: Remove what a reinstalled node left in the cluster
  rke2_node:
    name: "{{ __rke2_pending.node_name }}"
    state: absent
    only_if_down: true
  delegate_to: "{{ __rke2_plan.anchor }}"
  when:
    - __rke2_action == 'join' and __rke2_plan.founder is none and not ansible_check_mode
    - rke2_replace_stale_nodes | bool or __rke2_after_restore | default(false)
    # A stopped agent keeps its Node, and so does a server that only rejoins after a restore.
    - __rke2_state.registered is false or (__rke2_is_server and __rke2_after_restore is undefined)

- name: Install the release on a running node
  ansible.builtin.import_tasks: install.yml
  when: __rke2_work.install and inventory_hostname not in __rke2_plan.newcomers

- name: Write the config
  ansible.builtin.import_tasks: config.yml
  vars:
    __rke2_server: "{{ __rke2_work.server }}"
    __rke2_needs_token: "{{ __rke2_action in ['found', 'join'] and not __rke2_has_token and __rke2_tokens | length > 0 }}"
  when: __rke2_work.configure

- name: Check the way to the cluster
  rke2_preflight:
    role: "{{ rke2_type }}"
    checks: [join]
    ignore: "{{ rke2_ignore }}"
  when: __rke2_action == 'join' and not ansible_check_mode
  # A fixed address or a balancer can lag behind the first server.
  register: __rke2_way
  until: >-
    not rke2_api_ip or 'server' in __rke2_given_config or ['join.unreachable'] !=
    __rke2_way.findings | default([]) | selectattr('severity', 'eq', 'error') | map(attribute='id') | unique | list
  retries: "{{ rke2_join_retries }}"
  delay: 3

- name: Queue the start
  rke2_service:
    role: "{{ rke2_type }}"
    state: "{{ __rke2_work.service }}"
    enabled: true

- name: Wait until the node is Ready
  rke2_service_wait:
    role: "{{ rke2_type }}"
    wait_for: node_ready
    version: "{{ __rke2_work.version or omit }}"
    require_cni: "{{ __rke2_plan.has_cni }}"
    timeout: "{{ rke2_timeout }}"
  when: __rke2_action != 'configure'

- name: Uncordon the node, if a drain of ours cordoned it
  rke2_node:
    name: "{{ __rke2_pending.node_name }}"
    state: schedulable
  delegate_to: "{{ __rke2_plan.anchor }}"
  when: __rke2_action == 'restart' and rke2_drain_node_during_upgrade | bool and not ansible_check_mode
