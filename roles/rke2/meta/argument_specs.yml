---
argument_specs:
  main:
    short_description: Install, join, reconfigure and upgrade RKE2 nodes
    description:
      - Reads every node, plans across them, and then acts one step at a time. A failure stops all hosts.
      - It needs root, no gathered facts, and Ansible's default (linear) strategy.
    options:
      rke2_version:
        type: str
        description: The release, such as V(v1.33.4+rke2r1). If empty, nodes keep theirs, and new ones get the cluster's, else the channel's or the folder's.
      rke2_token:
        type: str
        no_log: true
        description: The cluster's secret. If empty, a new cluster gets a random one, and later joiners get it from a server.
      rke2_api_ip:
        type: str
        description: A fixed name or address in front of the servers. Nodes join at it, and it is added to C(tls-san).
      rke2_type:
        type: str
        choices: [server, agent]
        description: The host's role. By default V(server) in the servers' group, and V(agent) elsewhere.
      rke2_cluster_group_name:
        type: str
        description: The group of all nodes. Its hosts with O(rke2_type=server) count as servers.
      rke2_servers_group_name:
        type: str
        description: The group of the servers. It must hold all of them.
      rke2_agents_group_name:
        type: str
        description: The group of the agents.
      rke2_airgap_implementation:
        type: str
        choices: [download, copy, exists]
        description: Whether a node that needs the artifacts downloads them, gets them from the controller, or has them.
      rke2_airgap_copy_sourcepath:
        type: str
        description: The controller's folder with the release's tarball, checksum file and image bundles.
      rke2_artifact_path:
        type: str
        description: The nodes' folder for those files.
      rke2_prefix:
        type: str
        description: Where to install. If empty, the existing install's prefix, else /usr/local, else /opt/rke2.
      rke2_install_method:
        type: str
        choices: [auto, tar, rpm]
        description: V(auto) keeps a node's method. A new node gets V(tar), unless O(rke2_rpm_url) or O(rke2_rpm_dir) is set.
      rke2_rpm_url:
        type: str
        description: The site with the RPM repositories, in upstream's layout. If empty, upstream's.
      rke2_rpm_dir:
        type: str
        description: A folder of RPM files on the node, to install in place of the repositories'.
      rke2_rpm_key:
        type: str
        description: The signing key, as a URL or a path on the node. If empty, the site's; for files, those that rpm trusts.
      rke2_rpm_gpgcheck:
        type: bool
        description: Whether packages and repositories must be signed.
      rke2_rpm_channel:
        type: str
        description: The repositories' channel, such as V(stable) or V(latest).
      rke2_rpm_platform:
        type: str
        description: The repositories' folder for this system, such as V(centos/9) or V(slemicro).
      rke2_rpm_package_manager:
        type: str
        choices: [dnf, dnf5, zypper]
        description: The module that installs the packages.
      rke2_ha_mode:
        type: bool
        description: Keep O(rke2_api_ip) on a working server, with the role C(drover.rke2.rke2_vip).
      rke2_join_retries:
        type: int
        description: How often a joining node tries again, 3 s apart, while O(rke2_api_ip) does not answer.
      rke2_cluster_config:
        type: dict
        description: RKE2's own config keys, for every node.
      rke2_server_config:
        type: dict
        description: Keys for the servers. They win over O(rke2_cluster_config).
      rke2_agent_config:
        type: dict
        description: Keys for the agents. They win over O(rke2_cluster_config).
      rke2_node_config:
        type: dict
        description: Keys for one host. They win over all the others, and null removes a key.
      rke2_registries:
        type: dict
        description: The content of registries.yaml. If empty, that file is left alone.
      rke2_env:
        type: dict
        description: Variables for the unit, such as C(HTTPS_PROXY). If empty, its environment file is left alone.
      rke2_manifests:
        type: dict
        description: File names and contents for the servers' manifests folder. Null removes a file.
      rke2_timeout:
        type: int
        description: Seconds that a node may take to become Ready.
      rke2_ignore:
        type: list
        elements: str
        description: Ids of findings that shall not stop the run before a start.
      rke2_agent_batch_size:
        type: int
        description: How many running agents restart together.
      rke2_allow_downgrade:
        type: bool
        description: Accept a release that is older than a node's.
      rke2_drain_node_during_upgrade:
        type: bool
        description: Drain each node before it restarts, and uncordon it afterwards.
      rke2_drain_timeout:
        type: int
        description: Seconds that a drain may take.
      rke2_quorum_timeout:
        type: int
        description: Seconds to wait until etcd can spare a server that is to restart.
      rke2_snapshot_before_upgrade:
        type: bool
        description: Take an etcd snapshot before the first server changes its release.
      rke2_replace_stale_nodes:
        type: bool
        description: Before a reinstalled node joins, remove the Node, etcd member and node password that it left behind.
      rke2_restart:
        type: bool
        description: Restart every node in the rolling order, even if nothing changed.
      rke2_channel:
        type: str
        description: The channel that names the release of a new cluster that downloads it, if O(rke2_version) is empty.
      rke2_channel_url:
        type: str
        description: The address of the channels.
      rke2_artifact_url:
        type: str
        description: The address that /VERSION/FILE is added to.
      rke2_artifact_bundles:
        type: list
        description: The image bundles to download, such as V(core) and V(cilium). By default O(rke2_airgap_mode) decides.
      rke2_artifact_ca_file:
        type: str
        description: A PEM file on the nodes with further CAs for downloads.
      rke2_artifact_proxy:
        type: str
        description: A proxy for downloads, or V(none). By default the task's environment decides.
      rke2_artifact_fetch_timeout:
        type: int
        description: Seconds of silence after which a download is tried again.
      rke2_architecture:
        type: str
        description: The CPU to download for. By default the node's.
      rke2_airgap_mode:
        type: bool
        description: Download the image bundles too. Without it, a node that downloads its release pulls its images.
      rke2_download_kubeconf:
        type: bool
        description: Save the admin's kubeconfig on the controller, pointed at O(rke2_api_ip) or else at a server.
      rke2_download_kubeconf_path:
        type: str
        description: The folder for that file.
      rke2_download_kubeconf_file_name:
        type: str
        description: The name of that file.

      # From lablabs.rke2; see docs/switching.md.
      rke2_agent_options:
        type: list
        description: Lines of config.yaml, or mappings, for the agents.
      rke2_server_options:
        type: list
        description: Lines of config.yaml, or mappings, for the servers.
      rke2_config:
        type: str
        description: A template of config.yaml, in place of all the variables that set a key.
      rke2_cloud_provider_name:
        type: raw
        description: Sets C(cloud-provider-name) if O(rke2_disable_cloud_controller) is true. False sets none.
      rke2_snapshooter:
        type: str
        description: The old spelling of O(rke2_snapshotter).
      rke2_api_private_ip:
        type: str
        description: The address that nodes join at, in place of O(rke2_api_ip).
      rke2_api_private_port:
        type: int
        description: The port at that address.
      rke2_artifact:
        type: list
        description: The files to copy or download. By default the whole folder, or the bundles that the cluster needs.
      rke2_airgap_copy_additional_tarballs:
        type: list
        description: Image archives in O(rke2_airgap_copy_sourcepath) to copy to each node.
      rke2_tarball_images_path:
        type: str
        description: The folder that they go to.
      rke2_conditional_image_imports:
        type: bool
        description: Whether RKE2 imports only the archives that changed. If unset, the node stays as it is.
      rke2_custom_manifests:
        type: list
        description: Templates on the controller, for the servers' manifests folder.
      rke2_static_pods:
        type: list
        description: Files on the controller, for each node's static pods.
      rke2_ingress_nginx_values:
        type: dict
        description: Values for the ingress-nginx chart.
      rke2_traefik_values:
        type: dict
        description: Values for the traefik chart.
      rke2_kubelet_config:
        type: dict
        description: Fields for /etc/rancher/rke2/kubelet-config.yaml, which O(rke2_kubelet_arg) must name.
      rke2_custom_registry_mirrors:
        type: list
        description: Mirrors for registries.yaml, each with C(name), C(endpoint) and C(rewrite).
      rke2_custom_registry_configs:
        type: list
        no_log: true
        description: Logins and TLS settings for registries.yaml, each with C(endpoint) and C(config).
      rke2_custom_registry_path:
        type: str
        description: A template of registries.yaml, in place of those two.
      rke2_environment_options:
        type: list
        description: NAME=value lines for the unit's environment.
      rke2_etcd_snapshot_file:
        type: str
        description: A snapshot on the controller that a new cluster starts from.
      rke2_etcd_snapshot_source_dir:
        type: str
        description: The controller's folder with that snapshot.
      rke2_etcd_snapshot_destination_dir:
        type: str
        description: The folder on the first server that it is copied to.
      rke2_etcd_snapshot_s3_options:
        type: dict
        no_log: true
        description: Sets the C(etcd-s3) keys. A new cluster starts from its C(snapshot_name), if it has one.
      disable_kube_proxy:
        type: bool
        description: Sets C(disable-kube-proxy) on servers.
      k8s_node_label:
        type: list
        description: Sets C(node-label).
      rke2_additional_sans:
        type: list
        description: Sets C(tls-san) on servers.
      rke2_agent_node_taints:
        type: list
        description: Sets C(node-taint) on agents.
      rke2_agent_token:
        type: str
        no_log: true
        description: Sets C(agent-token) on servers.
      rke2_bind_address:
        type: str
        description: Sets C(bind-address).
      rke2_cis_profile:
        type: str
        description: Sets C(profile), and has the unit create the etcd user and apply the kernel settings.
      rke2_cluster_cidr:
        type: list
        description: Sets C(cluster-cidr) on servers.
      rke2_cluster_domain:
        type: str
        description: Sets C(cluster-domain) on servers.
      rke2_cni:
        type: raw
        description: Sets C(cni) on servers.
      rke2_data_path:
        type: str
        description: Sets C(data-dir).
      rke2_debug:
        type: bool
        description: Sets C(debug).
      rke2_disable:
        type: raw
        description: Sets C(disable) on servers.
      rke2_disable_cloud_controller:
        type: bool
        description: Sets C(disable-cloud-controller) on servers.
      rke2_etcd_snapshot_schedule:
        type: str
        description: Sets C(etcd-snapshot-schedule-cron) on servers.
      rke2_ingress_controller:
        type: raw
        description: Sets C(ingress-controller) on servers.
      rke2_kube_apiserver_args:
        type: list
        description: Sets C(kube-apiserver-arg) on servers.
      rke2_kube_controller_manager_arg:
        type: list
        description: Sets C(kube-controller-manager-arg) on servers.
      rke2_kube_proxy_arg:
        type: list
        description: Sets C(kube-proxy-arg).
      rke2_kube_proxy_extra_mount:
        type: list
        description: Sets C(kube-proxy-extra-mount).
      rke2_kube_scheduler_arg:
        type: list
        description: Sets C(kube-scheduler-arg) on servers.
      rke2_kubelet_arg:
        type: list
        description: Sets C(kubelet-arg).
      rke2_node_name:
        type: str
        description: Sets C(node-name).
      rke2_selinux:
        type: bool
        description: Sets C(selinux).
      rke2_server_node_taints:
        type: list
        description: Sets C(node-taint) on servers.
      rke2_service_cidr:
        type: list
        description: Sets C(service-cidr) on servers.
      rke2_snapshotter:
        type: str
        description: Sets C(snapshotter).
      rke2_drain_additional_args:
        type: str
        description: Stops the run. Use rke2_drain_timeout, and waive what holds up a drain with rke2_ignore.
      rke2_wait_for_all_pods_to_be_ready:
        type: bool
        description: Stops the run. Set rke2_drain_node_during_upgrade, and give the pods that matter a PodDisruptionBudget.
      rke2_wait_for_all_pods_to_be_healthy:
        type: bool
        description: Stops the run. Set rke2_drain_node_during_upgrade, and give the pods that matter a PodDisruptionBudget.
      rke2_wait_for_all_pods_to_be_healthy_args:
        type: str
        description: Stops the run. Set rke2_drain_node_during_upgrade, and give the pods that matter a PodDisruptionBudget.
      rke2_install_bash_url:
        type: str
        description: Needless. No install script is run.
      rke2_install_script_dir:
        type: str
        description: Needless. No install script is run.

      # For the role rke2_vip, which has their defaults.
      rke2_api_cidr: &vip
        type: raw
        description: See the role C(drover.rke2.rke2_vip).
      rke2_api_port: *vip
      rke2_apiserver_dest_port: *vip
      rke2_ha_mode_keepalived: *vip
      rke2_ha_mode_kubevip: *vip
      rke2_interface: *vip
      rke2_kubevip_args: *vip
      rke2_kubevip_arp_enable: *vip
      rke2_kubevip_cloud_controller_resources: *vip
      rke2_kubevip_cloud_provider_enable: *vip
      rke2_kubevip_cloud_provider_image: *vip
      rke2_kubevip_cp_enable: *vip
      rke2_kubevip_cp_namespace: *vip
      rke2_kubevip_daemonset_resources: *vip
      rke2_kubevip_ddns_enable: *vip
      rke2_kubevip_image: *vip
      rke2_kubevip_ipvs_lb_enable: *vip
      rke2_kubevip_leaderelection_enable: *vip
      rke2_kubevip_leaseduration: *vip
      rke2_kubevip_loglevel: *vip
      rke2_kubevip_metrics_port: *vip
      rke2_kubevip_renewdeadline: *vip
      rke2_kubevip_retryperiod: *vip
      rke2_kubevip_service_election_enable: *vip
      rke2_kubevip_svc_enable: *vip
      rke2_kubevip_upnp_enable: *vip
      rke2_loadbalancer_ip_range: *vip

  status:
    short_description: Show versions, pending restarts, quorum and certificate days
    options: {}

  diagnose:
    short_description: Explain what is wrong with each node
    options:
      rke2_diagnose_bundles:
        type: str
        description: A folder on the controller that gets a support archive from each node. If empty, none is made.

  snapshot:
    short_description: Save an etcd snapshot on one server
    options:
      rke2_snapshot_name:
        type: str
        description: The start of the snapshot's name; RKE2 adds the node and the time.

  restore:
    short_description: Restore the cluster from a snapshot
    options:
      rke2_restore_snapshot:
        type: str
        required: true
        description: A path on O(rke2_restore_server), a name in its snapshot folder, or an object in the configured S3 bucket.
      rke2_restore_server:
        type: str
        description: The server that restores. If empty, the first.
      rke2_restore_confirm:
        type: bool
        description: Must be true, as all that happened since the snapshot is lost.
      rke2_restore_again:
        type: bool
        description: Restore a snapshot that has been restored before. Give it for one run only.

  remove:
    short_description: Take one node out of the cluster, and uninstall it
    options:
      rke2_remove_node:
        type: str
        required: true
        description: The host's name in the inventory or, if it is gone from there, its node name.
      rke2_delete_data: &delete_data
        type: bool
        description: Must be true for a server, as its datastore and local snapshots are deleted.

  uninstall:
    short_description: Remove RKE2 and its data from the hosts
    options:
      rke2_delete_data: *delete_data
