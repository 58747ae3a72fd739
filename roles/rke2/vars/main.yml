---
__rke2_is_server: "{{ rke2_type == 'server' }}"

# Every server of the inventory, whatever --limit says: one that was overlooked could be holding the cluster.
__rke2_servers: >-
  {{ (groups[rke2_servers_group_name] | default([]) + __rke2_typed_servers) | unique }}
__rke2_typed_servers: >-
  {{ groups[rke2_cluster_group_name] | default([] if rke2_servers_group_name in groups else groups.all)
     | map('extract', hostvars) | selectattr('rke2_type', 'defined') | selectattr('rke2_type', 'eq', 'server')
     | map(attribute='inventory_hostname') | list }}

__rke2_given_config: >-
  {{ ({'token': rke2_token} if rke2_token else {})
     | combine(rke2_cluster_config, rke2_server_config if __rke2_is_server else rke2_agent_config, rke2_node_config) }}

# The plan decides who gets `server`, and a server's certificate must name the join address.
__rke2_config: >-
  {{ __rke2_given_config | dict2items | rejectattr('key', 'eq', 'server') | items2dict
     | combine(__rke2_tls_san if __rke2_is_server and rke2_api_ip else {}) }}
__rke2_tls_san:
  tls-san: "{{ [__rke2_given_config['tls-san'] | default([]), rke2_api_ip] | flatten | unique }}"
__rke2_join_address: "{{ __rke2_given_config.server | default(rke2_api_ip, true) }}"
__rke2_has_token: "{{ 'token' in __rke2_given_config or 'token-file' in __rke2_given_config }}"

__rke2_token:
  token: "{{ __rke2_tokens[0 if __rke2_is_server else -1] }}"
__rke2_manifests: "{{ rke2_manifests if __rke2_is_server else {} }}"

# Servers outside this batch are asked by delegation, unless the play has already lost them.
__rke2_absent_servers: "{{ __rke2_servers | reject('in', ansible_play_batch) | list }}"
__rke2_servers_to_ask: >-
  {{ __rke2_absent_servers | reject('in', ansible_play_hosts_all | difference(ansible_play_hosts)) | list }}
__rke2_fleet: >-
  {%- set answers = hostvars[ansible_play_batch[0]].__rke2_outside.results | default([]) -%}
  {%- set outside = [] -%}
  {%- for name in __rke2_absent_servers -%}
  {%-   set state = answers | selectattr('item', 'eq', name) | first | default(none) -%}
  {%-   set _ = outside.append({'name': name, 'role': 'server', 'state': state, 'managed': false}) -%}
  {%- endfor -%}
  {{ ansible_play_batch | map('extract', hostvars, '__rke2_node') | list + outside }}

# A server of this play that is up.
__rke2_live_server: >-
  {{ ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, '__rke2_state'))
     | selectattr('1.role', 'eq', 'server') | selectattr('1.running_version')
     | map('first') | reject('eq', rke2_remove_node | default('')) | first | default('') }}

__rke2_restorer: "{{ rke2_restore_server or __rke2_servers[0] }}"
__rke2_bundle: /var/log/drover-support.tar.gz
