---
- name: Hold the address with keepalived or kube-vip
  ansible.builtin.include_tasks: "{{ 'keepalived.yml' if rke2_ha_mode_keepalived | bool else 'kubevip.yml' }}"
  when:
    - inventory_hostname in rke2_vip_servers
    - rke2_ha_mode_keepalived | bool or rke2_ha_mode_kubevip | bool
