"""The files that describe a lab to Ansible and to its own nodes."""

import json
import shlex

from .host import run
from .model import BALANCER, Lab, sockets_folder

HAPROXY_DEFAULTS = """\
global
    maxconn 1000
    nbthread 1

defaults
    mode tcp
    timeout connect 1s
    timeout client 1h
    timeout server 1h
    retries 3
    option redispatch 1
    default-server check inter 1s downinter 200ms rise 1 fall 1 on-marked-down shutdown-sessions
"""


def write(lab: Lab) -> None:
    key = lab.folder / "id_ed25519"
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", key)
    (lab.folder / "inventory.yml").write_text(_inventory(lab))
    for_nodes = lab.folder / "config"
    for_nodes.mkdir()
    (for_nodes / "authorized_keys").write_text(key.with_suffix(".pub").read_text())
    (for_nodes / "gateway").write_text(lab.ip(254))
    (for_nodes / "hosts").write_text(_hosts(lab))
    (for_nodes / "haproxy.cfg").write_text(_haproxy(lab))


def _inventory(lab: Lab) -> str:
    ssh_options = (
        "ControlMaster=auto",
        "ControlPersist=120s",
        f"ControlPath={sockets_folder(lab.name)}/%h-%r",
        "UserKnownHostsFile=/dev/null",
        "IdentitiesOnly=yes",
        "KexAlgorithms=curve25519-sha256",
        "ServerAliveInterval=5",
        "LogLevel=ERROR",
    )
    variables = {
        "ansible_user": "root",
        "ansible_ssh_private_key_file": str(lab.folder / "id_ed25519"),
        "ansible_ssh_args": shlex.join(["-F", "none", *(f"-o{option}" for option in ssh_options)]),
        "ansible_ssh_host_key_checking": False,
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
        "lab_name": lab.name,
        "lab_balancer": lab.nodes[BALANCER],
        "lab_releases": lab.releases,
    }
    lines = ["---", "all:", "  vars:", *(f"    {key}: {json.dumps(value)}" for key, value in variables.items())]
    lines += ["k8s_cluster:", "  children:", "    masters:", "    workers:"]
    groups = {"masters": lab.servers, "workers": lab.agents, "balancers": {BALANCER: lab.nodes[BALANCER]}}
    for group, nodes in groups.items():
        lines += [f"{group}:", "  hosts:" if nodes else "  hosts: {}"]
        for node, address in nodes.items():
            lines += [f"    {node}:", f"      ansible_host: {address}", f"      lab_address: {address}"]
    return "\n".join(lines) + "\n"


def _hosts(lab: Lab) -> str:
    lines = ["127.0.0.1 localhost", "::1 localhost"]
    lines += [f"{address} {node} {node}.lab" for node, address in lab.nodes.items()]
    return "\n".join(lines) + "\n"


def _haproxy(lab: Lab) -> str:
    text = HAPROXY_DEFAULTS
    for service, port in (("supervisor", 9345), ("apiserver", 6443)):
        text += f"\nlisten {service}\n    bind :{port}\n"
        text += "".join(f"    server {node} {address}:{port}\n" for node, address in lab.servers.items())
    return text
