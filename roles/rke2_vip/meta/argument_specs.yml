---
argument_specs:
  main:
    short_description: Keep a fixed address in front of RKE2's servers
    description: Run it on the servers, as root. It does nothing on other hosts.
    options:
      rke2_api_ip:
        type: str
        required: true
        description: The fixed address. For kube-vip it may also be a DNS name.
      rke2_ha_mode_keepalived:
        type: bool
        default: true
        description: Hold the address with keepalived. It wins over O(rke2_ha_mode_kubevip).
      rke2_ha_mode_kubevip:
        type: bool
        default: false
        description: Hold the address with kube-vip.
      rke2_vip_servers:
        type: list
        elements: str
        description: All servers of the inventory. By default the group that C(rke2_servers_group_name) names, or C(masters).
      rke2_vip_data_dir:
        type: path
        description: RKE2's data dir. By default C(rke2_data_path), or RKE2's own default.
      rke2_vip_write_manifests:
        type: bool
        default: true
        description: Whether to write kube-vip's manifests, or only to leave them in the fact C(rke2_vip_manifests).
      rke2_keepalived_interface:
        type: str
        default: ""
        description: The interface for keepalived. By default, that of the default route.
      rke2_keepalived_router_id:
        type: int
        default: 11
        description: The VRRP router id, from 1 to 255.
      rke2_apiserver_dest_port:
        type: int
        default: 6443
        description: The port at which keepalived checks the API.
      rke2_api_private_ip:
        type: str
        description: A second address. A server that has it must answer there too, or keepalived passes it over.
      rke2_api_private_port:
        type: int
        default: 9345
        description: The supervisor's port at O(rke2_api_private_ip).
      rke2_interface:
        type: str
        description: The interface for kube-vip. By default, that of each server's default route.
      rke2_api_cidr:
        type: raw
        default: 24
        description: The address's prefix length, as kube-vip's C(vip_cidr).
      rke2_api_port:
        type: int
        default: 6443
        description: The API's port, for kube-vip.
      rke2_kubevip_image:
        type: str
        default: ghcr.io/kube-vip/kube-vip:v0.9.2
        description: The image of kube-vip.
      rke2_kubevip_arp_enable:
        type: bool
        default: true
        description: Announce addresses by ARP.
      rke2_kubevip_cp_enable:
        type: bool
        default: true
        description: Hold the control plane's address.
      rke2_kubevip_cp_namespace:
        type: str
        default: kube-system
        description: The namespace of the control plane's Lease.
      rke2_kubevip_ddns_enable:
        type: bool
        default: false
        description: Get the address by DHCP and dynamic DNS.
      rke2_kubevip_upnp_enable:
        type: bool
        default: false
        description: Publish Services at the gateway by UPnP.
      rke2_kubevip_svc_enable:
        type: bool
        default: true
        description: Also hold the addresses of LoadBalancer Services.
      rke2_kubevip_service_election_enable:
        type: bool
        default: true
        description: Elect a holder for each Service.
      rke2_kubevip_leaderelection_enable:
        type: bool
        default: true
        description: Elect the holder through a Lease.
      rke2_kubevip_ipvs_lb_enable:
        type: bool
        default: false
        description: Spread API requests over the servers with IPVS, and load C(ip_vs) at every boot.
      rke2_kubevip_leaseduration:
        type: int
        default: 5
        description: Seconds for which a Lease holds.
      rke2_kubevip_renewdeadline:
        type: int
        default: 3
        description: Seconds in which the holder must renew it.
      rke2_kubevip_retryperiod:
        type: int
        default: 1
        description: Seconds between tries.
      rke2_kubevip_loglevel:
        type: int
        default: 4
        description: The log level.
      rke2_kubevip_metrics_port:
        type: int
        default: 2112
        description: The port of the Prometheus metrics.
      rke2_kubevip_args:
        type: list
        elements: dict
        default: []
        description: Further environment variables, each a C(param) with a C(value) or C(valueFrom). They win over the others.
      rke2_kubevip_daemonset_resources:
        type: dict
        default: {}
        description: Requests and limits of kube-vip.
      rke2_kubevip_cloud_provider_enable:
        type: bool
        default: true
        description: Run the cloud provider, which gives addresses to LoadBalancer Services.
      rke2_kubevip_cloud_provider_image:
        type: str
        default: ghcr.io/kube-vip/kube-vip-cloud-provider:v0.0.12
        description: The image of the cloud provider.
      rke2_kubevip_cloud_controller_resources:
        type: dict
        default: {}
        description: Requests and limits of the cloud provider.
      rke2_loadbalancer_ip_range:
        type: dict
        default: {}
        description: The cloud provider's pools, such as C(range-global) or C(cidr-NAMESPACE).
