"""The machine that runs the lab: its folders, programs and locks."""

import fcntl
import hashlib
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
LABS = SOURCE.parent.parent / ".lab"
CACHE = Path(os.environ.get("DROVER_CACHE") or Path.home() / ".cache/drover").resolve()
BUILDS = CACHE / "lab"
# crun refuses hosts with hybrid cgroups.
PODMAN = ("podman", "--runtime", "runc")


class LabError(Exception):
    """A failure whose message is all that the user needs."""


def attempt(*command: str | Path, timeout: int = 120) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout, check=False
        )
    except FileNotFoundError as error:
        raise LabError(f"{command[0]} is not installed; run scripts/setup.sh") from error
    except subprocess.TimeoutExpired as error:
        raise LabError(str(error)) from error


def run(*command: str | Path, timeout: int = 120) -> str:
    result = attempt(*command, timeout=timeout)
    if result.returncode != 0:
        raise LabError(f"`{' '.join(map(str, command))}` failed:\n{result.stderr.strip()}")
    return result.stdout


@contextmanager
def lock(name: str) -> Iterator[None]:
    BUILDS.mkdir(parents=True, exist_ok=True)
    with (BUILDS / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def fingerprint(paths: Iterable[Path]) -> str:
    """Names a build after the content of its inputs."""
    digest = hashlib.sha256()
    for path in sorted(paths):
        digest.update(f"{path.relative_to(SOURCE)}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:12]
