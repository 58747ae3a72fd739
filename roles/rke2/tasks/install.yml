---
- name: Install the release
  rke2_install:
    src: "{{ rke2_artifact_path }}"
    version: "{{ rke2_version }}"
    prefix: "{{ rke2_prefix or omit }}"
    data_dir: "{{ __rke2_pending.data_dir }}"
    allow_downgrade: "{{ rke2_allow_downgrade }}"
    ignore: "{{ rke2_ignore }}"
  # A dry run has fetched nothing that could be verified.
  when: not (ansible_check_mode and __rke2_fetched is changed)
