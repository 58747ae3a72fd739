import json
import time

import pytest
from shared.driver import V1_33_4, eventually, ids

TOKEN = "planted-lab-secret"
JOIN = {"server": "https://balancer:9345", "token": TOKEN}
NODES = ["server-1", "server-2", "agent-1"]

# Runs both modules over and over, from the moment that the node has a config.
SAMPLER = """
until [ -e /root/stop ]; do
    [ -e /etc/rancher/rke2/config.yaml ] && for module in rke2_preflight rke2_diagnose; do
        /root/$module --json role=$1
    done
    sleep 0.3
done >/root/samples
"""


def role_of(node):
    return node.split("-")[0]


def first_error_before(lab, node, config):
    play = lab.try_play("site", "--limit", node, rke2_node_config=config)
    assert play.code != 0
    assert "remedy:" in play.output
    assert TOKEN not in play.output
    assert lab.pids(node) == {node: 0}
    return play.first_error


def start_regardless(lab, node, config, timeout=40):
    """Starts the node with every check waived, and returns what the wait and the diagnosis say."""
    role = role_of(node)
    lab.module(node, "rke2_install", src=f"/srv/releases/{V1_33_4}")
    lab.sh(node, "install -D /dev/stdin /etc/rancher/rke2/config.yaml", json.dumps(config).encode())
    lab.module(node, "rke2_service", role=role, state="restarted")
    return lab.module(node, "rke2_service_wait", role=role, wait_for="node_ready", timeout=timeout)


def reset(lab, node):
    assert not lab.module(node, "rke2_install", state="absent", delete_data=True).get("failed")


def assert_named_early(lab, node, config, fault):
    reply = start_regardless(lab, node, config)
    assert ids(reply)[0] == fault
    assert "service.timeout" not in ids(reply)
    assert reply["elapsed"] < 15
    assert ids(lab.module(node, "rke2_diagnose", role=role_of(node)))[0] == fault
    assert TOKEN not in json.dumps(reply)


@pytest.fixture(scope="module")
def foreign_token(lab):
    """The token of another cluster, which lives on server-2 just long enough."""
    assert start_regardless(lab, "server-2", {"token": TOKEN})["findings"] == []
    token = lab.sh("server-2", "cat /var/lib/rancher/rke2/server/token")
    reset(lab, "server-2")
    return token


def test_a_nat_address_as_node_ip(lab):
    config = {"node-ip": lab.address("balancer")}
    assert first_error_before(lab, "server-1", config) == "host.node_ip_not_local"
    assert_named_early(lab, "server-1", config, "host.node_ip_not_local")
    assert "cannot assign requested address" in lab.sh("server-1", "cat /var/log/pods/*etcd*/etcd/*.log")
    reset(lab, "server-1")


def test_the_first_server_comes_up(lab, foreign_token):
    lab.play("site", "--limit", "server-1")
    assert lab.voters() == ["server-1"]


@pytest.mark.parametrize(
    ("config", "fault"),
    [
        ({"server": "https://balancer.lab:9345"}, "join.tls_san"),
        ({"token": "not-the-secret"}, "join.token_rejected"),
        ({"token": "foreign"}, "join.ca_mismatch"),
        ({"server": "https://balancer:6443"}, "config.server_url"),
    ],
)
def test_a_server_that_cannot_join(lab, foreign_token, config, fault):
    config = {"token": foreign_token} if config.get("token") == "foreign" else config
    assert first_error_before(lab, "server-2", config) == fault
    assert_named_early(lab, "server-2", JOIN | config, fault)
    lab.sh("server-2", "systemctl stop rke2-server")


def test_a_fresh_server_that_points_at_a_peer_that_is_not_up(lab):
    config = {"server": "https://agent-1:9345"}
    assert first_error_before(lab, "server-2", config) == "join.unreachable"
    # The peer may yet come up, so this is waited for to the deadline.
    assert ids(start_regardless(lab, "server-2", JOIN | config, timeout=3)) == ["join.unreachable", "service.timeout"]
    lab.sh("server-2", "systemctl stop rke2-server")


def test_an_underscore_in_the_node_name(lab):
    config = {"node-name": "agent_1"}
    assert first_error_before(lab, "agent-1", config) == "config.node_name"
    assert_named_early(lab, "agent-1", JOIN | config, "config.node_name")
    reset(lab, "agent-1")


def test_a_reimaged_agents_node_password(lab):
    lab.play("site", "--limit", "agent-1")
    lab.control("wipe", "agent-1")
    # Nothing can show this before the start: asking would register the new password.
    assert lab.try_play("site", "--limit", "agent-1").first_error == "join.node_password"
    assert_named_early(lab, "agent-1", JOIN, "join.node_password")
    lab.play("site", "--limit", "agent-1", rke2_replace_stale_nodes=True)
    assert "agent-1" in lab.ready_nodes()


def test_port_2380_blocked_while_the_balancer_works(lab):
    rules = "table inet lab { chain in { type filter hook input priority 0; iifname != lo tcp dport 2380 drop; }; }"
    for node in ["server-1", "server-2"]:
        lab.sh(node, "nft -f -", rules.encode())
    assert first_error_before(lab, "server-2", {}) == "join.peer_unreachable"
    # A pending learner is normal for a while, so this too is waited for.
    assert ids(start_regardless(lab, "server-2", JOIN, timeout=8))[0] == "join.peer_unreachable"
    assert ids(lab.module("server-2", "rke2_diagnose"))[0] == "join.peer_unreachable"


def test_a_healthy_install_raises_no_alarm_at_any_moment(lab):
    lab.control("wipe", *NODES)
    for node in NODES:
        for module in ["rke2_preflight", "rke2_diagnose"]:
            lab.carry_in(node, module)
        lab.sh(
            node, f"cat >/root/sampler; systemd-run --unit sampler sh /root/sampler {role_of(node)}", SAMPLER.encode()
        )
    lab.play("site")
    time.sleep(1)
    for node in NODES:
        lab.sh(node, "touch /root/stop")
        eventually(lambda node=node: lab.sh(node, "systemctl is-active sampler", check=False) != "active")
        samples = [json.loads(line) for line in lab.sh(node, "cat /root/samples").splitlines()]
        assert len(samples) >= 4
        alarms = [it for sample in samples for it in sample["findings"] if it["severity"] != "info"]
        # The lab's machine may be smaller than RKE2 asks for.
        assert [it for it in alarms if (it["id"], it["severity"]) != ("host.resources", "warning")] == []


def test_a_support_bundle_holds_no_token(lab, tmp_path):
    lab.play("diagnose", "--limit", "server-2", rke2_diagnose_bundles=str(tmp_path))
    content = lab.sh("server-2", "tar -xzO", (tmp_path / "server-2.tar.gz").read_bytes())
    assert "Starting rke2" in content
    assert TOKEN not in content
