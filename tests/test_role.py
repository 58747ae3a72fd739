"""What keeps the role thin, and its variables described."""

import re
from pathlib import Path

import yaml

ROLES = Path(__file__).resolve().parents[1] / "roles"

# The variables of lablabs.rke2, by what becomes of them here.
WORKS = """
    disable_kube_proxy k8s_node_label rke2_additional_sans rke2_agent_node_taints rke2_agent_options
    rke2_agents_group_name rke2_airgap_copy_additional_tarballs rke2_airgap_copy_sourcepath
    rke2_airgap_implementation rke2_airgap_mode rke2_allow_downgrade rke2_api_cidr rke2_api_ip rke2_api_private_ip
    rke2_api_private_port rke2_apiserver_dest_port rke2_architecture rke2_artifact rke2_artifact_fetch_timeout
    rke2_artifact_path rke2_artifact_url rke2_bind_address rke2_channel rke2_channel_url rke2_cis_profile
    rke2_cloud_provider_name rke2_cluster_cidr rke2_cluster_domain rke2_cluster_group_name rke2_cni
    rke2_conditional_image_imports rke2_config rke2_custom_manifests rke2_custom_registry_configs
    rke2_custom_registry_mirrors rke2_custom_registry_path rke2_data_path rke2_debug rke2_disable
    rke2_disable_cloud_controller rke2_download_kubeconf rke2_download_kubeconf_file_name
    rke2_download_kubeconf_path rke2_drain_node_during_upgrade rke2_environment_options
    rke2_etcd_snapshot_destination_dir rke2_etcd_snapshot_file rke2_etcd_snapshot_s3_options
    rke2_etcd_snapshot_schedule rke2_etcd_snapshot_source_dir rke2_ha_mode rke2_ha_mode_keepalived
    rke2_ha_mode_kubevip rke2_ingress_controller rke2_ingress_nginx_values rke2_interface rke2_kube_apiserver_args
    rke2_kube_controller_manager_arg rke2_kube_proxy_arg rke2_kube_proxy_extra_mount rke2_kube_scheduler_arg
    rke2_kubelet_config rke2_kubevip_args rke2_kubevip_arp_enable rke2_kubevip_cloud_controller_resources
    rke2_kubevip_cloud_provider_enable rke2_kubevip_cloud_provider_image rke2_kubevip_cp_enable
    rke2_kubevip_cp_namespace rke2_kubevip_daemonset_resources rke2_kubevip_ddns_enable rke2_kubevip_image
    rke2_kubevip_ipvs_lb_enable rke2_kubevip_leaderelection_enable rke2_kubevip_leaseduration rke2_kubevip_loglevel
    rke2_kubevip_metrics_port rke2_kubevip_renewdeadline rke2_kubevip_retryperiod
    rke2_kubevip_service_election_enable rke2_kubevip_svc_enable rke2_kubevip_upnp_enable rke2_loadbalancer_ip_range
    rke2_node_name rke2_selinux rke2_server_node_taints rke2_server_options rke2_servers_group_name
    rke2_service_cidr rke2_snapshooter rke2_snapshotter rke2_static_pods rke2_tarball_images_path rke2_token
    rke2_traefik_values rke2_type rke2_version
"""
NEEDLESS = "rke2_install_bash_url rke2_install_script_dir"
STOPS = """
    rke2_drain_additional_args rke2_wait_for_all_pods_to_be_healthy rke2_wait_for_all_pods_to_be_healthy_args
    rke2_wait_for_all_pods_to_be_ready
"""
LABLABS = {"works": WORKS.split(), "needless": NEEDLESS.split(), "stops": STOPS.split()}


def load(path):
    return yaml.safe_load(path.read_text())


def flatten(tasks):
    for task in tasks:
        yield from flatten(task["block"] + task.get("rescue", [])) if "block" in task else [task]


def tasks(role):
    return [task for path in ROLES.glob(f"{role}/tasks/*.yml") for task in flatten(load(path))]


def test_the_role_has_at_most_70_tasks():
    assert 0 < len(tasks("rke2")) <= 70


def test_no_task_shells_out():
    used = {key.rsplit(".", 1)[-1] for task in tasks("*") for key in task}
    assert not used & {"shell", "command", "raw", "script", "service_facts"}


def test_every_default_is_in_the_argument_specs():
    specs = load(ROLES / "rke2/meta/argument_specs.yml")["argument_specs"].values()
    described = {name for spec in specs for name in spec["options"]}
    assert set(load(ROLES / "rke2/defaults/main.yml")) <= described


def test_all_103_lablabs_variables_are_in_the_argument_spec_and_90_work():
    names = {name for names in LABLABS.values() for name in names}
    assert len(names) == 103
    assert len(LABLABS["works"]) >= 90
    assert names <= set(load(ROLES / "rke2/meta/argument_specs.yml")["argument_specs"]["main"]["options"])


def test_no_lablabs_variable_is_silently_ignored():
    table = load(ROLES / "rke2/vars/main/lablabs.yml")["__rke2_lablabs"]
    assert {name for name, row in table.items() if "needless" in row} == set(LABLABS["needless"])
    assert {name for name, row in table.items() if "instead" in row} == set(LABLABS["stops"])

    sources = [path for part in ["tasks", "templates", "vars"] for path in ROLES.glob(f"*/{part}/**/*.*")]
    expressions = re.findall(r"\{\{.*?\}\}", (ROLES / "rke2/defaults/main.yml").read_text())
    text = "\n".join([path.read_text() for path in sources] + expressions)
    assert set(LABLABS["works"]) <= set(re.findall(r"\w+", re.sub(r"(?m)^\s*#.*", "", text)))


def test_the_page_on_switching_gives_each_its_status():
    sections = re.split(r"(?m)^#+ ", (ROLES.parent / "docs/switching.md").read_text())
    for status, heading in [("works", "These work"), ("needless", "These are needless"), ("stops", "These stop")]:
        (section,) = [section for section in sections if section.startswith(heading)]
        assert set(LABLABS[status]) <= set(re.findall(r"`(\w+)`", section))
