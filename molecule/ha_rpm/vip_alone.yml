---
- name: Use the address role by itself
  hosts: k8s_cluster
  gather_facts: false
  roles: [rke2_vip]
