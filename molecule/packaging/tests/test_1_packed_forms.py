"""Each packed form installs a cluster from a folder of its own. Between them they cover each way to connect."""

import os
import subprocess
from pathlib import Path

import pytest
from shared.driver import REPO, V1_33_4, V1_33_5

NODES = ["server-1", "agent-1"]
CACHE = Path(os.environ.get("DROVER_CACHE", Path.home() / ".cache/drover"))
ANSIBLE = {"2.14": CACHE / "venv-oldest/bin", "2.19": CACHE / "venv/bin"}
TOKEN = "planted-lab-secret"


def run(*command, **options):
    return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)


class Controller:
    """A folder outside the checkout, with its own ansible.cfg."""

    def __init__(self, lab, folder, role):
        self.lab, self.folder = lab, folder
        (folder / "ansible.cfg").write_text("[defaults]\ncollections_path = collections\nroles_path = roles\n")
        (folder / "site.yml").write_text(
            f"- {{hosts: k8s_cluster, become: true, gather_facts: false, roles: [{role}]}}\n"
        )
        self.config = {"ANSIBLE_CONFIG": str(folder / "ansible.cfg")}

    def tool(self, name, *arguments):
        return run(name, *arguments, env={"PATH": os.environ["PATH"], **self.config}, cwd=self.folder)

    def try_play(self, playbook, ansible, user, pipelining, *options, **variables):
        environment = {"PATH": f"{ANSIBLE[ansible]}:{os.environ['PATH']}", **self.config}
        connection = {"ansible_user": user, "ansible_pipelining": pipelining, "ansible_ssh_pipelining": pipelining}
        playbook = playbook or self.folder / "site.yml"
        return self.lab.try_play(playbook, *options, environment=environment, **connection, **variables)

    def play(self, *arguments, **variables):
        play = self.try_play(*arguments, **variables)
        assert play.code == 0
        return play


@pytest.fixture(scope="module")
def collection(lab, tmp_path_factory):
    controller = Controller(lab, tmp_path_factory.mktemp("collection"), "drover.rke2.rke2")
    run("sha256sum", "--check", "SHA256SUMS", cwd=REPO / "dist")
    controller.tool("ansible-galaxy", "collection", "install", *(REPO / "dist").glob("drover-rke2-[0-9]*.tar.gz"))
    return controller


def test_ansible_doc_lists_and_shows_every_module(collection):
    names = [f"drover.rke2.{path.name}" for path in (REPO / "modules").glob("rke2_*")]
    listing = collection.tool("ansible-doc", "--list", "drover.rke2")
    assert set(names) <= set(listing.stdout.split())
    assert "WARNING" not in listing.stderr
    assert collection.tool("ansible-doc", *names).stdout.count("EXAMPLES:") == len(names)


def test_the_collection_installs_and_upgrades_nodes_with_no_python(lab, collection):
    for node in NODES:
        lab.sh(node, "rm /usr/bin/python3*")
    collection.play("drover.rke2.site", "2.19", "root", True)
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_33_4)
    collection.play(None, "2.14", "root", True, rke2_version=V1_33_5)
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_33_5)


@pytest.mark.parametrize(
    "way", [("2.14", "root", False), ("2.19", "root", False), ("2.19", "deploy", False), ("2.19", "deploy", True)]
)
def test_the_other_ways_to_connect_restart_an_agent(lab, collection, way):
    before = lab.pids("agent-1")
    collection.play("drover.rke2.renew_certificates", *way, "--limit", "agent-1", rke2_version=V1_33_5)
    assert lab.pids("agent-1") != before


def test_an_uninstall_takes_the_cache_along(lab, collection):
    assert lab.sh("agent-1", "ls /root/.ansible/drover-0")
    collection.play("drover.rke2.uninstall", "2.19", "root", True, rke2_delete_data=True)
    for node in NODES:
        assert lab.sh(node, "ls -d /root/.ansible/drover-0 /usr/local/bin/rke2 /etc/rancher", check=False) == ""


def test_the_role_archive_installs_a_cluster(lab, tmp_path):
    controller = Controller(lab, tmp_path, "rke2")
    (tmp_path / "roles").mkdir()
    run("tar", "-C", tmp_path / "roles", "-xf", *(REPO / "dist").glob("drover-rke2-role-*.tar.gz"))
    play = controller.play(None, "2.14", "deploy", False, "-vvv", "--diff", rke2_token=TOKEN)
    assert TOKEN not in play.output
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_33_4)


def test_a_copy_from_git_says_how_to_build_and_then_installs_a_cluster(lab, tmp_path):
    lab.control("wipe", *NODES)
    controller = Controller(lab, tmp_path, "drover.rke2.rke2")
    controller.tool("ansible-galaxy", "collection", "install", f"git+file://{REPO}")
    installed = tmp_path / "collections/ansible_collections/drover/rke2"
    assert f"make -C {installed} build" in controller.try_play(None, "2.14", "deploy", True).output

    # With the checkout's build folder and older sources, cargo has nothing to compile again.
    for path in installed.rglob("*"):
        os.utime(path, (1e9, 1e9), follow_symlinks=False)
    run("make", "-C", installed, "build", env=os.environ | {"CARGO_TARGET_DIR": str(REPO / "target")})
    controller.play(None, "2.14", "deploy", True)
    assert lab.ready_nodes() == dict.fromkeys(NODES, V1_33_4)
