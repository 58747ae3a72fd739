---
all:
  vars:
    lab_options: --servers 3 --agents 2
    rke2_version: v1.33.4+rke2r1
    rke2_token: planted-lab-secret
    rke2_api_ip: balancer.lab
    rke2_airgap_implementation: exists
    rke2_artifact_path: /srv/releases/{{ rke2_version }}
    rke2_timeout: 180
    rke2_agent_batch_size: 2
    ansible_ssh_timeout: 3
