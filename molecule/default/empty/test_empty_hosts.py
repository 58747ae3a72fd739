"""Before anything is installed."""

import shutil

from shared.driver import REPO, ids

NODES = ["server-1", "server-2", "server-3", "agent-1", "agent-2"]


def files(lab, node):
    """Every entry on the node but for logs, temporary files and Ansible's own folder."""
    skipped = " -o ".join(f"-path {path}" for path in ["/tmp", "/var/tmp", "/var/log", "/root/.ansible"])
    return lab.sh(node, f"find / /usr/local -xdev \\( {skipped} \\) -prune -o -type d -print -o -printf '%p %s %T@\\n'")


def test_a_dry_run_predicts_the_install_and_touches_nothing(lab):
    before = [files(lab, node) for node in NODES]
    play = lab.play("site", "--check", "--diff", rke2_token="planted-in-a-dry-run")
    assert [files(lab, node) for node in NODES] == before
    assert play.changed_hosts == set(NODES)
    assert "found the cluster on server server-1" in play.output
    assert "join agents agent-1, agent-2 at https://balancer.lab:9345" in play.output
    assert "/etc/rancher/rke2/config.yaml" in play.output
    assert "planted-in-a-dry-run" not in play.output


def test_a_wait_fails_at_once_without_a_unit(lab):
    reply = lab.module("agent-1", "rke2_service_wait", role="agent", timeout=3600)
    assert ids(reply) == ["service.not_installed"]


def test_a_module_works_alone_in_another_roles_library(lab, tmp_path):
    role = tmp_path / "roles" / "other"
    for folder in ["library", "tasks"]:
        (role / folder).mkdir(parents=True)
    shutil.copy(REPO / "library/rke2_install_state", role / "library")
    (role / "tasks/main.yml").write_text(
        "- {rke2_install_state: {version: 1.33.4+rke2r1}, register: node}\n"
        "- assert: {that: [node.action == 'install', node.node_name == 'agent-1', lab_address in node.addresses]}\n"
    )
    (tmp_path / "play.yml").write_text("- {hosts: agent-1, gather_facts: false, roles: [other]}\n")
    assert "ok=2" in lab.play(tmp_path / "play.yml").output


def test_no_executable_opens_a_shared_library(lab):
    lab.sh(
        "balancer",
        "sed -i -E 's/^(hosts|passwd|group):.*/\\1: myhostname systemd compat files dns/' /etc/nsswitch.conf",
    )
    lab.sh("balancer", "mkdir -p /etc/rancher/rke2")
    lab.sh(
        "balancer", "printf 'server: https://no-such-name.lab:9345\\ntoken: planted\\n' >/etc/rancher/rke2/config.yaml"
    )
    words = {
        "rke2_preflight": "role=agent timeout=2",
        "rke2_install_state": "root=~root",
        "rke2_install": "src=~deploy",
    }
    for module in sorted(path.name for path in (REPO / "modules").glob("rke2_*")):
        run = f"{lab.carry_in('balancer', module)} --check {words.get(module, '')}"
        opened = lab.sh("balancer", f"strace -f -e trace=execve,open,openat {run} 2>&1", check=False)
        assert "execve(" in opened
        # Programs that a module starts, such as journalctl, load what they like.
        first_child = opened.find("execve(", opened.index("execve(") + 1)
        assert ".so" not in (opened[:first_child] if first_child > 0 else opened), module
        assert module != "rke2_preflight" or "/etc/hosts" in opened
