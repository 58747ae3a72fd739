---
- name: Diagnose the node
  rke2_diagnose:
    role: "{{ rke2_type }}"
    bundle: "{{ __rke2_bundle if rke2_diagnose_bundles else omit }}"
    ignore: "{{ rke2_ignore }}"
  register: __rke2_diagnosis

- name: Show the findings
  ansible.builtin.debug:
    var: __rke2_diagnosis.findings

- name: Bring the support bundle to the controller
  rke2_fetch:
    src: "{{ __rke2_bundle }}"
    dest: "{{ rke2_diagnose_bundles }}/{{ inventory_hostname }}.tar.gz"
  when: rke2_diagnose_bundles | length > 0 and not ansible_check_mode
