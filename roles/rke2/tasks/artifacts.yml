---
- name: Ask the channel for the release, once for all nodes  # noqa: run-once[task]
  rke2_artifacts:
    channel: "{{ rke2_channel }}"
    channel_url: "{{ rke2_channel_url }}"
    url: "{{ rke2_artifact_url }}"
    dest: "{{ rke2_artifact_path }}"
    bundles: []
    ca_file: "{{ rke2_artifact_ca_file | default(omit, true) }}"
    proxy: "{{ rke2_artifact_proxy | default(omit, true) }}"
    timeout: "{{ rke2_artifact_fetch_timeout }}"
  check_mode: true
  changed_when: false
  diff: false
  run_once: true
  when: rke2_airgap_implementation == 'download' and not __rke2_known_version
  register: __rke2_channel

- name: Download the release
  rke2_artifacts:
    version: "{{ __rke2_release or undef(hint='Set rke2_version, as the nodes get their files in different ways.') }}"
    url: "{{ rke2_artifact_url }}"
    dest: "{{ rke2_artifact_path }}"
    arch: "{{ rke2_architecture }}"
    bundles: "{{ __rke2_bundles }}"
    cni: "{{ __rke2_anchor.settings.cni | default(omit) }}"
    ingress_controller: "{{ __rke2_anchor.settings['ingress-controller'] | default(omit) }}"
    ca_file: "{{ rke2_artifact_ca_file | default(omit, true) }}"
    proxy: "{{ rke2_artifact_proxy | default(omit, true) }}"
    timeout: "{{ rke2_artifact_fetch_timeout }}"
  when: rke2_airgap_implementation == 'download' and (__rke2_method == 'tar' or rke2_airgap_mode | bool)
  register: __rke2_downloaded

- name: Copy the release from the controller
  rke2_copy:
    src: "{{ rke2_airgap_copy_sourcepath }}"
    names: "{{ __rke2_lablabs_artifacts }}"
    dest: "{{ rke2_artifact_path }}"
  when: rke2_airgap_implementation == 'copy'
  register: __rke2_fetched

# A running node only verifies it now. It gets the files just before its restart, so a reboot cannot upgrade it early.
- name: Install the release on new nodes, and verify it on the others
  ansible.builtin.import_tasks: install.yml
  check_mode: "{{ ansible_check_mode or inventory_hostname not in __rke2_plan.newcomers | default([inventory_hostname]) }}"
