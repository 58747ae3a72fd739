- name: Queue the start
  rke2_service:
    role: agent
    state: started
    enabled: true

- name: Wait for it, or learn why it fails
  rke2_service_wait:
    role: agent
    wait_for: node_ready
