"""A lab for the length of one measurement."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
LAB = REPO / "molecule/lab/lab"
VERSION = "v1.33.4+rke2r1"


def command(node: str, script: str) -> list[str]:
    return [str(LAB), "exec", "bench", node, "--", "sh", "-ec", script]


def sh(node: str, script: str, stdin: bytes = b"") -> str:
    return subprocess.run(command(node, script), input=stdin, stdout=subprocess.PIPE, check=True).stdout.decode()


def carry_in(node: str, file: Path) -> None:
    sh(node, f"install /dev/stdin /root/{file.name}", file.read_bytes())


def play(content: Mapping[str, object], *options: str) -> None:
    """Runs one play, with the checkout's ansible.cfg."""
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as playbook:
        json.dump([content], playbook)
        playbook.flush()
        settings = {"ANSIBLE_CONFIG": str(REPO / "ansible.cfg"), "ANSIBLE_ACTION_PLUGINS": str(REPO / "plugins/action")}
        done = subprocess.run(
            ["ansible-playbook", "-i", REPO / ".lab/bench/inventory.yml", playbook.name, *options],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode != 0:
        raise SystemExit(f"{done.stdout[-4000:]}{done.stderr[-2000:]}\nbench: the play failed")


@contextmanager
def empty(servers: int, agents: int) -> Iterator[None]:
    size = ["--servers", str(servers), "--agents", str(agents)]
    subprocess.run([LAB, "up", "bench", *size], stdout=subprocess.DEVNULL, check=True)
    try:
        yield
    finally:
        subprocess.run([LAB, "down", "bench"], stdout=subprocess.DEVNULL, check=True)
