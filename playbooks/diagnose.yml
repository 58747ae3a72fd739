---
- name: Explain what is wrong
  hosts: "{{ rke2_hosts | default(['masters', 'workers']) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Explain what is wrong
      ansible.builtin.import_role:
        name: rke2
        tasks_from: diagnose
