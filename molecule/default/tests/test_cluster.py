"""The installed cluster, and the modules on its live nodes."""

from shared.driver import V1_33_4, V1_33_5, eventually, ids

SERVERS = ["server-1", "server-2", "server-3"]
NODES = [*SERVERS, "agent-1", "agent-2"]
CONFIG = "/etc/rancher/rke2/config.yaml"


def state(lab, node):
    return lab.module(node, "rke2_install_state")


def test_five_nodes_are_ready_and_three_vote(lab):
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_33_4)
    assert lab.voters() == SERVERS


def test_the_nodes_have_no_way_out(lab):
    assert lab.sh("agent-1", "ip -o route show default").split()[2].endswith(".254")


def test_prefix_and_data_dir_are_each_nodes_own(lab):
    assert [state(lab, node)["prefix"] for node in ["agent-1", "agent-2"]] == ["/usr/local", "/opt/rke2"]
    assert state(lab, "server-3")["data_dir"] == "/srv/rke2"
    assert lab.sh("server-3", "ls /srv/rke2/agent/images; test ! -e /var/lib/rancher/rke2/agent")


def test_the_founder_got_its_join_address_without_a_restart(lab):
    founder = state(lab, "server-1")
    assert (founder["server"], founder["restart_required"]) == ("https://balancer.lab:9345", False)
    assert lab.sh("server-1", "journalctl -u rke2-server | grep -c 'Starting rke2 v'") == "1"


def test_the_other_role_cannot_start_under_either_prefix(lab):
    before = lab.pids("agent-1", "agent-2")
    for node in before:
        assert "refused" in lab.sh(node, "systemctl start rke2-server 2>&1", check=False)
        assert ids(lab.module(node, "rke2_service", role="server", state="started")) == ["service.conflict"]
    assert lab.pids(*before) == before


def test_each_goal_is_reached_on_servers_and_agents(lab):
    for node in ["server-3", "agent-2"]:
        for goal in ["active", "supervisor", "api", "node_ready"]:
            assert lab.module(node, "rke2_service_wait", wait_for=goal, timeout=10)["findings"] == []


def test_a_healthy_cluster_has_no_findings(lab):
    for node in ["server-1", "server-3", "agent-2"]:
        for module in ["rke2_preflight", "rke2_diagnose"]:
            # The lab's machine may be smaller than RKE2 asks for.
            assert set(ids(lab.module(node, module))) <= {"host.resources"}


def test_restart_required_follows_the_meaning_of_the_files(lab):
    def reasons(script):
        lab.sh("agent-2", script)
        return state(lab, "agent-2")["restart_reasons"]

    assert reasons(f"cp {CONFIG} /root/config; echo '# a comment' >>{CONFIG}") == []
    assert reasons(f"echo 'node-label: [a=b]' >>{CONFIG}") == ["config"]
    assert reasons(f"cp /root/config {CONFIG}; echo A=b >/etc/default/rke2-agent") == ["environment"]
    assert reasons("rm /etc/default/rke2-agent; echo 'mirrors: {a: {}}' >/etc/rancher/rke2/registries.yaml") == [
        "registries"
    ]
    assert reasons("rm /etc/rancher/rke2/registries.yaml") == []


def test_a_replaced_binary_still_tells_what_runs_and_the_wait_sees_the_restart(lab):
    assert lab.module("agent-2", "rke2_install", src=f"/srv/releases/{V1_33_5}")["changed"]
    found = state(lab, "agent-2")
    assert (found["version"], found["running_version"], found["restart_reasons"]) == (V1_33_5, V1_33_4, ["binary"])
    assert lab.module("agent-2", "rke2_install", src=f"/srv/releases/{V1_33_4}", allow_downgrade=True)["changed"]
    assert state(lab, "agent-2")["restart_required"] is False

    before = lab.pids("agent-2")["agent-2"]
    service, wait = (lab.carry_in("agent-2", module) for module in ["rke2_service", "rke2_service_wait"])
    lab.sh("agent-2", f"{service} state=restarted && {wait} wait_for=node_ready timeout=60")
    assert lab.pids("agent-2")["agent-2"] not in (0, before)
    assert lab.sh("agent-2", "journalctl -u rke2-agent | grep -c 'is up and running'") == "2"


def test_an_agent_with_no_unit_is_installed_with_no_dbus_and_no_token_shown(lab):
    lab.sh("agent-1", "systemctl stop rke2-agent; rm /usr/local/lib/systemd/system/rke2-*.service")
    lab.sh("agent-1", f"rm {CONFIG}; systemctl mask --now dbus.socket dbus.service")
    play = lab.play("site", "-vvv", "--diff")
    assert play.changed_hosts == {"agent-1"}
    assert state(lab, "agent-1")["service"]["active_state"] == "active"
    secret = lab.sh("server-1", "cat /var/lib/rancher/rke2/server/token").rsplit(":", 1)[1]
    assert secret in lab.sh("agent-1", f"cat {CONFIG}")
    assert secret not in play.output


def test_an_agent_with_an_unreachable_server_fails_at_its_deadline(lab):
    lab.sh("agent-2", "systemctl stop rke2-agent; rm -r /var/lib/rancher/rke2/agent/etc")
    lab.module("agent-2", "rke2_config", config={"server": "https://agent-1:9345"}, keep=["token"])
    lab.module("agent-2", "rke2_service", state="started")
    reply = lab.module("agent-2", "rke2_service_wait", wait_for="node_ready", timeout=4)
    assert ids(reply) == ["join.unreachable", "service.timeout"]
    assert reply["elapsed"] >= 4
    assert "waited 4 s for this node to be Ready" in reply["msg"]
    assert "agent-1:9345" in reply["msg"]


def test_a_crash_loop_ends_the_wait_with_its_last_errors(lab):
    drop_in = (
        "[Service]\nRestartSec=300ms\nExecStart=\nExecStart=/bin/sh -c 'echo level=fatal msg=out-of-cheese; exit 1'\n"
    )
    lab.sh("agent-2", "install -D /dev/stdin /etc/systemd/system/rke2-agent.service.d/crash.conf", drop_in.encode())
    lab.sh(
        "agent-2", "printf '[Unit]\\nStartLimitIntervalSec=0\\n' >>/etc/systemd/system/rke2-agent.service.d/crash.conf"
    )
    lab.module("agent-2", "rke2_service", role="agent", state="restarted")
    reply = lab.module("agent-2", "rke2_service_wait", role="agent", timeout=60)
    assert ids(reply) == ["service.crash_loop"]
    assert "out-of-cheese" in reply["msg"]
    lab.module("agent-2", "rke2_service", role="agent", state="stopped")
    eventually(lambda: ids(lab.module("agent-2", "rke2_service_wait", role="agent"))[-1] == "service.stopped")
