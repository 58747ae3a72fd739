---
all:
  vars:
    lab_options: --servers 2 --agents 1
    rke2_version: v1.33.4+rke2r1
    rke2_token: planted-lab-secret
    rke2_airgap_implementation: exists
    rke2_artifact_path: /srv/releases/{{ rke2_version }}
    rke2_timeout: 120
    # The balancer's other name, balancer.lab, is left out on purpose.
    rke2_api_ip: balancer
