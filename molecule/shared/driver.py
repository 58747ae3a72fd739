"""Drives a scenario's lab from its tests: plays, single modules and shell commands on nodes."""

import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

REPO = Path(__file__).resolve().parents[2]
V1_33_4, V1_33_5, V1_34, V1_35 = "v1.33.4+rke2r1", "v1.33.5+rke2r1", "v1.34.3+rke2r1", "v1.35.0+rke2r1"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.2)
    return value


def ids(reply, severities=("error", "warning")):
    return [finding["id"] for finding in reply["findings"] if finding["severity"] in severities]


@dataclass
class Play:
    code: int
    output: str

    @property
    def first_error(self):
        """The id of the first error finding that the operator sees."""
        found = re.search(r"error \[([a-z_]+\.[a-z_]+)\]", self.output)
        return found and found[1]

    @property
    def changed_hosts(self):
        return set(re.findall(r"^(\S+) +: ok=\d+ +changed=[1-9]", self.output, re.MULTILINE))


class Lab:
    def __init__(self, name):
        self.name = name
        self.inventory = REPO / ".lab" / name / "inventory.yml"
        self.scenario = Path(os.environ.get("MOLECULE_SCENARIO_DIRECTORY", REPO / "molecule" / name))
        self.variables = yaml.safe_load(self.inventory.read_text())["all"]["vars"]

    def address(self, node):
        return self.sh(node, f"getent hosts {node}").split()[0]

    def control(self, command, *nodes):
        for node in nodes:
            subprocess.run([REPO / "molecule/lab/lab", command, self.name, node], check=True)

    def command(self, node, script):
        return [REPO / "molecule/lab/lab", "exec", self.name, node, "--", "sh", "-c", script]

    def sh(self, node, script, stdin=b"", check=True):
        done = subprocess.run(self.command(node, script), input=stdin, capture_output=True, timeout=150, check=False)
        assert done.returncode == 0 or not check, f"{node}: {script}: {done.stderr.decode()}"
        return done.stdout.decode().strip()

    def carry_in(self, node, module):
        path = f"/root/{module}"
        self.sh(node, f"test -x {path} || install /dev/stdin {path}", (REPO / "library" / module).read_bytes())
        return path

    def module(self, node, module, /, **arguments):
        """Runs one module on a node, without Ansible."""
        path = self.carry_in(node, module)
        return json.loads(self.sh(node, f"{path} -", json.dumps(arguments).encode(), check=False))

    def start_play(self, playbook, *options, environment=None, **variables):
        # A path or a collection's name has a dot; any other name is one of the checkout's playbooks.
        path = playbook if "." in str(playbook) else REPO / "playbooks" / f"{playbook}.yml"
        inventories = ["-i", self.inventory, "-i", self.scenario / "inventory.yml"]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        return subprocess.Popen(
            ["ansible-playbook", *inventories, path, "-e", json.dumps(variables), *options],
            env=inherited | {"ANSIBLE_CONFIG": str(REPO / "ansible.cfg"), "ANSIBLE_NOCOLOR": "1"} | (environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def try_play(self, playbook="site", *options, **variables):
        process = self.start_play(playbook, *options, **variables)
        output, _ = process.communicate(timeout=400)
        print(output)
        return Play(process.returncode, output)

    def play(self, playbook="site", *options, **variables):
        play = self.try_play(playbook, *options, **variables)
        assert play.code == 0, "the play failed"
        return play

    def kill_play_at(self, task, occurrence, **variables):
        """Runs the site playbook, and kills it as it reaches a task for the given time."""
        with self.start_play("site", environment={"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "1"}, **variables) as process:
            for line in process.stdout:
                print(line, end="")
                occurrence -= line.startswith("TASK") and task in line
                if occurrence == 0:
                    os.killpg(process.pid, signal.SIGKILL)
                    return
        raise AssertionError(f"the play ended before '{task}'")

    def kubectl(self, arguments, node="server-1", stdin=b""):
        return self.sh(node, f"kubectl {arguments}", stdin)

    def ready_nodes(self, node="server-1"):
        """The version of each Ready Node, from the kube-apiserver."""
        items = json.loads(self.kubectl("get nodes -o json", node))["items"]
        return {
            item["metadata"]["name"]: item["status"]["nodeInfo"]["kubeletVersion"]
            for item in items
            if any(it["type"] == "Ready" and it["status"] == "True" for it in item["status"]["conditions"])
        }

    def voters(self, node="server-1"):
        """The node name of each voter, from etcd."""
        files = "--cacert server-ca.crt --cert client.crt --key client.key --endpoints https://127.0.0.1:2379"
        listing = self.sh(node, f"cd /var/lib/rancher/rke2/server/tls/etcd; etcdctl {files} member list -w json")
        members = json.loads(listing)["members"]
        return sorted(member["name"].rsplit("-", 1)[0] for member in members if not member.get("isLearner"))

    def pids(self, *nodes):
        """Each node's rke2 process, which only a restart changes."""
        show = "systemctl show --value -p MainPID rke2-server rke2-agent"
        return {node: max(map(int, self.sh(node, show).split())) for node in nodes}
