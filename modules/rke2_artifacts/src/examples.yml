- name: Prepare a folder to carry into an air gap
  rke2_artifacts:
    version: v1.33.4+rke2r1
    dest: local_artifacts
    cni: [multus, cilium]
  delegate_to: localhost

- name: Download what an online install needs
  rke2_artifacts:
    channel: stable
    dest: /rke2/artifact
    bundles: []
  register: release
