---
- name: Install the release
  rke2_install:
    src: "{{ rke2_artifact_path }}"
    version: "{{ __rke2_release }}"
    images: "{{ [__rke2_images_path] | product(__rke2_lablabs_tarballs | map('basename')) | map('path_join') | list }}"
    method: "{{ __rke2_method }}"
    prefix: "{{ rke2_prefix or omit }}"
    data_dir: "{{ __rke2_pending.data_dir }}"
    allow_downgrade: "{{ rke2_allow_downgrade }}"
    ignore: "{{ rke2_ignore }}"
  # A dry run has fetched nothing that could be verified.
  when: not (ansible_check_mode and [__rke2_fetched, __rke2_downloaded, __rke2_copied | default({})] | select('changed') | list)
  register: __rke2_installed

- name: Install the RPMs
  ansible.builtin.import_tasks: rpm.yml
  when: __rke2_method == 'rpm' and __rke2_installed is not skipped
