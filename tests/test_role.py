"""What keeps the role thin, and its variables described."""

from pathlib import Path

import yaml

ROLES = Path(__file__).resolve().parents[1] / "roles"


def load(path):
    return yaml.safe_load(path.read_text())


def flatten(tasks):
    for task in tasks:
        yield from flatten(task["block"] + task.get("rescue", [])) if "block" in task else [task]


def tasks(role):
    return [task for path in ROLES.glob(f"{role}/tasks/*.yml") for task in flatten(load(path))]


def test_the_role_has_at_most_70_tasks():
    assert 0 < len(tasks("rke2")) <= 70


def test_no_task_shells_out():
    used = {key.rsplit(".", 1)[-1] for task in tasks("*") for key in task}
    assert not used & {"shell", "command", "raw", "script", "service_facts"}


def test_every_default_is_in_the_argument_specs():
    specs = load(ROLES / "rke2/meta/argument_specs.yml")["argument_specs"].values()
    described = {name for spec in specs for name in spec["options"]}
    assert set(load(ROLES / "rke2/defaults/main.yml")) <= described
