---
all:
  vars:
    lab_options: --servers 3 --agents 2 --own-usr-local agent-2
    rke2_version: v1.33.4+rke2r1
    rke2_api_ip: balancer.lab
    rke2_airgap_implementation: exists
    rke2_artifact_path: /srv/releases/{{ rke2_version }}
    rke2_timeout: 180
  hosts:
    server-3:
      rke2_node_config:
        data-dir: /srv/rke2
    agent-1:
      rke2_airgap_implementation: copy
      rke2_airgap_copy_sourcepath: "{{ lab_releases }}/{{ rke2_version }}"
      rke2_artifact_path: /rke2/artifact
