---
- name: See what the config would change
  rke2_config:
    role: "{{ rke2_type }}"
    version: "{{ rke2_version }}"
    config: "{{ __rke2_config }}"
    registries: "{{ __rke2_registries or omit }}"
    env: "{{ __rke2_env or omit }}"
    manifests: "{{ __rke2_manifests }}"
    files: "{{ __rke2_lablabs_files }}"
    keep: "{{ __rke2_keep + ['server'] }}"
    # The plan may replace the server and token that are kept here; preflight checks what it decides.
    ignore: "{{ rke2_ignore + ['config.server_url', 'config.server_is_self', 'config.token'] }}"
  vars:
    # Only this task is a dry run, so its executable may be cached like the others.
    drover_cache_fill: "{{ not ansible_check_mode }}"
  check_mode: true
  changed_when: false
  diff: false
  register: __rke2_pending
