---
- name: Write the config
  rke2_config:
    role: "{{ rke2_type }}"
    version: "{{ rke2_version }}"
    config: "{{ __rke2_config | combine({'server': __rke2_server or none}, __rke2_token if __rke2_needs_token else {}) }}"
    registries: "{{ __rke2_registries or omit }}"
    env: "{{ __rke2_env or omit }}"
    manifests: "{{ __rke2_manifests }}"
    files: "{{ __rke2_lablabs_files }}"
    keep: "{{ __rke2_keep }}"
    ignore: "{{ rke2_ignore }}"
