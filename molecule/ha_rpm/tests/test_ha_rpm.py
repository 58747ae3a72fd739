"""A cluster behind keepalived. server-3 gets RPMs from a repository, and agent-1 from files."""

import json
from pathlib import Path

import pytest
from ha_rpm import packages
from shared.driver import V1_33_4, V1_33_5, eventually

SERVERS = ["server-1", "server-2", "server-3"]
VIP_ALONE = Path(__file__).parents[1] / "vip_alone.yml"
MANIFESTS = "/var/lib/rancher/rke2/server/manifests"


@pytest.fixture(scope="module", autouse=True)
def repository(lab):
    releases = Path(lab.variables["lab_releases"])
    packages.publish([releases / V1_33_4, releases / V1_33_5], lab.inventory.parent / "config/rpm")
    lab.sh("balancer", "systemd-run python3 -m http.server --directory /opt/lab/config/rpm 8080")


def fixed_address(lab):
    return lab.variables["lab_balancer"].rsplit(".", 1)[0] + ".100"


def holders(lab, servers=SERVERS):
    return [server for server in servers if lab.sh(server, f"ip -o address show to {fixed_address(lab)}")]


def rpms(lab, node):
    return sorted(lab.sh(node, "rpm -qa --qf '%{name}-%{version} ' 'rke2-*'").split())


def starts(lab, node):
    return int(lab.sh(node, "journalctl -u 'rke2-*' | grep -c 'Starting rke2 '"))


def test_servers_join_at_an_address_that_only_the_founder_ever_held(lab):
    lab.play("site", "--limit", "masters")
    assert lab.voters() == SERVERS
    assert holders(lab) == ["server-1"]
    for joiner in SERVERS[1:]:
        assert fixed_address(lab) in lab.sh(joiner, "grep ^server: /etc/rancher/rke2/config.yaml")
        assert "Entering MASTER" not in lab.sh(joiner, "journalctl -u keepalived")


def test_the_version_is_pinned_and_a_routine_upgrade_leaves_it(lab):
    lab.sh("server-3", "dnf upgrade -y --repofrompath os,/opt/lab/config/rpm/rke2/stable/common/centos/9/noarch")
    assert rpms(lab, "server-3") == ["rke2-common-1.33.4~rke2r1", "rke2-selinux-0.1", "rke2-server-1.33.4~rke2r1"]


def test_an_upgrade_restarts_once_and_keeps_the_peers_outside_the_limit(lab):
    config = lab.sh("server-3", "cat /etc/keepalived/keepalived.conf")
    lab.play("site", "--limit", "server-3", rke2_version=V1_33_5)
    assert lab.ready_nodes()["server-3"] == V1_33_5
    assert "rke2-server-1.33.5~rke2r1" in rpms(lab, "server-3")
    lab.sh("server-3", "test -e /run/scriptlet-ran")
    assert starts(lab, "server-3") == 2
    assert lab.sh("server-3", "cat /etc/keepalived/keepalived.conf") == config


def test_an_rpm_over_a_tarball_is_refused(lab):
    play = lab.try_play(
        "site", "--limit", "server-2", rke2_version=V1_33_5, rke2_install_method="rpm", rke2_ha_mode=False
    )
    assert play.first_error == "install.method_conflict"
    assert lab.sh("server-2", "ls /etc/yum.repos.d") == ""


def test_the_address_leaves_a_stopped_holder_and_an_agent_still_joins(lab):
    lab.sh("server-1", "systemctl stop rke2-server")
    # The address is never taken back, so whichever peer notices first keeps it, whatever its priority.
    eventually(lambda: holders(lab) in (["server-2"], ["server-3"]))
    lab.play("site", "--limit", "agent-1")
    assert lab.ready_nodes("server-2")["agent-1"] == V1_33_4
    assert rpms(lab, "agent-1") == ["rke2-agent-1.33.4~rke2r1", "rke2-common-1.33.4~rke2r1", "rke2-selinux-0.1"]


def test_an_rpm_node_is_not_uninstalled(lab):
    assert lab.try_play("uninstall", "--limit", "agent-1").first_error == "install.method_conflict"


def test_the_api_accepts_the_kube_vip_manifests_and_text_stays_text(lab):
    text = 'a: "b" # c\n- \\d'
    lab.play(
        VIP_ALONE,
        "--limit",
        "server-2",
        rke2_ha_mode_keepalived=False,
        rke2_ha_mode_kubevip=True,
        rke2_interface="010",
        rke2_kubevip_svc_enable="no",
        rke2_kubevip_args=[{"param": "note", "value": text}, {"param": "port", "value": 7443}],
        rke2_kubevip_daemonset_resources={"requests": {"memory": "40Mi"}},
        rke2_loadbalancer_ip_range={"range-global": text},
    )
    applied = lab.kubectl(f"apply --server-side --validate=strict -o json -f {MANIFESTS}", "server-2")
    objects = {item["kind"]: item for item in json.loads(applied)["items"]}
    assert {"DaemonSet", "StatefulSet", "ClusterRoleBinding"} < set(objects)
    assert objects["ConfigMap"]["data"] == {"range-global": text}
    (container,) = objects["DaemonSet"]["spec"]["template"]["spec"]["containers"]
    env = {variable["name"]: variable.get("value") for variable in container["env"]}
    wanted = {
        "address": fixed_address(lab),
        "vip_interface": "010",
        "svc_enable": "false",
        "note": text,
        "port": "7443",
    }
    assert wanted.items() <= env.items()


def test_the_address_survives_a_power_cut(lab):
    (holder,) = holders(lab)
    lab.sh("server-1", "systemctl start rke2-server")
    assert holders(lab) == [holder]
    lab.control("stop", holder)
    eventually(lambda: len(holders(lab, [server for server in SERVERS if server != holder])) == 1)
    eventually(lambda: lab.sh("agent-1", f"curl -skm2 https://{fixed_address(lab)}:9345/ping", check=False) == "pong")
