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
    registries: "{{ rke2_registries or omit }}"
    env: "{{ rke2_env or omit }}"
    keep: [token]
    ignore: "{{ rke2_ignore }}"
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
  ansible.builtin.include_tasks: token.yml
  when: inventory_hostname in __rke2_plan.newcomers and not __rke2_has_token

# Every host passes through every step, which is what keeps the steps in order.
- name: Take each step
  ansible.builtin.include_tasks: step.yml
  loop: "{{ range(__rke2_plan.steps | length) | list }}"
  loop_control:
    loop_var: __rke2_index
    label: "{{ __rke2_plan.summary[__rke2_index] }}"
