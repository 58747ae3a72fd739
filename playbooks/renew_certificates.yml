---
- name: Renew certificates by a rolling restart
  hosts: "{{ rke2_hosts | default(['masters', 'workers']) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Renew certificates by a rolling restart
      ansible.builtin.import_role:
        name: rke2
      vars:
        rke2_restart: true
