---
- name: Read this server's network
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", network, pkg_mgr, python]

- name: Read the network of the servers that are not in this play
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", network]
  loop: "{{ __rke2_vip_to_ask }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  ignore_unreachable: true
  failed_when: false

- name: Read the peers that keepalived has now
  ansible.builtin.slurp:
    src: "{{ __rke2_vip_config }}"
  loop: "{{ [inventory_hostname] + __rke2_vip_to_ask }}"
  delegate_to: "{{ item }}"
  ignore_unreachable: true
  failed_when: false
  register: __rke2_vip_configs

- name: Note each server's interface and address
  ansible.builtin.set_fact:
    __rke2_vip_links: "{{ __rke2_vip_links_from_facts }}"

- name: Check the address and the interface
  ansible.builtin.assert:
    that:
      - __rke2_vip_address is match('(' ~ __rke2_vip_address_pattern ~ ')$')
      - __rke2_vip_address not in __rke2_vip_links.values() | map(attribute='address')
      - inventory_hostname in __rke2_vip_links
    fail_msg: >-
      For keepalived, rke2_api_ip ('{{ rke2_api_ip }}') must be a spare IP address, not a name or a server's own. Each
      server needs an address of that family on rke2_keepalived_interface, or on the interface of its default route.
      If a balancer has the address, set rke2_ha_mode_keepalived to false.
    quiet: true

- name: Install keepalived
  block:
    - name: Install keepalived
      ansible.builtin.package:
        name: keepalived
      register: __rke2_vip_package
  rescue:
    - name: Install keepalived from fresh package lists
      ansible.builtin.package:
        name: keepalived
        update_cache: true
      register: __rke2_vip_package

- name: Write the health check
  ansible.builtin.template:
    src: check_rke2.py.j2
    dest: "{{ __rke2_vip_check }}"
    mode: "0700"

- name: Configure keepalived
  ansible.builtin.template:
    src: keepalived.conf.j2
    dest: "{{ __rke2_vip_config }}"
    mode: "0644"
    backup: true
  register: __rke2_vip_written

- name: Say why this server stands by
  ansible.builtin.debug:
    msg: >-
      keepalived stays off here, as {{ __rke2_vip_unaware | join(', ') }} would not tell this server who holds the
      address. A run on all servers switches it on.
  when: __rke2_vip_unaware | length > 0

# Not a handler, which a later failure would lose. A reload leaves the address where it is; a restart would drop it.
- name: Run keepalived with that config
  ansible.builtin.systemd:
    name: keepalived
    state: "{{ 'stopped' if __rke2_vip_unaware else 'reloaded' if __rke2_vip_written is changed else 'started' }}"
    enabled: "{{ not __rke2_vip_unaware }}"
    masked: false
  when: not (ansible_check_mode and __rke2_vip_package is changed)
