import itertools
import json
import re

import pytest
from shared.driver import V1_33_4, V1_33_5, V1_34, V1_35, eventually

SERVERS = ["server-1", "server-2", "server-3"]
NODES = [*SERVERS, "agent-1", "agent-2"]
TLS = "/var/lib/rancher/rke2/server/tls"
UPGRADED = {"rke2_version": V1_34}


def versions(lab, node):
    state = lab.module(node, "rke2_install_state")
    return state["version"], state["running_version"]


def run_in_background(lab, node, script):
    start = "cat >/root/job.py; systemd-run --unit job -p StandardOutput=file:/root/job.out python3 /root/job.py"
    lab.sh(node, start, (lab.scenario / script).read_bytes())


def collect(lab, node):
    return set(lab.sh(node, "systemctl stop job; cat /root/job.out").split())


def apply(lab, item):
    lab.kubectl("apply -f -", stdin=json.dumps(item).encode())


@pytest.fixture(scope="module")
def _client_and_watchers(lab):
    for name in ["server-ca.crt", "client-admin.crt", "client-admin.key"]:
        lab.sh("balancer", f"cat >/root/{name}", lab.sh("server-1", f"cat {TLS}/{name}").encode() + b"\n")
    run_in_background(lab, "balancer", "writer.py")
    for server in SERVERS:
        run_in_background(lab, server, "member_watch.py")


@pytest.mark.usefixtures("_client_and_watchers")
def test_a_patch_upgrade_killed_after_a_binary_is_replaced(lab):
    lab.kill_play_at("Write the config", 1, rke2_version=V1_33_5)
    assert versions(lab, "server-1") == (V1_33_5, V1_33_4)
    assert re.search(r"server-1 +server +\S+5\S+ +\S+4\S+ +active +yes +binary", lab.play("status").output)

    lab.play("site", rke2_version=V1_33_5)
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_33_5)
    assert "pre-upgrade" in lab.sh("server-1", "ls /var/lib/rancher/rke2/server/db/snapshots")


def test_a_minor_upgrade_killed_in_the_middle_of_the_restarts(lab):
    assert lab.try_play("site", rke2_version=V1_35).first_error == "version.skew"
    lab.kill_play_at("Wait until the node is Ready", 2, **UPGRADED)
    assert [versions(lab, node)[0] for node in SERVERS] == [V1_34, V1_34, V1_33_5]
    lab.play("site", **UPGRADED)
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_34)


def test_no_write_was_lost_and_quorum_never_dropped(lab):
    acknowledged = collect(lab, "balancer")
    stored = set(lab.kubectl("get configmaps -o jsonpath={..metadata.name}").split())
    assert len(acknowledged) > 50
    assert acknowledged <= stored

    outages = [collect(lab, server) for server in SERVERS]
    assert all(outages), "every member must have been down, or this shows nothing"
    assert not any(one & other for one, other in itertools.combinations(outages, 2))


def test_with_one_server_down_nothing_restarts(lab):
    others = [node for node in NODES if node != "server-3"]
    before = lab.pids(*others)
    # Its etcd member is cut off, but Ansible still reaches it: only the quorum gate can see this.
    rules = "table inet lab { chain in { type filter hook input priority 0; tcp dport { 2379, 2380 } reject; };"
    rules += " chain out { type filter hook output priority 0; tcp dport 2380 reject; }; }"
    lab.sh("server-3", "nft -f -", rules.encode())
    play = lab.try_play("site", rke2_version=V1_35, rke2_quorum_timeout=2)
    assert play.first_error.startswith("etcd.")
    assert "server-3" in play.output[play.output.index("error [") :]

    lab.control("stop", "server-3")
    assert lab.try_play("site", rke2_version=V1_35).first_error == "cluster.unknown_server"
    assert lab.pids(*others) == before
    assert versions(lab, "server-1") == (V1_34, V1_34)
    lab.control("start", "server-3")
    lab.play("site", **UPGRADED)


def test_a_config_that_breaks_the_first_server_never_reaches_the_second(lab):
    before = lab.pids(*NODES[1:])
    for _ in range(2):
        broken = {"kubelet-arg": ["no-such-flag=1"]}
        assert lab.try_play("site", rke2_server_config=broken, **UPGRADED).first_error == "kubelet.exited"
        assert "no-such-flag" not in lab.sh("server-2", "cat /etc/rancher/rke2/config.yaml")
    assert lab.play("site", **UPGRADED).changed_hosts == {"server-1"}
    assert lab.pids(*before) == before


def test_after_a_full_outage_one_run_brings_all_servers_back(lab):
    for server in SERVERS:
        lab.sh(server, "/usr/local/bin/rke2-killall.sh")
    assert "start servers server-1, server-2, server-3 together" in lab.play("site", **UPGRADED).output
    assert lab.voters() == SERVERS


def test_a_wiped_first_server_never_founds_a_second_cluster(lab):
    lab.control("wipe", "server-1")
    for server in SERVERS[1:]:
        lab.sh(server, "systemctl stop ssh; pkill sshd", check=False)
    assert lab.try_play("site", **UPGRADED).first_error == "cluster.unknown_server"

    for server in SERVERS[1:]:
        lab.sh(server, "systemctl start ssh; systemctl stop rke2-server")
    assert lab.try_play("site", "--limit", "server-1", **UPGRADED).first_error == "cluster.no_server"
    assert lab.module("server-1", "rke2_install_state")["installed"] is False

    assert lab.try_play("site", **UPGRADED).first_error == "join.stale_member"
    assert lab.module("server-1", "rke2_install_state")["has_datastore"] is False


def test_it_rejoins_once_its_stale_member_is_removed(lab):
    lab.play("site", rke2_replace_stale_nodes=True, **UPGRADED)
    assert lab.voters() == SERVERS
    assert "write-1" in lab.kubectl("get configmaps -o name")


def test_a_drain_is_held_by_a_disruption_budget_and_names_it(lab):
    labels = {"app": "guarded"}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "guarded", "uid": "1", "controller": True}
    apply(lab, {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})
    metadata = {"name": "guarded-pod", "labels": labels, "ownerReferences": [owner]}
    spec = {"nodeName": "agent-2", "containers": [{"name": "main", "image": "none"}]}
    apply(lab, {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    lab.kubectl("create poddisruptionbudget keep-one --selector app=guarded --min-available 1")
    status = {"observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1}
    lab.kubectl(f"patch pdb keep-one --subresource status --type merge -p '{json.dumps({'status': status})}'")
    lab.kubectl("wait pod/guarded-pod --for condition=Ready")

    drain = {"rke2_drain_node_during_upgrade": True, "rke2_drain_timeout": 2, **UPGRADED}
    before = lab.pids("agent-2")
    play = lab.try_play("renew_certificates", "--limit", "agent-2", **drain)
    assert (play.code != 0, "keep-one" in play.output, "guarded-pod" in play.output) == (True, True, True)
    assert lab.pids("agent-2") == before

    lab.kubectl("delete pdb keep-one")
    lab.play("renew_certificates", "--limit", "agent-2", **drain)
    assert lab.pids("agent-2") != before
    assert lab.kubectl("get pods -o name") == ""
    assert lab.kubectl("get node agent-2 -o jsonpath={.spec.unschedulable}") == ""


def test_a_removed_agent_joins_again_under_limit_and_no_other_node_changes(lab):
    lab.play("remove_node", rke2_remove_node="agent-2")
    assert "agent-2" not in lab.kubectl("get nodes -o name")
    before = lab.pids(*NODES[:-1])
    # With no token given, it comes from a server that is outside the play.
    assert lab.play("site", "--limit", "agent-2", rke2_token="", **UPGRADED).changed_hosts == {"agent-2"}
    assert lab.pids(*before) == before
    assert "agent-2" in lab.ready_nodes()


def test_a_removed_server_leaves_no_member(lab):
    assert lab.try_play("remove_node", rke2_remove_node="server-3").code != 0
    assert lab.pids("server-3") != {"server-3": 0}
    lab.play("remove_node", rke2_remove_node="server-3", rke2_delete_data=True)
    assert lab.voters() == SERVERS[:2]
    assert "server-3" not in lab.kubectl("get nodes,secrets -A -o name")
    assert lab.sh("server-3", "ls -d /var/lib/rancher/rke2 /usr/local/bin/rke2; pidof etcd", check=False) == ""


def test_an_object_from_before_a_snapshot_is_back_after_a_restore_on_fresh_nodes(lab):
    lab.kubectl("create configmap before-the-snapshot")
    lab.play("snapshot", rke2_snapshot_name="story")
    lab.kubectl("create configmap after-the-snapshot")
    snapshot = lab.sh("server-1", "base64 /var/lib/rancher/rke2/server/db/snapshots/story-*")
    lab.control("wipe", *NODES)
    lab.sh("server-1", "base64 -d >/root/snapshot", snapshot.encode())

    restore = {"rke2_restore_snapshot": "/root/snapshot", **UPGRADED}
    assert lab.try_play("restore", **restore).changed_hosts == set()
    lab.play("restore", rke2_restore_confirm=True, **restore)
    names = lab.kubectl("get configmaps -o name", "server-3")
    assert ("before-the-snapshot" in names, "after-the-snapshot" in names) == (True, False)
    assert lab.voters() == SERVERS
    eventually(lambda: lab.ready_nodes() == dict.fromkeys(NODES, V1_34))

    lab.kubectl("create configmap after-the-restore")
    # A server that joined later has no record of the restore.
    lab.sh("server-2", "rm /var/lib/rancher/rke2/server/drover-restore.json")
    assert lab.play("restore", rke2_restore_confirm=True, **restore).changed_hosts == set()
    assert lab.kubectl("get configmap after-the-restore -o name")


def test_a_restore_in_place_keeps_the_old_data(lab):
    lab.play(
        "restore",
        rke2_restore_snapshot="/root/snapshot",
        rke2_restore_confirm=True,
        rke2_restore_again=True,
        **UPGRADED,
    )
    assert "after-the-restore" not in lab.kubectl("get configmaps -o name", "server-2")
    assert lab.voters() == SERVERS
    for server in SERVERS:
        assert int(lab.sh(server, "find /var/lib/rancher/rke2 -name wal | wc -l")) >= 2
