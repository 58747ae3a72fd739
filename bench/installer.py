"""`rke2_install` on a release of real size."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench import lab
from bench.figure import Figure, faster, under

NODE = "agent-1"
IMAGES_MIB = 800

# A 26 MB tarball, and a bundle that compresses no further, as real layers do not.
MAKE_RELEASE = f"""
mkdir -p /root/release /root/tree /root/images; cd /root
tar -xzf /srv/releases/{lab.VERSION}/rke2.linux-amd64.tar.gz -C tree
zstd -dc /srv/releases/{lab.VERSION}/rke2-images.linux-amd64.tar.zst | tar -xC images manifest.json
head -c 24M /dev/urandom >>tree/bin/rke2
head -c {IMAGES_MIB}M /dev/urandom >images/layer.tar
tar -czf release/rke2.linux-amd64.tar.gz -C tree bin lib share
tar -cC images manifest.json layer.tar | zstd -q -1 --long=25 >release/rke2-images.linux-amd64.tar.zst
rm -r tree images; cd release; sha256sum rke2* >sha256sum-amd64.txt; sync
"""
BY_HAND = """
work=$(mktemp -d); cp /root/release/* $work; cd $work; sha256sum --quiet -c sha256sum-amd64.txt
mkdir -p /var/lib/rancher/rke2/agent/images; mv rke2-images* /var/lib/rancher/rke2/agent/images
tar -xzf rke2.linux-amd64.tar.gz -C /usr/local; rm -r $work
"""
# Runs on the node. A process's count of bytes read includes those of the children that it has reaped.
METER = """
import json, os, sys, time
def read(): return int(open("/proc/self/io").readline().split()[1])
before, began = read(), time.monotonic()
_, status, usage = os.wait4(os.posix_spawn("/bin/sh", ["sh", "-ec", f"exec >&2; {sys.stdin.read()}"], os.environ), 0)
print(json.dumps({"seconds": time.monotonic() - began, "peak": usage.ru_maxrss * 1024, "read": read() - before}))
sys.exit(status != 0)
"""
OURS = "exec /root/rke2_install src=/root/release"


def metered(script: str, fresh: bool = True) -> dict[str, float]:
    if fresh:
        lab.sh(NODE, "/root/rke2_install state=absent; sync")
    figures: dict[str, float] = json.loads(lab.sh(NODE, "python3 /root/meter.py 2>/root/log", script.encode()))
    return figures


def measure(install_sh: Path | None) -> Iterator[Figure]:
    baseline, theirs = "cp, sha256sum and tar", BY_HAND
    with lab.empty(1, 1):
        for program in (lab.REPO / "library/rke2_install", Path("/usr/bin/zstd")):
            lab.carry_in(NODE, program)
        lab.sh(NODE, "cat >/root/meter.py", METER.encode())
        lab.sh(NODE, f"PATH=$PATH:/root; {MAKE_RELEASE}")
        if install_sh:
            lab.sh(NODE, "cat >/root/install.sh", install_sh.read_bytes())
            baseline, theirs = "install.sh", "INSTALL_RKE2_ARTIFACT_PATH=/root/release sh /root/install.sh"
        pairs = [(metered(theirs), metered(OURS)) for _ in range(3)]
        again = metered(OURS, fresh=False)

    their_time, our_time = (statistics.median(pair[side]["seconds"] for pair in pairs) for side in (0, 1))
    ours = [pair[1] for pair in pairs]
    yield faster(f"`rke2_install`, {IMAGES_MIB} MiB of images", our_time, their_time, baseline, 3)
    yield under("Its peak memory", max(run["peak"] for run in ours) / 1e6, "MB", 64)
    yield under("What it reads of the 826 MiB", max(run["read"] for run in ours) / 2**20, "MiB", 900)
    yield under("What a second run reads", again["read"] / 2**20, "MiB", 1)
