---
- name: Remove a node
  hosts: "{{ rke2_hosts | default(['masters', 'workers']) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Remove a node
      ansible.builtin.import_role:
        name: rke2
        tasks_from: remove
