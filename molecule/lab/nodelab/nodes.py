"""One container per node: making it, power, and running commands in it."""

import socket
import time

from .host import CACHE, PODMAN, LabError, attempt, run
from .model import BALANCER, Lab, network_name, sockets_folder

PROGRAMS = ("etcd", "etcdctl", "etcdutl", "kube-apiserver", "kubectl", "kubelet")
BOOT_SECONDS = 60


def create(lab: Lab, node: str) -> None:
    mounts = {CACHE / "bin" / program: f"/opt/lab/bin/{program}" for program in PROGRAMS}
    for program in mounts:
        if not program.exists():
            raise LabError(f"{program} is not installed; run scripts/setup.sh")
    mounts[lab.folder / "config"] = "/opt/lab/config"
    run(
        *PODMAN,
        "run",
        "--detach",
        "--pull=never",
        f"--name={lab.container(node)}",
        f"--hostname={node}",
        f"--label=drover.lab={lab.name}",
        f"--network={network_name(lab.name)}:ip={lab.nodes[node]},mac={_mac(lab.nodes[node])}",
        "--dns=none",
        "--no-hosts",
        "--http-proxy=false",
        "--systemd=always",
        "--cap-add=NET_ADMIN,NET_RAW,SYS_ADMIN,SYS_PTRACE,AUDIT_WRITE",
        # podman's own defaults can be above what the host allows.
        "--ulimit=nofile=16384:16384",
        "--ulimit=nproc=8192:8192",
        f"--volume={lab.releases}:/srv/releases:ro",
        *(f"--volume={source.resolve()}:{target}:ro" for source, target in mounts.items()),
        *(["--volume=/usr/local"] if node in lab.own_usr_local else []),
        lab.image,
        "/sbin/init",
    )


def power_on(lab: Lab, node: str) -> None:
    run(*PODMAN, "start", lab.container(node))


def power_off(lab: Lab, node: str) -> None:
    run(*PODMAN, "stop", "--time=0", lab.container(node))
    _hang_up(lab.name, f"{lab.nodes[node]}-*")


def remove(lab: Lab, node: str) -> None:
    power_off(lab, node)
    run(*PODMAN, "rm", "--force", "--volumes", lab.container(node))


def remove_all(name: str) -> None:
    _hang_up(name, "*")
    if containers := run(*PODMAN, "ps", "--all", "--quiet", f"--filter=label=drover.lab={name}").split():
        run(*PODMAN, "rm", "--force", "--time=0", "--volumes", *containers)


def wait_for_boot(lab: Lab, node: str) -> None:
    """Call this only once the route to the node has been checked."""
    deadline = time.monotonic() + BOOT_SECONDS
    for port in (22, 9345) if node == BALANCER else (22,):
        while not _accepts(lab.nodes[node], port):
            if time.monotonic() > deadline:
                raise LabError(f"{node} did not open port {port} within {BOOT_SECONDS} s")
            time.sleep(0.05)


def command_line(lab: Lab, node: str, *command: str, terminal: bool = False) -> list[str]:
    return [*PODMAN, "exec", "--interactive", *(["--tty"] if terminal else []), lab.container(node), *command]


def _accepts(address: str, port: int) -> bool:
    with socket.socket() as connection:
        connection.settimeout(1)
        return connection.connect_ex((address, port)) == 0


def _mac(address: str) -> str:
    """The same after a wipe or a power cycle, so that no neighbour keeps a stale one."""
    return "02:00:" + bytes(map(int, address.split("."))).hex(":")


def _hang_up(name: str, pattern: str) -> None:
    """Ends shared SSH connections, which would otherwise hang on a node that is gone."""
    for control in sockets_folder(name).glob(pattern):
        attempt("ssh", "-F", "none", "-O", "exit", "-S", control, "lab")
