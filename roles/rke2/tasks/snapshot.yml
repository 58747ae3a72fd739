---
- name: Read the node
  rke2_install_state:
    role: "{{ rke2_type }}"
  register: __rke2_state

- name: Save a snapshot on one server  # noqa: run-once[task]
  rke2_snapshot:
    state: saved
    name: "{{ rke2_snapshot_name }}"
  delegate_to: "{{ __rke2_live_server or ansible_play_batch[0] }}"
  run_once: true
  register: __rke2_saved

- name: Say where it is  # noqa: run-once[task]
  ansible.builtin.debug:
    msg:
      server: "{{ __rke2_live_server }}"
      snapshot: "{{ __rke2_saved.snapshot }}"
  run_once: true
