---
- name: Copy the release from the controller
  rke2_copy:
    src: "{{ rke2_airgap_copy_sourcepath }}"
    dest: "{{ rke2_artifact_path }}"
  when: rke2_airgap_implementation == 'copy'
  register: __rke2_fetched

# A running node only verifies it now. It gets the files just before its restart, so a reboot cannot upgrade it early.
- name: Install the release on new nodes, and verify it on the others
  ansible.builtin.import_tasks: install.yml
  check_mode: "{{ ansible_check_mode or inventory_hostname not in __rke2_plan.newcomers | default([inventory_hostname]) }}"
