---
- name: "Step: {{ __rke2_plan.summary[__rke2_index] }}"
  ansible.builtin.include_tasks: node.yml
  vars:
    __rke2_action: "{{ __rke2_plan.steps[__rke2_index].action }}"
    __rke2_work: "{{ __rke2_plan.steps[__rke2_index].work[inventory_hostname] }}"
  when: inventory_hostname in __rke2_plan.steps[__rke2_index].work
