---
- name: Write the config
  rke2_config:
    role: "{{ rke2_type }}"
    version: "{{ rke2_version }}"
    config: "{{ __rke2_config | combine({'server': __rke2_server or none}, __rke2_token if __rke2_needs_token else {}) }}"
    registries: "{{ rke2_registries or omit }}"
    env: "{{ rke2_env or omit }}"
    manifests: "{{ __rke2_manifests }}"
    keep: [token]
    ignore: "{{ rke2_ignore }}"
