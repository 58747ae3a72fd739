---
# meta/argument_specs.yml describes each of these.

rke2_ha_mode_keepalived: true
rke2_ha_mode_kubevip: false
rke2_vip_servers: "{{ groups[rke2_servers_group_name | default('masters')] }}"
rke2_vip_data_dir: "{{ rke2_data_path | default('/var/lib/rancher/rke2', true) }}"
rke2_vip_write_manifests: true

rke2_keepalived_interface: ""
rke2_keepalived_router_id: 11
rke2_apiserver_dest_port: 6443
rke2_api_private_port: 9345

rke2_api_cidr: 24
rke2_api_port: 6443
rke2_kubevip_image: ghcr.io/kube-vip/kube-vip:v0.9.2
rke2_kubevip_arp_enable: true
rke2_kubevip_cp_enable: true
rke2_kubevip_cp_namespace: kube-system
rke2_kubevip_ddns_enable: false
rke2_kubevip_upnp_enable: false
rke2_kubevip_svc_enable: true
rke2_kubevip_service_election_enable: true
rke2_kubevip_leaderelection_enable: true
rke2_kubevip_ipvs_lb_enable: false
rke2_kubevip_leaseduration: 5
rke2_kubevip_renewdeadline: 3
rke2_kubevip_retryperiod: 1
rke2_kubevip_loglevel: 4
rke2_kubevip_metrics_port: 2112
rke2_kubevip_args: []
rke2_kubevip_daemonset_resources: {}

rke2_kubevip_cloud_provider_enable: true
rke2_kubevip_cloud_provider_image: ghcr.io/kube-vip/kube-vip-cloud-provider:v0.0.12
rke2_kubevip_cloud_controller_resources: {}
rke2_loadbalancer_ip_range: {}
