"""Whole runs of the role, single tasks, and the wait."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import lab
from bench.figure import Figure, faster, growth, seconds, under

# Both roles get the same variables.
VARIABLES = {
    "rke2_version": lab.VERSION,
    "rke2_token": "a-secret-for-the-lab",
    "rke2_api_ip": "{{ lab_balancer }}",
    "rke2_airgap_mode": True,
    "rke2_airgap_implementation": "exists",
    "rke2_artifact_path": "/rke2/artifact",
}
OURS = {"hosts": "k8s_cluster", "become": True, "gather_facts": False, "vars": VARIABLES, "roles": ["rke2"]}
STAGE = {
    "hosts": "k8s_cluster",
    "gather_facts": False,
    "tasks": [{"raw": f"mkdir -p /rke2; cp -r /srv/releases/{lab.VERSION} /rke2/artifact"}],
}


def first_and_idle_run(play: dict[str, object], idle_runs: int) -> tuple[float, float]:
    lab.play(STAGE)
    return seconds(lambda: lab.play(play)), seconds(lambda: lab.play(play), idle_runs)


def against_the_peer(peer_role: Path | None, install_sh: Path | None) -> Iterator[Figure]:
    if peer_role:
        baseline, peer = "lablabs.rke2", OURS | {"gather_facts": True, "roles": [str(peer_role.resolve())]}
    else:
        baseline, peer = "our role with no cache", OURS | {"vars": VARIABLES | {"drover_cache": False}}
    with lab.empty(3, 2):
        if install_sh:
            # Where the peer expects it in an air gap.
            for node in ("server-1", "server-2", "server-3", "agent-1", "agent-2"):
                lab.sh(node, "install -m 700 /dev/stdin /var/tmp/rke2.sh", install_sh.read_bytes())
        their_first, their_idle = first_and_idle_run(peer, 1)
    with lab.empty(3, 2):
        first, idle = first_and_idle_run(OURS, 5)
        yield faster("Nothing to change, 3 servers and 2 agents", idle, their_idle, baseline, 10)
        yield faster("First install of that cluster", first, their_first, baseline, 3)
        yield reading_a_node()
        yield under("From Ready to `rke2_service_wait` returning", max(map(wait_delay, range(5))), "s", 0.5)


def reading_a_node() -> Figure:
    def per_round(tasks: list[dict[str, object]], rounds: int) -> float:
        """Ansible's own start is taken out, as the difference from a play with one round."""
        play = {"hosts": "server-1", "gather_facts": False}
        one, many = (seconds(partial(lab.play, play | {"tasks": tasks * n}), 3) for n in (1, rounds + 1))
        return (many - one) / rounds

    binary = "/usr/local/bin/rke2"
    usual: list[dict[str, object]] = [
        {"service_facts": {}},
        {"stat": {"path": binary}},
        {"command": f"{binary} --version"},
    ]
    ours = per_round([{"rke2_install_state": {}}], 30)
    return faster("`rke2_install_state`, cached", ours, per_round(usual, 2), "service_facts, stat and command", 25)


def wait_delay(_: int) -> float:
    """Restarts an agent. A watch on the API sees the new Ready report, and all nodes share one clock."""
    for module in ("rke2_service", "rke2_service_wait"):
        lab.carry_in("agent-1", lab.REPO / "library" / module)
    status = shlex.quote('jsonpath={.status.conditions[?(@.type=="Ready")].status}{"\\n"}')
    watch = f"kubectl get node agent-1 --watch-only -o {status} | while read -r it; do echo $it $(date +%s.%N); done"
    in_background = "systemd-run -qu watch -E HOME=/root -p StandardOutput=truncate:/root/seen sh /root/watch"
    lab.sh("server-1", f"cat >/root/watch; {in_background}; sleep 1", watch.encode())
    restart = "/root/rke2_service state=restarted && /root/rke2_service_wait wait_for=node_ready"
    returned = float(lab.sh("agent-1", f"({restart}) >/dev/null; date +%s.%N"))
    reports = [
        line.split() for line in lab.sh("server-1", "sleep 0.5; systemctl stop watch; cat /root/seen").splitlines()
    ]
    # The last report before the return; the watch may see it a moment after the wait did.
    return returned - max(float(at) for status, at in reports if status == "True" and float(at) < returned + 0.05)


def on_a_large_fleet() -> Iterator[Figure]:
    with lab.empty(3, 47):
        lab.play(STAGE)
        lab.play(OURS)
        fifty = seconds(lambda: lab.play(OURS), 3)
        five = seconds(lambda: lab.play(OURS, "--limit", "masters,agent-1,agent-2"), 3)
    yield growth("Nothing to change, 50 nodes against 5", fifty, five, 10)
