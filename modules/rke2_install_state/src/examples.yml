- name: Read the node
  rke2_install_state:
    version: v1.33.4+rke2r1
    role: agent
  register: node

- name: Install only if that is needed
  ansible.builtin.include_tasks: install.yml
  when: node.action in ['install', 'upgrade']
