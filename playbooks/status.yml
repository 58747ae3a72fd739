---
- name: Show the cluster
  hosts: "{{ rke2_hosts | default(['masters', 'workers']) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Show the cluster
      ansible.builtin.import_role:
        name: rke2
        tasks_from: status
