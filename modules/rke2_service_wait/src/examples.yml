- name: Wait until this node is Ready at the new version
  rke2_service_wait:
    role: server
    wait_for: node_ready
    version: v1.33.5+rke2r1
    timeout: 900
