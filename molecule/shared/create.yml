---
- name: Start the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Make empty nodes
      ansible.builtin.command:
        argv: "{{ [playbook_dir ~ '/../lab/lab', 'up', lookup('env', 'MOLECULE_SCENARIO_NAME')] + lab_options.split() }}"
      changed_when: true
