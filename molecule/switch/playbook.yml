---
- name: Deploy RKE2
  hosts: k8s_cluster
  become: true
  vars:
    rke2_version: v1.33.4+rke2r1
    rke2_api_ip: "{{ lab_balancer }}"
    rke2_download_kubeconf: true
    rke2_server_node_taints: [CriticalAddonsOnly=true:NoExecute]
    rke2_cni: [cilium]
  roles:
    - role: rke2
