---
- name: Read the node
  rke2_install_state:
    role: "{{ rke2_type }}"
    version: "{{ rke2_version }}"
  register: __rke2_state
