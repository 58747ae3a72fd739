---
- name: Install, reconfigure or upgrade the cluster
  hosts: "{{ rke2_hosts | default(['masters', 'workers']) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Install, reconfigure or upgrade the cluster
      ansible.builtin.import_role:
        name: rke2
