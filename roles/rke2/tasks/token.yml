---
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
         | map('trim') | list or [lookup('ansible.builtin.password', '/dev/null', length=64, chars=['hexdigits'])] }}
  run_once: true
  no_log: true
