---
# meta/argument_specs.yml describes each of these.

rke2_version: ""
rke2_token: ""
rke2_api_ip: ""
rke2_ha_mode: false
rke2_join_retries: 30

rke2_cluster_group_name: k8s_cluster
rke2_servers_group_name: masters
rke2_agents_group_name: workers
rke2_type: "{{ 'server' if rke2_servers_group_name in group_names else 'agent' }}"

rke2_channel: stable
rke2_channel_url: https://update.rke2.io/v1-release/channels
rke2_artifact_url: https://github.com/rancher/rke2/releases/download
rke2_artifact_fetch_timeout: 30
rke2_architecture: "{{ __rke2_state.arch | default('') }}"
rke2_airgap_mode: false
rke2_airgap_implementation: download
rke2_airgap_copy_sourcepath: local_artifacts
rke2_artifact_path: /rke2/artifact
rke2_prefix: ""

rke2_install_method: auto
rke2_rpm_url: ""
rke2_rpm_dir: ""
rke2_rpm_key: ""
rke2_rpm_gpgcheck: true
rke2_rpm_channel: stable
rke2_rpm_platform: centos/$releasever
rke2_rpm_package_manager: dnf

rke2_cluster_config: {}
rke2_server_config: {}
rke2_agent_config: {}
rke2_node_config: {}
rke2_registries: {}
rke2_env: {}
rke2_manifests: {}

rke2_timeout: 900
rke2_ignore: []

rke2_agent_batch_size: 1
rke2_allow_downgrade: false
rke2_drain_node_during_upgrade: false
rke2_drain_timeout: 300
rke2_quorum_timeout: 60
rke2_snapshot_before_upgrade: true
rke2_replace_stale_nodes: false
rke2_restart: false

rke2_snapshot_name: on-demand
rke2_restore_confirm: false
rke2_restore_again: false
rke2_restore_server: ""
rke2_delete_data: false
rke2_diagnose_bundles: ""

rke2_download_kubeconf: false
rke2_download_kubeconf_path: /tmp
rke2_download_kubeconf_file_name: rke2.yaml

# From lablabs.rke2, whose users' templates and variables may refer to these. vars/main/lablabs.yml translates them.
disable_kube_proxy: false  # noqa: var-naming[no-role-prefix]
rke2_additional_sans: []
rke2_agent_node_taints: []
rke2_agent_options: []
rke2_airgap_copy_additional_tarballs: []
rke2_api_private_port: 9345
rke2_artifact: []
rke2_cis_profile: ""
rke2_cloud_provider_name: external
rke2_cluster_cidr: [10.42.0.0/16]
rke2_cni: [canal]
rke2_config: templates/config.yaml.j2
rke2_custom_manifests: []
rke2_custom_registry_configs: []
rke2_custom_registry_mirrors: []
rke2_custom_registry_path: templates/registries.yaml.j2
rke2_data_path: /var/lib/rancher/rke2
rke2_debug: false
rke2_disable: []
rke2_disable_cloud_controller: false
rke2_environment_options: []
rke2_etcd_snapshot_destination_dir: "{{ rke2_data_path }}/server/db/snapshots"
rke2_etcd_snapshot_file: ""
rke2_etcd_snapshot_source_dir: etcd_snapshots
rke2_ingress_nginx_values: {}
rke2_kubelet_config: {}
rke2_selinux: false
rke2_server_node_taints: []
rke2_server_options: []
rke2_service_cidr: [10.43.0.0/16]
rke2_snapshooter: overlayfs
rke2_snapshotter: "{{ rke2_snapshooter }}"
rke2_static_pods: []
rke2_tarball_images_path: "{{ rke2_data_path }}/agent/images"
rke2_traefik_values: {}
