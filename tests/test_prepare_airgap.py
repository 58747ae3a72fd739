"""The playbook that prepares a folder, against a mirror on loopback that serves the lab's releases."""

import functools
import http.server
import json
import os
import subprocess
import threading
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[1]


def output(*command, **options):
    return subprocess.run(
        command, check=True, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options
    ).stdout


@pytest.fixture
def mirror():
    releases = output(REPO / "molecule/lab/lab", "build").splitlines()[-1]
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=releases)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_prepared_folder_installs(mirror, tmp_path):
    variables = {
        "rke2_version": "1.33.4+rke2r1",
        "rke2_cni": "cilium",
        "rke2_artifact_url": mirror,
        "rke2_channel_url": mirror,
        "rke2_artifact_proxy": "none",
        "drover_cache": False,
    }
    play = ["ansible-playbook", REPO / "playbooks/prepare_airgap.yml", "-e", json.dumps(variables)]
    environment = os.environ | {"ANSIBLE_CONFIG": str(REPO / "ansible.cfg"), "PWD": str(tmp_path)}
    assert "changed=1" in output(*play, cwd=tmp_path, env=environment)
    assert "changed=0" in output(*play, cwd=tmp_path, env=environment)

    (tmp_path / "node").mkdir()
    install = [REPO / "library/rke2_install", "--json", f"src={tmp_path}/local_artifacts", f"root={tmp_path}/node"]
    images = [Path(path).name.split(".")[0] for path in json.loads(output(*install))["images"]]
    assert images == ["rke2-images-cilium", "rke2-images-core"]
