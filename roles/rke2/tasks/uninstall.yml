---
- name: Uninstall RKE2
  rke2_install:
    state: absent
    delete_data: "{{ rke2_delete_data }}"
