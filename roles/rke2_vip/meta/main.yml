---
galaxy_info:
  namespace: drover
  role_name: rke2_vip
  author: The Drover maintainers
  description: Keep a fixed address in front of RKE2's servers, with keepalived or kube-vip
  license: Apache-2.0
  min_ansible_version: "2.14"
  galaxy_tags: [kubernetes, rke2, keepalived]
dependencies: []
