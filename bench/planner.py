"""`rke2_cluster_plan` on fleets that are due for an upgrade."""

import json
import subprocess
from collections.abc import Iterator

from bench import lab
from bench.figure import Figure, growth, seconds


def node(number: int) -> dict[str, object]:
    is_server = number < 5
    state = {
        "installed": True,
        "version": lab.VERSION,
        "running_version": lab.VERSION,
        "node_name": f"node-{number}",
        "addresses": [f"10.0.{number // 256}.{number % 256}"],
        "server": "https://balancer:9345",
        "has_datastore": is_server,
    }
    return {"name": f"node-{number}", "role": "server" if is_server else "agent", "state": state}


def time_for(size: int) -> float:
    request = json.dumps({"version": "v1.33.5+rke2r1", "nodes": [node(number) for number in range(size)]}).encode()
    planner = [str(lab.REPO / "library/rke2_cluster_plan"), "-"]
    return seconds(lambda: subprocess.run(planner, input=request, stdout=subprocess.DEVNULL, check=True), 21)


def measure() -> Iterator[Figure]:
    yield growth("`rke2_cluster_plan`, 5,000 nodes against 500", time_for(5000), time_for(500), 12)
