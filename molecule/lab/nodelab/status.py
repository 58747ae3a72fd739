"""The cluster as the real kube-apiserver and etcd see it."""

from .host import LabError, attempt
from .model import Lab
from .nodes import command_line

NODES = ("kubectl", "--request-timeout=5s", "get", "nodes")
# The data dir differs between servers; the running etcd's own command line names it.
MEMBERS = (
    "sh",
    "-ec",
    """
    config=$(ps -o args= -C etcd | sed -n 's/.*--config-file=//p')
    tls=${config%/db/etcd/config}/tls/etcd
    etcdctl --cacert "$tls/server-ca.crt" --cert "$tls/client.crt" --key "$tls/client.key" \
        --endpoints https://127.0.0.1:2379 --write-out table member list
    """,
)


def show(lab: Lab) -> None:
    print(_first_answer(lab, "kube-apiserver", NODES))
    print(_first_answer(lab, "etcd", MEMBERS), end="")


def _first_answer(lab: Lab, service: str, command: tuple[str, ...]) -> str:
    for server in lab.servers:
        result = attempt(*command_line(lab, server, *command))
        if result.returncode == 0:
            return result.stdout
    raise LabError(f"no server of lab {lab.name} has a working {service}")
