"""A lab's closed network, and the proof that traffic to its nodes stays on this machine."""

import json
from ipaddress import IPv4Network, ip_network
from pathlib import Path

from .host import PODMAN, LabError, attempt, run
from .model import Lab, network_name

LAB_RANGE = IPv4Network("10.213.0.0/16")


def free_number() -> int:
    """The third octet of a /24 that nothing routes. Every lab has a route, even with all its nodes off."""
    routes = json.loads(run("ip", "-json", "-4", "route", "show"))
    taken = [ip_network(route["dst"]) for route in routes if route["dst"] != "default"]
    for network in json.loads(run(*PODMAN, "network", "ls", "--format=json")):
        taken += [ip_network(subnet["subnet"]) for subnet in network.get("subnets", [])]
    for number, subnet in enumerate(LAB_RANGE.subnets(new_prefix=24)):
        if number > 0 and not any(subnet.overlaps(other) for other in taken):
            return number
    raise LabError(f"this machine already routes all of {LAB_RANGE}")


def create(lab: Lab) -> None:
    name = network_name(lab.name)
    run(*PODMAN, "network", "create", "--internal", "--disable-dns", f"--subnet={lab.subnet}", name)
    _fence(lab.subnet, "replace")


def attach_host(lab: Lab) -> None:
    """Gives this machine an address on the bridge, which podman makes when the first node starts."""
    bridge = run(*PODMAN, "network", "inspect", "--format={{.NetworkInterface}}", network_name(lab.name)).strip()
    _fence(lab.subnet, "replace")
    Path(f"/proc/sys/net/ipv4/conf/{bridge}/forwarding").write_text("0")
    run("ip", "address", "replace", f"{lab.ip(1)}/24", "dev", bridge)
    for node, address in lab.nodes.items():
        (route,) = json.loads(run("ip", "-json", "route", "get", address))
        if route.get("dev") != bridge or "gateway" in route:
            raise LabError(f"the route to {node} ({address}) is by {route.get('dev')}, not the lab's bridge {bridge}")


def remove(name: str) -> None:
    found = attempt(*PODMAN, "network", "inspect", "--format={{(index .Subnets 0).Subnet}}", network_name(name))
    if found.returncode == 0:
        run(*PODMAN, "network", "rm", network_name(name))
        _fence(found.stdout.strip(), "replace")
        _fence(found.stdout.strip(), "delete")


def _fence(subnet: str, action: str) -> None:
    """While the bridge is gone, this route keeps a connection to a node from leaving by the default route."""
    run("ip", "route", action, "unreachable", subnet, "metric", "4096")
