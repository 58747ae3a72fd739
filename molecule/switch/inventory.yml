---
all:
  vars:
    lab_options: --servers 1 --agents 1
    rke2_token: planted-lab-secret
    rke2_artifact_url: http://{{ lab_balancer }}:8080/releases/
    rke2_channel_url: http://{{ lab_balancer }}:8080/channels
    rke2_timeout: 60
  hosts:
    server-1:
      rke2_type: server
    agent-1:
      rke2_type: agent
