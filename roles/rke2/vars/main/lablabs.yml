---
# Translates the variables of lablabs.rke2. The role's own mappings win over everything here.

# key:      the config key that takes the value, unless that is empty, false or the row's `default`
# role:     only nodes of this role get it
# instead:  any value but an empty one or the row's `default` stops the run with this advice
# needless: why nothing reads it
__rke2_lablabs:
  disable_kube_proxy: {key: disable-kube-proxy, role: server, is_switch: true}
  k8s_node_label: {key: node-label}
  rke2_additional_sans: {key: tls-san, role: server}
  rke2_agent_node_taints: {key: node-taint, role: agent}
  rke2_agent_token: {key: agent-token, role: server}
  rke2_bind_address: {key: bind-address}
  rke2_cis_profile: {key: profile}
  rke2_cluster_cidr: {key: cluster-cidr, role: server, default: [10.42.0.0/16], beats_options: true}
  rke2_cluster_domain: {key: cluster-domain, role: server}
  rke2_cni: {key: cni, role: server, default: [canal]}
  rke2_data_path: {key: data-dir, default: /var/lib/rancher/rke2}
  rke2_debug: {key: debug, is_switch: true, beats_options: true}
  rke2_disable: {key: disable, role: server}
  rke2_disable_cloud_controller: {key: disable-cloud-controller, role: server, is_switch: true, beats_options: true}
  rke2_etcd_snapshot_schedule: {key: etcd-snapshot-schedule-cron, role: server}
  rke2_ingress_controller: {key: ingress-controller, role: server, beats_options: true}
  rke2_kube_apiserver_args: {key: kube-apiserver-arg, role: server}
  rke2_kube_controller_manager_arg: {key: kube-controller-manager-arg, role: server, beats_options: true}
  rke2_kube_proxy_arg: {key: kube-proxy-arg, beats_options: true}
  rke2_kube_proxy_extra_mount: {key: kube-proxy-extra-mount, beats_options: true}
  rke2_kube_scheduler_arg: {key: kube-scheduler-arg, role: server, beats_options: true}
  rke2_kubelet_arg: {key: kubelet-arg, beats_options: true}
  rke2_node_name: {key: node-name}
  rke2_selinux: {key: selinux, is_switch: true, beats_options: true}
  rke2_server_node_taints: {key: node-taint, role: server}
  rke2_service_cidr: {key: service-cidr, role: server, default: [10.43.0.0/16], beats_options: true}
  rke2_snapshotter: {key: snapshotter, default: overlayfs}

  rke2_drain_additional_args:
    instead: Use rke2_drain_timeout, and waive what holds up a drain with rke2_ignore.
  rke2_wait_for_all_pods_to_be_ready:
    is_switch: true
    instead: &use_a_budget Set rke2_drain_node_during_upgrade, and give the pods that matter a PodDisruptionBudget.
  rke2_wait_for_all_pods_to_be_healthy: {is_switch: true, instead: *use_a_budget}
  rke2_wait_for_all_pods_to_be_healthy_args:
    default: --for=condition=Ready -A --all pod --field-selector=metadata.namespace!=kube-system,status.phase!=Succeeded
    instead: *use_a_budget

  rke2_install_bash_url: {needless: No install script is run.}
  rke2_install_script_dir: {needless: No install script is run.}

# The fields of rke2_etcd_snapshot_s3_options, and their keys.
__rke2_lablabs_s3:
  access_key: etcd-s3-access-key
  bucket: etcd-s3-bucket
  endpoint_ca: etcd-s3-endpoint-ca
  folder: etcd-s3-folder
  insecure: etcd-s3-insecure
  proxy: etcd-s3-proxy
  region: etcd-s3-region
  s3_endpoint: etcd-s3-endpoint
  s3_retention: etcd-s3-retention
  secret_key: etcd-s3-secret-key
  skip_ssl_verify: etcd-s3-skip-ssl-verify
  timeout: etcd-s3-timeout

# The table applied to this host: its `config`, and the `refusals` that stop the run.
__rke2_translated: >-
  {%- set table, role, config, refusals = __rke2_lablabs, rke2_type, {}, [] -%}
  {%- set options = __rke2_lablabs_options if rke2_server_options or rke2_agent_options else {} -%}
  {%- for name, given in table | zip(query('ansible.builtin.vars', *table, default='')) -%}
  {%-   set row = table[name] -%}
  {%-   set value = given | bool if given and 'is_switch' in row else given -%}
  {%-   if value and value != row.get('default') and row.get('role', role) == role -%}
  {%-     set _ = refusals.append(name ~ ' is not supported. ' ~ row.instead) if 'instead' in row -%}
  {%-     set _ = config.update({row.key: value}) if 'key' in row -%}
  {%-     set _ = options.pop(row.key, none) if 'beats_options' in row -%}
  {%-   endif -%}
  {%- endfor -%}
  {%- for key in ['cluster-cidr', 'service-cidr', 'ingress-controller'] if role == 'server' and key in options -%}
  {%-   set name = 'rke2_' ~ key.replace('-', '_') -%}
  {%-   set _ = refusals.append(key ~ ' had no effect among the options. Remove it, or use ' ~ name ~ '.') -%}
  {%- endfor -%}
  {%- if role == 'server' and rke2_etcd_snapshot_s3_options | default(none) -%}
  {%-   set _ = config.update({'etcd-s3': true}) -%}
  {%-   for field, value in rke2_etcd_snapshot_s3_options.items() if field != 'snapshot_name' -%}
  {%-     set _ = config.update({__rke2_lablabs_s3[field]: value}) if field in __rke2_lablabs_s3 else
                  refusals.append('rke2_etcd_snapshot_s3_options has no ' ~ field ~ '. Use rke2_server_config.') -%}
  {%-   endfor -%}
  {%- endif -%}
  {%- if rke2_disable_cloud_controller | bool and rke2_cloud_provider_name -%}
  {%-   set _ = config.update({'cloud-provider-name': rke2_cloud_provider_name}) -%}
  {%- endif -%}
  {%- for path in [rke2_config] if path != 'templates/config.yaml.j2' -%}
  {%-   set own = lookup('ansible.builtin.template', path, template_vars=__rke2_lablabs_facts) | from_yaml -%}
  {{    {'config': own or {}, 'refusals': refusals} }}
  {%- else -%}
  {{    {'config': config | combine(options), 'refusals': refusals} }}
  {%- endfor -%}

# Each option is a mapping, or a line of YAML that may go on in the next.
__rke2_lablabs_options: >-
  {%- set options = (rke2_server_options or [] if __rke2_is_server else [])
                    + (rke2_agent_options or [] if not __rke2_is_server or rke2_agents_group_name in group_names else []) -%}
  {{ (options | reject('mapping') | join(__rke2_newline) | from_yaml or {}) | combine(options | select('mapping') | list) }}
__rke2_newline: "\n"

# A user's template also sees what lablabs.rke2 would have worked out for it.
__rke2_lablabs_facts:
  active_server: "{{ __rke2_servers[0] }}"
  combined_node_taints: "{{ rke2_server_node_taints if __rke2_is_server else rke2_agent_node_taints }}"
  rke2_api_ip: "{{ rke2_api_ip or hostvars[__rke2_servers[0]].__rke2_state.addresses[0] | default(__rke2_servers[0]) }}"
  rke2_ingress_controller: "{{ rke2_ingress_controller | default('ingress-nginx') }}"
  rke2_node_name: "{{ rke2_node_name | default(inventory_hostname) }}"

__rke2_lablabs_private_url: >-
  https://{{ '[%s]' % rke2_api_private_ip if ':' in rke2_api_private_ip else rke2_api_private_ip }}:{{ rke2_api_private_port }}

__rke2_lablabs_registries: >-
  {%- set file = {} -%}
  {%- for mirror in rke2_custom_registry_mirrors or [] -%}
  {%-   set entry = {'endpoint': mirror.endpoint} if 'endpoint' in mirror else {} -%}
  {%-   set _ = entry.update(rewrite=mirror.rewrite | string | from_yaml if mirror.rewrite is string else mirror.rewrite)
                if 'rewrite' in mirror -%}
  {%-   set _ = file.setdefault('mirrors', {}).update({mirror.name: entry or none}) -%}
  {%- endfor -%}
  {%- for host in rke2_custom_registry_configs or [] -%}
  {%-   set _ = file.setdefault('configs', {}).update({host.endpoint.strip('"' ~ "'"): host.config}) -%}
  {%- endfor -%}
  {{ file if rke2_custom_registry_path == 'templates/registries.yaml.j2'
     else lookup('ansible.builtin.template', rke2_custom_registry_path) | from_yaml or {} }}

__rke2_lablabs_env: >-
  {%- set env = {} -%}
  {%- for option in rke2_environment_options or [] if option is mapping or option.strip()[:1] not in '#;' -%}
  {%-   set name, _, value = ('', '', '') if option is mapping else option.partition('=') | map('trim') -%}
  {%-   set is_quoted = value[:1] in ['"', "'"] and value[-1] == value[0] -%}
  {%-   set _ = env.update(option if option is mapping else {name: value[1:-1] if is_quoted else value}) -%}
  {%- endfor -%}
  {{ env }}

__rke2_lablabs_manifests: >-
  {%- set files = {} -%}
  {%- for path in rke2_custom_manifests or [] -%}
  {%-   set _ = files.update({path | basename: lookup('ansible.builtin.template', path, template_vars=__rke2_lablabs_facts)}) -%}
  {%- endfor -%}
  {%- for chart, values in [('rke2-ingress-nginx', rke2_ingress_nginx_values), ('rke2-traefik', rke2_traefik_values)] if values -%}
  {%-   set _ = files.update({chart ~ '-config.yaml': {
          'apiVersion': 'helm.cattle.io/v1', 'kind': 'HelmChartConfig',
          'metadata': {'name': chart, 'namespace': 'kube-system'},
          'spec': {'valuesContent': values | to_nice_yaml(indent=2) | trim}}}) -%}
  {%- endfor -%}
  {{ files }}

__rke2_lablabs_files: >-
  {%- set files = __rke2_cis_files if rke2_cis_profile else [] -%}
  {%- for path in rke2_static_pods or [] -%}
  {%-   set _ = files.append({'path': 'agent/pod-manifests/' ~ path | basename,
                              'content': lookup('ansible.builtin.file', path, rstrip=false)}) -%}
  {%- endfor -%}
  {%- if rke2_kubelet_config -%}
  {%-   set head = {'apiVersion': 'kubelet.config.k8s.io/v1beta1', 'kind': 'KubeletConfiguration'} -%}
  {%-   set _ = files.append({'path': '/etc/rancher/rke2/kubelet-config.yaml',
                              'content': head | combine(rke2_kubelet_config) | to_nice_yaml(indent=2)}) -%}
  {%- endif -%}
  {%- if rke2_conditional_image_imports is defined -%}
  {%-   set _ = files.append({'path': __rke2_images_folder ~ '/.cache.json', 'create_only': true,
                              'content': '' if rke2_conditional_image_imports | bool else none}) -%}
  {%- endif -%}
  {{ files }}

# Empty means all files of the folder, or the bundles that the cluster needs. Further tarballs name those themselves.
__rke2_lablabs_artifacts: >-
  {{ rke2_artifact or (['sha256sum-%s.txt' % rke2_architecture, 'rke2.linux-%s.tar.gz' % rke2_architecture,
                        'rke2-images.linux-%s.tar.zst' % rke2_architecture] if __rke2_lablabs_tarballs else []) }}
__rke2_lablabs_tarballs: "{{ rke2_airgap_copy_additional_tarballs or [] if rke2_airgap_implementation != 'exists' else [] }}"
__rke2_images_folder: >-
  {{ 'agent/images' if rke2_tarball_images_path == rke2_data_path ~ '/agent/images' else rke2_tarball_images_path }}
__rke2_images_path: "{{ [__rke2_pending.data_dir, __rke2_images_folder] | path_join }}"

__rke2_lablabs_copies:
  - src: "{{ rke2_airgap_copy_sourcepath }}"
    names: "{{ __rke2_lablabs_tarballs }}"
    dest: "{{ __rke2_images_path }}"
  - src: "{{ rke2_etcd_snapshot_source_dir }}"
    names: "{{ [rke2_etcd_snapshot_file] | select | list if inventory_hostname == __rke2_plan.founder else [] }}"
    dest: "{{ rke2_etcd_snapshot_destination_dir }}"

# What a new cluster starts from.
__rke2_lablabs_snapshot: >-
  {{ rke2_etcd_snapshot_destination_dir ~ '/' ~ rke2_etcd_snapshot_file if rke2_etcd_snapshot_file
     else rke2_etcd_snapshot_s3_options.snapshot_name | default('') }}
