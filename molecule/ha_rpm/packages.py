"""Signed RPMs of the lab's releases: a repository in upstream's layout, and a folder of files."""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

SPEC = Path(__file__).with_name("rke2.spec")
SIGNER = "lab"


def publish(releases: list[Path], site: Path) -> None:
    """The releases must share their minor version."""
    minor = ".".join(releases[0].name[1:].split(".")[:2])
    cpu = platform.machine()
    folders = {"noarch": site / "rke2/stable/common/centos/9/noarch", cpu: site / f"rke2/stable/{minor}/centos/9/{cpu}"}
    with tempfile.TemporaryDirectory() as work:

        def run(*command: str | Path) -> None:
            subprocess.run(command, env=os.environ | {"GNUPGHOME": work}, check=True, timeout=120)

        for release in releases:
            (tarball,) = release.glob("rke2.linux-*.tar.gz")
            macros = {"_topdir": work, "version": release.name[1:].replace("+", "~"), "tarball": tarball}
            run("rpmbuild", "--quiet", "-bb", *(f"--define={name} {value}" for name, value in macros.items()), SPEC)
        built = Path(work, "RPMS")
        try:
            run("gpg", "--quiet", "--batch", "--passphrase=", "--quick-generate-key", SIGNER, "rsa2048", "sign")
            signing = [f"--define=__gpg {shutil.which('gpg')}", f"--define=_gpg_name {SIGNER}"]
            run("rpmsign", "--addsign", *signing, *built.glob("*/*.rpm"))
            for arch, folder in folders.items():
                shutil.copytree(built / arch, site / "files", dirs_exist_ok=True)
                shutil.copytree(built / arch, folder)
                run("createrepo_c", "--quiet", folder)
                run("gpg", "--armor", "--detach-sign", folder / "repodata/repomd.xml")
            run("gpg", "--armor", "--output", site / "public.key", "--export", SIGNER)
        finally:
            run("gpgconf", "--kill", "gpg-agent")
