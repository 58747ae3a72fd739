---
- name: Remove the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the nodes and their network
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/../lab/lab", down, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
      changed_when: true
