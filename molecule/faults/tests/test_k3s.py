"""K3s is not in the lab. A script that fails to join in K3s' words stands in for it."""

import json

from shared.driver import ids

NODE = "server-2"
TOKEN = "planted-k3s-secret"

PROGRAM = """#!/bin/bash
[ "$1" = --version ] && exec echo 'k3s version v1.33.4+k3s1 (0a1b2c3d)'
log() { echo "time=\\"$(date -u +%FT%TZ)\\" level=$1 msg=\\"$2\\""; }
log info 'Starting k3s v1.33.4+k3s1 (0a1b2c3d)'
peer=$(sed -n 's|^server: https://||p' /etc/rancher/k3s/config.yaml)
(: <"/dev/tcp/${peer/://}") 2>/dev/null && exec sleep infinity
log fatal "starting kubernetes: preparing server: failed to get CA certs: dial tcp $peer: connect: connection refused"
exit 1
"""

UNIT = """[Service]
Type=notify
EnvironmentFile=-/etc/systemd/system/k3s.service.env
Restart=always
RestartSec=2
ExecStart=/usr/local/bin/k3s \\
    server \\
    '--cluster-init' \\

"""


def test_a_fresh_first_server_that_points_at_a_peer_that_is_down(lab):
    lab.control("wipe", NODE)
    # An agent listens on 6443 on loopback at most.
    peer = f"{lab.address('agent-1')}:6443"
    for path, content in {
        "/usr/local/bin/k3s": PROGRAM,
        "/etc/systemd/system/k3s.service": UNIT,
        "/etc/systemd/system/k3s.service.env": f"K3S_TOKEN='{TOKEN}'\n",
        "/etc/rancher/k3s/config.yaml": f"server: https://{peer}\n",
    }.items():
        lab.sh(NODE, f"install -D /dev/stdin {path}", content.encode())
    assert lab.module(NODE, "rke2_install_state")["distribution"] == "k3s"

    before = lab.module(NODE, "rke2_preflight")
    assert before["failed"]
    assert ids(before, ["error"]) == ["join.unreachable"]

    lab.sh(NODE, "systemctl daemon-reload; systemctl start --no-block k3s")
    waited = lab.module(NODE, "rke2_service_wait", timeout=3)
    assert waited["failed"]
    assert waited["service"]["name"] == "k3s.service"
    for reply in [before, waited, lab.module(NODE, "rke2_diagnose")]:
        cause = reply["findings"][0]
        assert (cause["id"], cause["severity"]) == ("join.unreachable", "error")
        assert peer in json.dumps(cause)
        assert "cluster-init" in cause["remedy"]
        assert TOKEN not in json.dumps(reply)

    for module, state in [("rke2_service", "stopped"), ("rke2_node", "cordoned"), ("rke2_snapshot", "saved")]:
        refusal = lab.module(NODE, module, state=state)
        assert refusal["failed"]
        assert ids(refusal) == ["install.k3s"]
    lab.sh(NODE, "systemctl stop k3s")
