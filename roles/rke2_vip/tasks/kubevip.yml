---
- name: Check the address
  ansible.builtin.assert:
    that: __rke2_vip_address | length > 0
    fail_msg: Set rke2_api_ip to the address that kube-vip is to hold.
    quiet: true

- name: Render the manifests
  ansible.builtin.set_fact:
    rke2_vip_manifests: "{{ dict(__rke2_vip_names | zip(query('ansible.builtin.template', *__rke2_vip_templates))) }}"
  vars:
    __rke2_vip_names: >-
      {{ ['kube-vip.yml', 'kube-vip-rbac.yml']
         + (['kube-vip-cloud-controller.yml', 'kube-vip-cloud-provider-configmap.yml']
            if rke2_kubevip_cloud_provider_enable | bool else []) }}
    __rke2_vip_templates: "{{ __rke2_vip_names | map('regex_replace', '$', '.j2') | list }}"

- name: Write the manifests
  when: rke2_vip_write_manifests | bool
  block:
    - name: Make the manifests folder
      ansible.builtin.file:
        path: "{{ rke2_vip_data_dir }}/server/manifests"
        state: directory
        mode: "0700"

    - name: Write the manifests
      ansible.builtin.copy:
        content: "{{ rke2_vip_manifests[item] }}"
        dest: "{{ rke2_vip_data_dir }}/server/manifests/{{ item }}"
        mode: "0600"
      loop: "{{ rke2_vip_manifests | list }}"

- name: Load IPVS
  when: rke2_kubevip_ipvs_lb_enable | bool
  block:
    - name: Load IPVS at every boot
      ansible.builtin.copy:
        content: "ip_vs\n"
        dest: /etc/modules-load.d/ip_vs.conf
        mode: "0644"
      register: __rke2_vip_ipvs

    - name: Load IPVS now  # noqa: no-handler
      ansible.builtin.systemd:
        name: systemd-modules-load
        state: restarted
      when: __rke2_vip_ipvs is changed
