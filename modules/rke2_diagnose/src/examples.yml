- name: Explain this node, and write a support archive
  rke2_diagnose:
    bundle: /root/rke2-support.tar.gz
  register: diagnosis

- name: Explain logs that were carried out of an air gap
  rke2_diagnose:
    logs: [journal.txt, kubelet.log.gz]
  delegate_to: localhost
