---
__rke2_is_server: "{{ rke2_type == 'server' }}"

# Every server of the inventory, whatever --limit says: one that was overlooked could be holding the cluster.
__rke2_servers: >-
  {{ (groups[rke2_servers_group_name] | default([]) + __rke2_typed_servers) | unique }}
__rke2_typed_servers: >-
  {{ groups[rke2_cluster_group_name] | default([] if rke2_servers_group_name in groups else groups.all)
     | map('extract', hostvars) | selectattr('rke2_type', 'defined') | selectattr('rke2_type', 'eq', 'server')
     | map(attribute='inventory_hostname') | list }}

__rke2_mappings: >-
  {{ rke2_cluster_config | combine(rke2_server_config if __rke2_is_server else rke2_agent_config, rke2_node_config) }}

# Only a node that was never told to join takes its name from the inventory.
__rke2_given_config: >-
  {%- set given = ({'token': rke2_token} if rke2_token else {}) | combine(__rke2_translated.config, __rke2_mappings) -%}
  {%- set is_named = __rke2_state.ca_sha256 or __rke2_state.has_datastore or __rke2_state.server
                     or given.get('node-name-from-cloud-provider-metadata') or 'RKE2_NODE_NAME' in __rke2_env -%}
  {{ given if is_named else {'node-name': inventory_hostname} | combine(given) }}

# The plan decides who gets `server`, and a server's certificate must name the join address.
__rke2_config: >-
  {%- set config = __rke2_given_config | dict2items | rejectattr('key', 'eq', 'server') | items2dict -%}
  {%- set names = [config.get('tls-san'), rke2_api_ip] | flatten | unique if rke2_api_ip and __rke2_is_server else [] -%}
  {{ config | combine({'tls-san': names} if names else {}) }}

# Left out of the variables, these keep what the node has: losing one would change the node or the cluster.
__rke2_keep: [token, node-name, data-dir, ingress-controller, tls-san+]

# The translation is slow, and only options and templates can bring `server` or a token into it.
__rke2_join_keys: >-
  {{ __rke2_given_config if rke2_server_options or rke2_agent_options or rke2_config != 'templates/config.yaml.j2'
     else __rke2_mappings }}
__rke2_join_address: >-
  {{ __rke2_join_keys.server | default(none)
     or (__rke2_lablabs_private_url if rke2_api_private_ip | default(none) else rke2_api_ip) }}
__rke2_has_token: "{{ true if rke2_token else __rke2_join_keys | select('in', ['token', 'token-file']) | list != [] }}"

__rke2_token:
  token: "{{ __rke2_tokens[0 if __rke2_is_server else -1] }}"
__rke2_manifests: >-
  {{ rke2_vip_manifests | default({}) | combine(__rke2_lablabs_manifests, rke2_manifests) if __rke2_is_server else {} }}
__rke2_registries: "{{ __rke2_lablabs_registries | combine(rke2_registries, recursive=true) }}"
__rke2_env: "{{ __rke2_lablabs_env | combine(rke2_env) if rke2_environment_options else rke2_env }}"

# The unit prepares its own host, so only these settings are applied, and only when RKE2 is about to need them.
__rke2_cis_files:
  - path: /etc/sysctl.d/60-rke2-cis.conf
    create_only: true
    content: |
      kernel.panic = 10
      kernel.panic_on_oops = 1
      vm.overcommit_memory = 1
      vm.panic_on_oom = 0
  - path: /etc/systemd/system/rke2-{{ rke2_type }}.service.d/drover-cis.conf
    content: |
      # Written by Drover (format 1), for the CIS profile.
      [Service]
      ExecStartPre=-systemd-sysusers --inline "u etcd - etcd"
      ExecStartPre=-sysctl --load /etc/sysctl.d/60-rke2-cis.conf

# The server that speaks for the cluster, as the planner saw it.
__rke2_anchor: >-
  {%- set name = __rke2_plan.anchor | default(inventory_hostname, true) -%}
  {%- set answers = hostvars[ansible_play_batch[0]].__rke2_outside.results | default([]) -%}
  {%- set state = hostvars[name].__rke2_state | default(answers | selectattr('item', 'eq', name) | first) -%}
  {{ {'version': state.running_version or state.version, 'address': state.addresses[0] | default(name),
      'settings': hostvars[name].__rke2_pending.shared_settings | default(state.shared_settings, true) or {}} }}

# The release to install: the one asked for, the node's, the cluster's, or the channel's.
__rke2_known_version: "{{ rke2_version or __rke2_state.version or __rke2_anchor.version or '' }}"
__rke2_release: "{{ __rke2_known_version or __rke2_channel.version | default('') }}"

# An online node pulls its images.
__rke2_bundles: >-
  {%- set named = __rke2_lablabs_artifacts -%}
  {{ rke2_artifact_bundles | default([] if not rke2_airgap_mode | bool else
                                     named | select('search', '-images') | list if named else omit) }}

__rke2_api_host: "{{ rke2_api_ip or __rke2_anchor.address }}"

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
__rke2_restores_first: >-
  {{ __rke2_plan.founder is not none and __rke2_lablabs_snapshot | length > 0
     and not __rke2_after_restore | default(false) and not ansible_check_mode }}
