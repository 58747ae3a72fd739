---
all:
  vars:
    lab_options: --servers 1 --agents 1
    rke2_version: v1.33.4+rke2r1
    rke2_airgap_implementation: copy
    rke2_airgap_copy_sourcepath: "{{ lab_releases }}/{{ rke2_version }}"
    rke2_timeout: 120
