---
# A running node passes through here twice: as a dry run with all others, and for real just before its restart.
# The repository and the key affect nothing that runs, and that dry run needs them.
- name: Describe the repositories, switched off
  ansible.builtin.template:
    src: rancher-rke2.repo.j2
    dest: "{{ '/etc/zypp/repos.d' if __rke2_rpm_by_zypper else '/etc/yum.repos.d' }}/rancher-rke2.repo"
    mode: "{{ '0600' if '@' in __rke2_rpm_url else '0644' }}"
    backup: true
  check_mode: "{{ ansible_check_mode }}"
  diff: false
  register: __rke2_rpm_repo

- name: Trust the key of the package files
  ansible.builtin.rpm_key:
    key: "{{ rke2_rpm_key | trim }}"
  check_mode: "{{ ansible_check_mode }}"
  when: rke2_rpm_dir | length > 0 and rke2_rpm_key | length > 0
  register: __rke2_rpm_trusted

- name: List the package files
  ansible.builtin.find:
    paths: ["{{ rke2_rpm_dir }}"]
    patterns: ["*.rpm"]
    file_type: any
  when: rke2_rpm_dir | length > 0
  register: __rke2_rpm_found

- name: Install the packages
  ansible.builtin.package:
    use: "{{ rke2_rpm_package_manager }}"
    name: "{{ __rke2_rpm_files if rke2_rpm_dir else __rke2_rpm_names }}"
    state: present
    disable_gpg_check: "{{ not rke2_rpm_gpgcheck | bool }}"
    enablerepo: "{{ omit if __rke2_rpm_by_zypper or rke2_rpm_dir else __rke2_rpm_repos | list }}"
    allow_downgrade: "{{ omit if __rke2_rpm_by_zypper else rke2_allow_downgrade }}"
    extra_args_precommand: >-
      {{ '--plus-content ' ~ __rke2_rpm_repos | join(' --plus-content ') if __rke2_rpm_by_zypper and not rke2_rpm_dir else omit }}
  # The package would restart the unit before its config is written, and wait for that start with no deadline.
  # This makes systemctl ignore the scriptlet.
  environment:
    SYSTEMD_OFFLINE: "1"
  timeout: "{{ rke2_timeout }}"
  when: not (ansible_check_mode and (__rke2_rpm_repo is changed or __rke2_rpm_trusted is changed))
