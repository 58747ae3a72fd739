---
# meta/argument_specs.yml describes each of these.

rke2_version: ""
rke2_token: ""
rke2_api_ip: ""

rke2_cluster_group_name: k8s_cluster
rke2_servers_group_name: masters
rke2_agents_group_name: workers
rke2_type: "{{ 'server' if rke2_servers_group_name in group_names else 'agent' }}"

rke2_airgap_implementation: exists
rke2_airgap_copy_sourcepath: local_artifacts
rke2_artifact_path: /rke2/artifact
rke2_prefix: ""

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
