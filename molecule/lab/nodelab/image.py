"""The image that every node boots."""

import sys
import tempfile
from pathlib import Path

from .host import BUILDS, PODMAN, SOURCE, attempt, fingerprint, lock, run

PACKAGES = (
    "systemd,systemd-sysv,dbus,openssh-server,python3,sudo,nftables,iptables,iproute2,procps,strace,curl,zstd,haproxy,"
    "keepalived,python3-apt,rpm,dnf"
)


def ensure() -> str:
    """Builds the image unless it exists, and returns its name."""
    name = f"localhost/drover-node:{fingerprint([Path(__file__).resolve(), *(SOURCE / 'node').iterdir()])}"
    with lock("image"):
        if attempt(*PODMAN, "image", "exists", name).returncode != 0:
            print("lab: building the node image", file=sys.stderr)
            _build(name)
    return name


def _build(name: str) -> None:
    with tempfile.TemporaryDirectory(dir=BUILDS) as folder:
        archive = Path(folder) / "node.tar"
        run(
            "mmdebstrap",
            "--variant=apt",
            f"--include={PACKAGES}",
            "--dpkgopt=force-unsafe-io",
            f"--customize-hook={SOURCE / 'node/customize.sh'}",
            "bookworm",
            archive,
            timeout=1200,
        )
        run(*PODMAN, "import", "--quiet", archive, name, timeout=600)
