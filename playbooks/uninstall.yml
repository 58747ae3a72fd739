---
- name: Uninstall RKE2
  hosts: "{{ rke2_hosts | default(['masters', 'workers']) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Uninstall RKE2
      ansible.builtin.import_role:
        name: rke2
        tasks_from: uninstall
