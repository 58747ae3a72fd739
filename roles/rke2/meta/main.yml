---
galaxy_info:
  namespace: drover
  role_name: rke2
  author: The Drover maintainers
  description: Install and operate RKE2 clusters, above all air-gapped and HA ones
  license: Apache-2.0
  min_ansible_version: "2.14"
  galaxy_tags: [kubernetes, rke2, airgap]
dependencies: []
