---
- name: Prepare a folder to carry into an air gap
  hosts: localhost
  connection: local
  become: false
  gather_facts: false
  vars:
    rke2_folder: "{{ rke2_airgap_copy_sourcepath | expanduser }}"
  tasks:
    - name: Load the role's modules and defaults, and run none of its tasks
      ansible.builtin.import_role:
        name: rke2
        tasks_from: artifacts
        rolespec_validate: false
      when: false

    - name: Download and verify the release
      rke2_artifacts:
        version: "{{ rke2_version | default(omit, true) }}"
        channel: "{{ rke2_channel | default(omit, true) }}"
        # A relative path is meant from where the command was typed, not from this playbook.
        dest: "{{ [lookup('env', 'PWD'), rke2_folder] | path_join }}"
        url: "{{ rke2_artifact_url | default(omit, true) }}"
        channel_url: "{{ rke2_channel_url | default(omit, true) }}"
        arch: "{{ rke2_architecture | default(omit, true) }}"
        bundles: "{{ rke2_artifact_bundles | default(omit) }}"
        cni: "{{ rke2_cni | default(omit, true) }}"
        ingress_controller: "{{ rke2_ingress_controller | default(omit, true) }}"
        ca_file: "{{ rke2_artifact_ca_file | default(omit, true) }}"
        proxy: "{{ rke2_artifact_proxy | default(omit, true) }}"
      register: rke2_release

    - name: Show what the folder holds
      ansible.builtin.debug:
        msg:
          version: "{{ rke2_release.version }}"
          files: "{{ rke2_release.files }}"
          warnings: "{{ rke2_release.findings | map(attribute='summary') | list }}"
