---
- name: Show the plan  # noqa: run-once[task]
  ansible.builtin.debug:
    var: __rke2_plan.summary
  run_once: true

- name: Check config and host
  rke2_preflight:
    checks: [config, host]
    role: "{{ rke2_type }}"
    version: "{{ rke2_version }}"
    config: "{{ __rke2_config | combine({'server': __rke2_plan.join_urls[inventory_hostname]}) }}"
    registries: "{{ __rke2_registries or omit }}"
    env: "{{ __rke2_env or omit }}"
    keep: "{{ __rke2_keep }}"
    ignore: "{{ rke2_ignore + (['host.cis'] if rke2_cis_profile else []) }}"
  register: __rke2_preflight

- name: Show the warnings
  ansible.builtin.debug:
    msg: "{{ __rke2_warnings }}"
  vars:
    __rke2_warnings: "{{ __rke2_preflight.findings | selectattr('severity', 'eq', 'warning') | list }}"
  when: __rke2_warnings | length > 0

- name: Fetch the release
  ansible.builtin.include_tasks: artifacts.yml
  when: inventory_hostname in __rke2_plan.installs

- name: Find the token
  when: __rke2_plan.newcomers | map('extract', hostvars, '__rke2_lacks_token') | select | list | length > 0
  block:
    - name: Read the cluster's tokens  # noqa: run-once[task]
      rke2_fetch:
        src: "{{ __rke2_plan.token_files[item] }}"
      loop: [server, agent]
      delegate_to: "{{ __rke2_plan.anchor }}"
      run_once: true
      no_log: true
      when: __rke2_plan.token_files is mapping
      register: __rke2_read_tokens

    - name: Keep those tokens, or a new one for a new cluster  # noqa: run-once[task]
      ansible.builtin.set_fact:
        __rke2_tokens: >-
          {{ __rke2_read_tokens.results | selectattr('content', 'defined') | map(attribute='content') | map('b64decode')
             | map('trim') | list if __rke2_plan.founder is none
             else [lookup('ansible.builtin.password', '/dev/null', length=64, chars=['hexdigits'])] }}
      run_once: true
      no_log: true

# Every host passes through every step, which is what keeps the steps in order.
- name: Take each step
  ansible.builtin.include_tasks: step.yml
  loop: "{{ range(__rke2_plan.steps | length) | list }}"
  loop_control:
    loop_var: __rke2_index
    label: "{{ __rke2_plan.summary[__rke2_index] }}"
