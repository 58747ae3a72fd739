"""A new cluster from a lablabs.rke2 playbook, and then a running one that something else built."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from shared.driver import V1_33_4, V1_33_5, eventually

HERE = Path(__file__).resolve().parents[1]
PLAYBOOK, ADOPT = HERE / "playbook.yml", HERE / "adopt.yml"
KUBECTL = Path(os.environ.get("DROVER_CACHE", Path.home() / ".cache/drover")) / "bin/kubectl"
NODES = ["server-1", "agent-1"]
ETC, DATA = "/etc/rancher/rke2", "/var/lib/rancher/rke2"

# Defaults are spelt out and servers' keys reach agents, as in the files of lablabs.rke2.
COMMON = f"""
token: planted-lab-secret
data-dir: {DATA}
snapshotter: overlayfs
cluster-cidr: "10.42.0.0/16"
service-cidr: "10.43.0.0/16"
node-label: [tier=lab]
kubelet-arg: [--config={ETC}/kubelet-config.yaml]
"""
CONFIGS = {
    "server": """
node-name: named-by-hand
cni: ['canal']
ingress-controller: ingress-nginx
tls-san: [cluster.local, server-1, rke2.lab]
write-kubeconfig-mode: "0640"
etcd-snapshot-retention: 9
""",
    "agent": "server: https://server-1:9345\nnode-taint: [pool=batch:NoSchedule]\n",
}
FILES = {
    f"{ETC}/kubelet-config.yaml": "kind: KubeletConfiguration\napiVersion: kubelet.config.k8s.io/v1beta1\nmaxPods: 150",
    f"{ETC}/registries.yaml": """
mirrors: {registry.invalid: {endpoint: ["https://mirror.invalid"], rewrite: {"^a/(.*)": "b/$1"}}}
configs: {mirror.invalid: {auth: {username: lab, password: planted-registry-secret}}}
""",
    f"{DATA}/agent/images/.cache.json": '{"written": "by RKE2"}',
}


def stage_images(lab, node, version):
    """The lab has no registry, so what an online node would pull is put there beforehand."""
    for name in ["core", "cilium"]:
        bundle = f"/srv/releases/{version}/rke2-images-{name}.linux-*.tar.zst"
        lab.sh(node, f"install -D {bundle} {DATA}/agent/images/pulled-{name}.tar.zst")


def requests(lab):
    return lab.sh("balancer", "cat /tmp/mirror.log")


@pytest.fixture(scope="module", autouse=True)
def mirror(lab):
    lab.sh("balancer", f"mkdir -p /srv/channels; echo {V1_33_5} >/srv/channels/stable")
    lab.sh("balancer", "systemd-run -p StandardError=file:/tmp/mirror.log python3 -m http.server -d /srv 8080")
    eventually(lambda: lab.sh("balancer", "curl -s localhost:8080/channels/stable", check=False))


def test_a_variable_that_would_have_no_effect_stops_the_run(lab):
    play = lab.try_play(ADOPT, rke2_wait_for_all_pods_to_be_ready=True)
    assert play.code != 0
    assert not play.changed_hosts
    assert "PodDisruptionBudget" in play.output


def test_the_playbook_builds_a_cluster_whose_kubeconfig_works_on_the_controller(lab, tmp_path):
    for node in NODES:
        stage_images(lab, node, V1_33_4)
    play = lab.play(PLAYBOOK, "-vvv", "--diff", rke2_download_kubeconf_path=str(tmp_path))
    assert "planted-lab-secret" not in play.output.split("PLAY [", 1)[1]
    assert "rke2-images" not in requests(lab)
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_33_4)

    kubeconfig = tmp_path / "rke2.yaml"
    assert f"server: https://{lab.variables['lab_balancer']}:6443" in kubeconfig.read_text()
    command = [KUBECTL, "--kubeconfig", kubeconfig, "get", "node", "server-1", "-o", "json"]
    node = json.loads(subprocess.check_output(command, env={"HOME": str(tmp_path)}, timeout=30))
    assert {"key": "CriticalAddonsOnly", "value": "true", "effect": "NoExecute"} in node["spec"]["taints"]
    assert "cilium" in lab.sh("server-1", f"cat {ETC}/config.yaml")


def test_without_a_version_a_new_node_gets_the_clusters_release_and_bundles(lab):
    lab.control("wipe", "agent-1")
    variables = {"rke2_version": "", "rke2_airgap_mode": True, "rke2_download_kubeconf": False}
    assert lab.play(PLAYBOOK, rke2_replace_stale_nodes=True, **variables).changed_hosts == {"agent-1"}
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_33_4)
    assert "rke2-images-cilium" in lab.sh("agent-1", f"ls {DATA}/agent/images")


def test_a_new_cluster_asks_the_channel_once_and_starts_from_a_snapshot(lab, tmp_path):
    lab.kubectl("create configmap from-before")
    lab.sh("server-1", "/usr/local/bin/rke2 etcd-snapshot save")
    snapshot = subprocess.check_output(lab.command("server-1", f"cat {DATA}/server/db/snapshots/*"))
    (tmp_path / "before.db").write_bytes(snapshot)
    lab.control("wipe", *NODES)
    asked = requests(lab).count("/channels/")

    variables = {"rke2_version": "", "rke2_airgap_mode": True, "rke2_download_kubeconf": False}
    lab.play(PLAYBOOK, rke2_etcd_snapshot_source_dir=str(tmp_path), rke2_etcd_snapshot_file="before.db", **variables)
    assert requests(lab).count("/channels/") == asked + 1
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_33_5)
    assert lab.kubectl("get configmap from-before")


def test_adoption_restarts_nothing(lab):
    lab.control("wipe", *NODES)
    for node, role in zip(NODES, CONFIGS, strict=True):
        own = {f"{ETC}/config.yaml": COMMON + CONFIGS[role], f"/etc/default/rke2-{role}": "GOGC=80\nNO_PROXY=.lab\n"}
        for path, text in (FILES | own).items():
            lab.sh(node, f"install -D -m 644 /dev/stdin {path}", text.encode())
        lab.sh(
            node,
            f"cd /srv/releases/{V1_33_4} && tar -xf rke2.linux-*.tar.gz -C /usr/local"
            f" && cp rke2-images.linux-*.tar.zst {DATA}/agent/images && systemctl enable --now rke2-{role}",
        )
    names = {"named-by-hand", "agent-1"}
    eventually(lambda: set(lab.ready_nodes()) == names)
    lab.sh("server-1", f"echo server: https://server-1:9345 >>{ETC}/config.yaml")
    before = lab.pids(*NODES)

    assert "planted-" not in lab.play(ADOPT, "-vvv", "--diff").output.split("PLAY [", 1)[1]
    assert not lab.play(ADOPT).changed_hosts
    assert lab.pids(*NODES) == before
    assert set(lab.ready_nodes()) == names
    assert "team-server" in lab.sh("server-1", f"cat {DATA}/server/manifests/team.yaml")
    assert "replicaCount: 2" in lab.sh("server-1", f"cat {DATA}/server/manifests/rke2-ingress-nginx-config.yaml")
    assert "by RKE2" in lab.sh("agent-1", f"cat {DATA}/agent/pod-manifests/pod.yaml {DATA}/agent/images/.cache.json")


def test_a_change_of_the_kubelets_config_restarts_the_node(lab):
    before = lab.pids("agent-1")
    lab.play(ADOPT, "--limit", "agent-1", rke2_kubelet_config={"maxPods": 200})
    assert lab.pids("agent-1") != before
