---
all:
  vars:
    lab_options: --servers 3 --agents 1
    rke2_version: v1.33.4+rke2r1
    rke2_ha_mode: true
    rke2_api_ip: "{{ lab_balancer | regex_replace('[0-9]+$', '100') }}"
    rke2_airgap_mode: true
    rke2_airgap_implementation: exists
    rke2_artifact_path: /srv/releases/{{ rke2_version }}
    rke2_timeout: 180
  hosts:
    server-3:
      rke2_rpm_url: http://balancer.lab:8080
    agent-1:
      rke2_rpm_dir: /opt/lab/config/rpm/files
      rke2_rpm_key: /opt/lab/config/rpm/public.key
