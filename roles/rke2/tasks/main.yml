---
- name: Read the node
  ansible.builtin.import_tasks: read.yml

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

    - name: Carry out the plan
      ansible.builtin.include_tasks: converge.yml
      when: __rke2_plan.steps | length > 0

    - name: Finish a drain that an interrupted run left behind
      ansible.builtin.import_tasks: uncordon.yml
