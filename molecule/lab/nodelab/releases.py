"""Releases of the stand-in, in the layout of RKE2's."""

import gzip
import hashlib
import io
import json
import platform
import shutil
import sys
import tarfile
from pathlib import Path
from string import Template

from . import standin
from .host import BUILDS, SOURCE, fingerprint, lock, run

VERSIONS = ("v1.33.4+rke2r1", "v1.33.5+rke2r1", "v1.34.3+rke2r1", "v1.35.0+rke2r1")
FIRST_BUILD_TIME = 1_756_000_000
ARCH = "arm64" if platform.machine() == "aarch64" else "amd64"
FILES = SOURCE / "release"

CORE_IMAGES = (
    "rke2-runtime",
    "hardened-kubernetes",
    "hardened-etcd",
    "hardened-coredns",
    "hardened-k8s-metrics-server",
    "mirrored-pause",
    "klipper-helm",
    "rke2-cloud-provider",
    "nginx-ingress-controller",
)
BUNDLES = {
    "rke2-images": (*CORE_IMAGES, "hardened-calico", "hardened-flannel"),
    "rke2-images-core": CORE_IMAGES,
    "rke2-images-cilium": ("mirrored-cilium-cilium", "mirrored-cilium-operator-generic", "hardened-cni-plugins"),
}
NM_CLOUD_SETUP_GUARD = "ExecStartPre=/bin/sh -xc '! /usr/bin/systemctl is-enabled --quiet nm-cloud-setup.service'\n"
CIS_SYSCTLS = b"kernel.panic=10\nkernel.panic_on_oops=1\nvm.overcommit_memory=1\nvm.panic_on_oom=0\n"


def ensure() -> Path:
    """Builds the releases unless they exist, and returns the folder that holds one folder per version."""
    code = [SOURCE / "nodelab/releases.py", SOURCE / "nodelab/standin.py"]
    folder = BUILDS / f"releases-{fingerprint([*code, *FILES.iterdir(), *standin.sources()])}"
    with lock("releases"):
        if not folder.exists():
            print("lab: building the stand-in and its releases", file=sys.stderr)
            executable = standin.build()
            staging = folder.with_suffix(".partial")
            shutil.rmtree(staging, ignore_errors=True)
            for version in VERSIONS:
                _write_release(staging / version, version, standin.stamp(executable, version))
            staging.rename(folder)
    return folder


def _write_release(folder: Path, version: str, executable: bytes) -> None:
    folder.mkdir(parents=True)
    built = FIRST_BUILD_TIME + VERSIONS.index(version) * 30 * 86400
    tarball = gzip.compress(_tar(_install_tree(version, executable), built), compresslevel=6, mtime=0)
    (folder / f"rke2.linux-{ARCH}.tar.gz").write_bytes(tarball)
    for bundle, images in BUNDLES.items():
        tags = [f"rancher/{image}:{version.replace('+', '-')}" for image in images]
        archive = folder / f"{bundle}.linux-{ARCH}.tar"
        archive.write_bytes(_tar(_docker_save(tags)))
        run("zstd", "--quiet", "--long=25", "--rm", archive)
        archive.with_suffix(".txt").write_text("".join(f"{tag}\n" for tag in tags))
    digests = [f"{_sha256(path.read_bytes())}  {path.name}\n" for path in sorted(folder.iterdir())]
    (folder / f"sha256sum-{ARCH}.txt").write_text("".join(digests))


def _install_tree(version: str, executable: bytes) -> dict[str, bytes]:
    tree = {
        "bin/rke2": executable,
        "bin/rke2-killall.sh": (FILES / "rke2-killall.sh").read_bytes(),
        "bin/rke2-uninstall.sh": (FILES / "rke2-uninstall.sh").read_bytes(),
        "share/rke2/LICENSE.txt": b"This stand-in is part of Drover, under the Apache License 2.0.\n",
        "share/rke2/rke2-cis-sysctl.conf": CIS_SYSCTLS,
    }
    unit = Template((FILES / "rke2.service.in").read_text())
    # RKE2 dropped the guard in v1.33.7 and v1.34.3.
    guard = NM_CLOUD_SETUP_GUARD if version.startswith("v1.33.") else ""
    for role, other_role in (("server", "agent"), ("agent", "server")):
        text = unit.substitute(role=role, other_role=other_role, guard=guard)
        tree[f"lib/systemd/system/rke2-{role}.service"] = text.encode()
        tree[f"lib/systemd/system/rke2-{role}.env"] = b"HOME=/root\n"
    return tree


def _docker_save(tags: list[str]) -> dict[str, bytes]:
    manifest = []
    blobs: dict[str, bytes] = {}
    for tag in tags:
        layer = _tar({"image": tag.encode()})
        rootfs = {"type": "layers", "diff_ids": [f"sha256:{_sha256(layer)}"]}
        config = json.dumps({"architecture": ARCH, "os": "linux", "rootfs": rootfs}).encode()
        config_path, layer_path = (f"blobs/sha256/{_sha256(blob)}" for blob in (config, layer))
        blobs |= {config_path: config, layer_path: layer}
        manifest.append({"Config": config_path, "RepoTags": [tag], "Layers": [layer_path]})
    return {"manifest.json": json.dumps(manifest).encode(), **blobs}


def _tar(files: dict[str, bytes], mtime: int = 0) -> bytes:
    """Packs the files in order, each after its folders."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in files.items():
            for parent in map(str, reversed(Path(name).parents[:-1])):
                if parent not in archive.getnames():
                    folder = tarfile.TarInfo(parent)
                    folder.type, folder.mode, folder.mtime = tarfile.DIRTYPE, 0o755, mtime
                    archive.addfile(folder)
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), mtime
            member.mode = 0o755 if name.startswith("bin/") else 0o644
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
