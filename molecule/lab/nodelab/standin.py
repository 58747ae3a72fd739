"""Compiles the stand-in once, and stamps a version into copies of it."""

import hashlib
import os
import platform
from pathlib import Path

from .host import BUILDS, CACHE, SOURCE, LabError, run

CRATE = SOURCE / "standin"
# The room that standin/src/version.rs keeps: Go's build info, then the fields that the program itself reads.
PLACEHOLDER = b"<unstamped build info>"
BUILD_INFO_SIZE = 896
FIELDS_SIZE = 128
GO_VERSION = "go1.24.6 X:boringcrypto"
# Go's linker puts these around the module information.
MODULE_START = bytes.fromhex("3077af0c9274080241e1c107e6d618e6")
MODULE_END = bytes.fromhex("f932433186182072008242104116d8f2")


def sources() -> list[Path]:
    return [CRATE / "Cargo.toml", CRATE / "Cargo.lock", *(CRATE / "src").iterdir()]


def build() -> bytes:
    target = f"{platform.machine()}-unknown-linux-gnu"
    run(
        "env",
        f"PATH={CACHE / 'bin'}:{os.environ['PATH']}",
        "RUSTFLAGS=-C target-feature=+crt-static",
        "cargo",
        "build",
        "--release",
        "--locked",
        f"--target={target}",
        f"--manifest-path={CRATE / 'Cargo.toml'}",
        f"--target-dir={BUILDS / 'target'}",
        timeout=1200,
    )
    return (BUILDS / "target" / target / "release/rke2").read_bytes()


def stamp(executable: bytes, version: str) -> bytes:
    if executable.count(PLACEHOLDER) != 1:
        raise LabError("the stand-in has no single place for its build info")
    commit = hashlib.sha256(version.encode()).hexdigest()[:40]
    fields = f"{version}\n{commit}\n{GO_VERSION}\n".encode()
    section = _build_info(version, commit).ljust(BUILD_INFO_SIZE, b"\0") + fields.ljust(FIELDS_SIZE, b"\0")
    start = executable.index(PLACEHOLDER)
    return executable[:start] + section + executable[start + BUILD_INFO_SIZE + FIELDS_SIZE :]


def _build_info(version: str, commit: str) -> bytes:
    """The inline format of Go 1.18 and later."""
    variables = {
        "k3s-io/k3s/pkg/version.GitCommit": commit,
        "k3s-io/k3s/pkg/version.Program": "rke2",
        "k3s-io/k3s/pkg/version.Version": version,
        "rancher/rke2/pkg/images.DefaultRuntimeImage": f"rancher/rke2-runtime:{version.replace('+', '-')}",
    }
    flags = " ".join(f"-X github.com/{name}={value}" for name, value in variables.items())
    module = (
        "path\tgithub.com/rancher/rke2\n"
        "mod\tgithub.com/rancher/rke2\t(devel)\t\n"
        "build\t-compiler=gc\n"
        f'build\t-ldflags="{flags} -extldflags \\"-static\\""\n'
        "build\tGOOS=linux\n"
    )
    header = b"\xff Go buildinf:\x08\x02".ljust(32, b"\0")
    return header + _with_length(GO_VERSION.encode()) + _with_length(MODULE_START + module.encode() + MODULE_END)


def _with_length(text: bytes) -> bytes:
    varint = bytearray()
    length = len(text)
    while length >= 0x80:
        varint.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*varint, length]) + text
