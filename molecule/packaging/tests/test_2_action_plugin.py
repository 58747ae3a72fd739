"""The action plugin: its cache, its fallbacks and its choice of CPU."""

import json
from pathlib import Path

import pytest
from shared.driver import REPO

CACHE = "/root/.ansible/drover-0"
READ = {"rke2_install_state": {}, "register": "node"}
BINFMT = "/proc/sys/fs/binfmt_misc"


@pytest.fixture
def run(lab, tmp_path):
    """Runs tasks on agent-1, which starts with no cache."""
    lab.sh("agent-1", f"rm -rf {CACHE}")

    def run(*tasks, hosts="agent-1", options=(), **variables):
        play = {"hosts": hosts, "gather_facts": False, "tasks": list(tasks)}
        (tmp_path / "play.yml").write_text(json.dumps([play]))
        plugins = {"ANSIBLE_ACTION_PLUGINS": str(REPO / "plugins/action")}
        return lab.try_play(tmp_path / "play.yml", *options, environment=plugins, **variables)

    return run


def test_a_cached_module_costs_one_remote_command_and_old_builds_are_pruned(lab, run):
    lab.sh("agent-1", f"mkdir -p -m 700 {CACHE}; touch {CACHE}/rke2_install_state-0ld {CACHE}/.rke2_install_state-1")
    assert run(READ).code == 0
    (name,) = lab.sh("agent-1", f"ls -A {CACHE}").split()
    assert lab.sh("agent-1", f"sha256sum <{CACHE}/{name}").startswith(name.rsplit("-")[1])
    output = run(READ, options=["-vvv"]).output
    assert (output.count("SSH: EXEC"), output.count("> PUT ")) == (1, 0)


@pytest.mark.parametrize(
    ("task", "settings"),
    [(READ, {"options": ["--check"]}), (READ, {"drover_cache": False}), (READ | {"async": 30, "poll": 1}, {})],
)
def test_the_ordinary_path_leaves_no_cache(lab, run, task, settings):
    assert run(task, {"assert": {"that": "node.node_name == 'agent-1'"}}, **settings).code == 0
    assert lab.sh("agent-1", f"ls -d {CACHE}", check=False) == ""


def test_a_file_that_is_cut_short_is_never_run(lab, run):
    run(READ)
    lab.sh("agent-1", f"printf '#!/bin/sh\\ntouch /root/ran\\n' | tee {CACHE}/*")
    assert run(READ).code == 0
    assert lab.sh("agent-1", f"ls /root/ran; head -c4 {CACHE}/*", check=False).endswith("ELF")
    assert lab.sh("agent-1", "ls /root/ran", check=False) == ""


@pytest.mark.parametrize("spoil", ["chown deploy", "chmod 777"])
def test_a_cache_that_another_user_could_write_is_never_run(lab, run, spoil):
    run(READ)
    plant = "size=$(stat -c %s *); printf '#!/bin/sh\\ntouch /root/ran; exit\\n' | tee *; truncate -s $size *"
    lab.sh("agent-1", f"cd {CACHE}; {plant}; {spoil} .")
    play = run(READ)
    assert (play.code, f"{CACHE} is not used" in play.output) == (0, True)
    assert lab.sh("agent-1", "ls /root/ran", check=False) == ""


def test_a_noexec_mount_is_named_with_the_setting_that_helps(lab, run):
    lab.sh("agent-1", "mkdir -p /mnt/locked; mount -t tmpfs -o noexec none /mnt/locked")
    for settings, helps in [
        ({"drover_cache_dir": "/mnt/locked"}, "drover_cache_dir"),
        ({"drover_cache": False, "ansible_remote_tmp": "/mnt/locked"}, "ansible_remote_tmp"),
    ]:
        output = run(READ, **settings).output
        assert ("noexec" in output, f"Set {helps}" in output) == (True, True)
    assert run(READ, drover_cache_dir="/srv/my cache").code == 0
    assert lab.sh("agent-1", "stat -c %a '/srv/my cache/drover-0'") == "700"


@pytest.fixture
def _agent_is_aarch64(lab):
    """The agent says that it is aarch64, and the kernel runs such programs with QEMU until the test ends."""
    lab.sh("agent-1", "install /dev/stdin /usr/local/bin/qemu", Path("/usr/bin/qemu-aarch64-static").read_bytes())
    lab.sh("agent-1", "install /dev/stdin /usr/local/bin/uname", b"#!/bin/sh\necho aarch64\n")
    register = rf"printf %s ':drover-lab:M:18:\xb7\x00::/usr/local/bin/qemu:F' >{BINFMT}/register"
    lab.sh("agent-1", f"mount -t binfmt_misc none {BINFMT} && {{ test -e {BINFMT}/drover-lab || {register}; }}")
    yield
    lab.sh("agent-1", f"echo -1 >{BINFMT}/drover-lab")


@pytest.mark.usefixtures("_agent_is_aarch64")
def test_one_play_serves_both_cpus(run):
    expected = "node.arch == {'server-1': 'amd64', 'agent-1': 'arm64'}[inventory_hostname]"
    tasks = [READ, {"assert": {"that": [expected, "node.service.active_state == 'active'"]}}]
    join = {"rke2_preflight": {"checks": ["join"], "fail_on": "warning"}}
    assert run(*tasks, join, hosts="k8s_cluster").code == 0
    assert run(*tasks, hosts="k8s_cluster", drover_cache=False).code == 0
