- name: Take a snapshot
  rke2_snapshot:
    state: saved
    name: before-upgrade
  register: saved

- name: Restore it on one server
  rke2_snapshot:
    state: restored
    name: "{{ saved.snapshot.location }}"
    confirm: true
  register: restored

- name: Have another server drop its data
  delegate_to: server-2
  rke2_snapshot:
    state: rejoining
    restore_id: "{{ restored.restore_id }}"
    confirm: true
