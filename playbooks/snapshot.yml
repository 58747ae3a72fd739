---
- name: Save a snapshot
  hosts: "{{ rke2_hosts | default(['masters', 'workers']) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Save a snapshot
      ansible.builtin.import_role:
        name: rke2
        tasks_from: snapshot
