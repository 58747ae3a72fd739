---
__rke2_vip_address: "{{ rke2_api_ip | string | trim | regex_replace('^\\[(.*)\\]$', '\\1') }}"
__rke2_vip_family: "{{ 'ipv6' if ':' in __rke2_vip_address else 'ipv4' }}"
__rke2_vip_address_pattern: '((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)|[0-9a-fA-F]*(:[0-9a-fA-F]*){2,7}'

__rke2_vip_config: /etc/keepalived/keepalived.conf
# SELinux lets keepalived run scripts only from Red Hat's folder.
__rke2_vip_check: >-
  {{ '/usr/libexec' if ansible_facts.os_family == 'RedHat' else '/etc' }}/keepalived/check_rke2.py

# The first server of the batch asks those outside it, unless the play has already lost them.
__rke2_vip_batch: "{{ ansible_play_batch | select('in', rke2_vip_servers) | list }}"
__rke2_vip_outside: >-
  {{ rke2_vip_servers | reject('in', ansible_play_batch)
     | reject('in', ansible_play_hosts_all | difference(ansible_play_hosts)) | list }}
__rke2_vip_to_ask: "{{ __rke2_vip_outside if inventory_hostname == __rke2_vip_batch[0] else [] }}"

# The interface and address by which each server speaks VRRP. One that could not be asked is left out.
__rke2_vip_links_from_facts: >-
  {%- set links = {} -%}
  {%- for name in rke2_vip_servers -%}
  {%-   set facts = hostvars[name].ansible_facts | default({}) -%}
  {%-   set link = facts['default_' ~ __rke2_vip_family] | default({}) -%}
  {%-   set interface = hostvars[name].rke2_keepalived_interface | default(rke2_keepalived_interface) | trim -%}
  {%-   if interface -%}
  {%-     set own = [facts[interface | replace('-', '_')][__rke2_vip_family] | default([])] | flatten -%}
  {%-     set link = own | rejectattr('address', 'eq', __rke2_vip_address) | rejectattr('address', 'match', 'fe80')
                     | first | default({}) | combine({'interface': interface}) -%}
  {%-   endif -%}
  {%-   set _ = links.update({name: link} if 'address' in link else {}) -%}
  {%- endfor -%}
  {{ links }}
__rke2_vip_link: "{{ __rke2_vip_links[inventory_hostname] }}"

# A peer that gets no adverts takes the address too. So while a server is unknown, no peer that any config lists is dropped.
__rke2_vip_peers: >-
  {{ (__rke2_vip_links.values() | map(attribute='address') | list
      + (__rke2_vip_listed if __rke2_vip_links | length < rke2_vip_servers | length else []))
     | reject('eq', __rke2_vip_link.address) | unique | sort }}
__rke2_vip_listed: >-
  {{ __rke2_vip_batch | map('extract', hostvars, ['__rke2_vip_configs', 'results']) | flatten
     | selectattr('content', 'defined') | map(attribute='content') | map('b64decode') | select('contains', __rke2_vip_address)
     | map('regex_findall', 'unicast_peer\s*\{([^}]*)\}') | flatten | map('split') | flatten
     | select('match', '(' ~ __rke2_vip_address_pattern ~ ')$') | list }}

# For the same reason a new server stands by while a server outside the run does not list it.
__rke2_vip_unaware: >-
  {%- set names = [] -%}
  {%- for answer in hostvars[__rke2_vip_batch[0]].__rke2_vip_configs.results[1:] -%}
  {%-   set words = (answer.content | default('') | b64decode).split() -%}
  {%-   set _ = names.extend([answer.item] if __rke2_vip_address in words and __rke2_vip_link.address not in words else []) -%}
  {%- endfor -%}
  {{ names }}
