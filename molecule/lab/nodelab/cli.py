"""Makes and controls labs: clusters of systemd containers on a closed network."""

import argparse
import os
import re
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from . import image, model, network, nodes, releases, settings, status
from .host import LABS, LabError, lock
from .model import Lab

NODE_COMMANDS = {
    "wipe": "give a node an empty disk; it keeps its name and address",
    "stop": "cut a node's power; it keeps its disk",
    "start": "power a node on",
    "exec": "run a command on a node, as root",
}


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly under `| head`.
    options = _parser().parse_args()
    try:
        if os.geteuid() != 0:
            raise LabError("the lab needs root")
        _dispatch(options)
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    return 0


def _dispatch(options: argparse.Namespace) -> None:
    match options.action:
        case "build":
            print(_build()[1])
        case "up":
            _up(options.name, options.servers, options.agents, options.own_usr_local)
        case "down":
            _down(options.name)
        case "status":
            status.show(model.load(options.name))
        case "stop":
            nodes.power_off(model.load(options.name), options.node)
        case "start" | "wipe":
            lab = model.load(options.name)
            if options.action == "wipe":
                nodes.remove(lab, options.node)
                nodes.create(lab, options.node)
            else:
                nodes.power_on(lab, options.node)
            _reach(lab, [options.node])
        case "exec":
            terminal = sys.stdin.isatty() and sys.stdout.isatty()
            line = nodes.command_line(model.load(options.name), options.node, *options.command, terminal=terminal)
            os.execvp(line[0], line)


def _build() -> tuple[str, Path]:
    with ThreadPoolExecutor() as pool:
        node_image = pool.submit(image.ensure)
        folder = releases.ensure()
        return node_image.result(), folder


def _up(name: str, servers: int, agents: int, own_usr_local: list[str]) -> None:
    node_image, folder = _build()
    describe = partial(Lab, name, server_count=servers, agent_count=agents, own_usr_local=own_usr_local)
    describe = partial(describe, image=node_image, releases=str(folder))
    # Refuse a misspelt node before an existing lab is replaced.
    for node in own_usr_local:
        describe(0).container(node)
    _down(name)
    try:
        with lock("network"):
            lab = describe(network.free_number())
            network.create(lab)
        lab.save()
        settings.write(lab)
        with ThreadPoolExecutor(len(lab.nodes)) as pool:
            list(pool.map(partial(nodes.create, lab), lab.nodes))
        _reach(lab, list(lab.nodes))
    except LabError:
        _down(name)
        raise
    print(f"lab {name} is up on {lab.subnet}; its inventory is {lab.folder / 'inventory.yml'}")


def _reach(lab: Lab, booting: list[str]) -> None:
    network.attach_host(lab)
    model.sockets_folder(lab.name).mkdir(mode=0o700, parents=True, exist_ok=True)
    for node in booting:
        nodes.wait_for_boot(lab, node)


def _down(name: str) -> None:
    nodes.remove_all(name)
    with lock("network"):
        network.remove(name)
    for folder in (LABS / name, model.sockets_folder(name)):
        shutil.rmtree(folder, ignore_errors=True)


def _lab_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", text):
        raise argparse.ArgumentTypeError("use up to 32 lower-case letters, digits, dashes and underscores")
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lab", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)

    def on_a_lab(action: str, summary: str) -> argparse.ArgumentParser:
        command = actions.add_parser(action, help=summary, description=summary)
        command.add_argument("name", type=_lab_name)
        return command

    actions.add_parser("build", help="build the node image and the releases, and print the releases' folder")
    up = on_a_lab("up", "make fresh nodes, replacing a lab of the same name")
    up.add_argument("--servers", type=int, choices=range(1, 10), default=3, metavar="1..9")
    up.add_argument("--agents", type=int, choices=range(100), default=2, metavar="0..99")
    up.add_argument("--own-usr-local", action="append", default=[], metavar="NODE", help="mount /usr/local apart")
    on_a_lab("down", "remove the nodes, the network and the inventory")
    on_a_lab("status", "print the Nodes and the etcd members")
    for action, summary in NODE_COMMANDS.items():
        command = on_a_lab(action, summary)
        command.add_argument("node")
        if action == "exec":
            command.add_argument("command", nargs=argparse.REMAINDER)
    return parser
