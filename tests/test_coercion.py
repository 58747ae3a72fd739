"""Compares the protocol crate with ansible-core's own validator, through the crate's `echo` example."""

import copy
import json
import math
import os
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.errors import UnsupportedError

# Python warns of an odd escape when Ansible evaluates a string as a dict.
pytestmark = pytest.mark.filterwarnings("ignore:invalid (escape|decimal)")

EXCLUSIVE = [["node", "nodes"], ["address", "raw"]]
ENVIRONMENT = {"HOME": "/home/some one/", "V": "value", "EMPTY": "", "TILDE": "~"}

VALUES = [
    *[None, True, False, 0, 1, 2, -5, 420, 2**63 - 1, 2**63, 0.0, -0.0, 1.0, 5.0, 5.5, 1e15, 1e16, 1e-4, 1e-5, 1e300],
    *["y", "YES", " on ", "1", "True", "t", "n", "No", "off", "0", "False", "f", "1.0", "", " ", "\x1f1\u00a0"],
    *[" 5 ", "+5", "-0", "1_000", "_1", "1__0", "010", "0x10", "0o7", "5.5", "5.0", "5.", ".0", ".", "+-5", "1_0"],
    *["1e3", "1E+3", "1e-3", "100e-2", "0e-9", "1e", "1e30", "inf", "-Infinity", "nan", "fast", "Fast", "fast,off"],
    *["a,b", "a, b", "1,2", ",", "[1,2]", "it's", "'\"", "é\u0301\u2028\x7f\x00\\\U0001f411"],
    *['{"a": [1]}', ' {"a": 1}', '{"a": 1} x', "{'a': None, 1: (True,), 'b': (2), 'c': [-1.5e3,],}", "{1, 2}"],
    *[
        "{'a': true}",
        "{'a': '\\x41\\q\\n'}",
        "{",
        "{}",
        "a=1 b=2",
        "a=1, b='x y'",
        'a="x,y" b=\\ c',
        "a=1 b",
        "a==",
        "=",
    ],
    *["$V/x", "${V}x", "$Vx", "${V", "$", "${}", "$EMPTY", "${no$V}", "$TILDE/x", "a//b/../c/"],
    *["~", "~/x", "~root", "~root/x", "~no-such-user/x", "x/~"],
    *[[], [1, "a"], ["1", 2.0, True], [None], ["fast", "x", "y"], [[1], {"a": "it's"}], {}, {"a": None}],
    *["name=a", "name=a weight=2", {"name": 1, "weight": "2", "path": "~/$V", "mode": True}, {"name": None}],
    *[{"name": "a", "weight": "x"}, {"name": "a", "mode": "x"}, {"name": "a", "u": 1}, [{"name": "a"}, "name=b"]],
]

COMBINATIONS = [
    {},
    {"node": None, "nodes": None},
    {"node": {}, "nodes": [], "address": "::1", "raw": 1},
    {"x": 1, "y": 2},
    {"x": 1, "mode": "x"},
    {"mode": "x", "retries": "x"},
    {"node": {"u": 1}, "mode": "x"},
    {"nodes": [{"name": "a", "u": 1}, {}]},
]

FRAGMENTS = [
    [*"0011259", *"_.eE+- "],
    ["y", "es", "No", "on", "off", "fast", "t", "1", "0", ",", " ", "\t"],
    [*"ab==, '\"\\"],
    ["~", "root", "/", "$", "${", "}", "V", "EMPTY", "TILDE", "é"],
    [*"a'\"\\\n\t\x00\x7f\x85\xa0\xadé\u0301\u200b\u2028\ue000\U0001f411"],
]


@pytest.fixture(scope="module")
def echo():
    command = ["cargo", "build", "--quiet", "--package=protocol", "--example=echo", "--message-format=json"]
    build = subprocess.run(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True)
    return next(filter(None, (json.loads(line).get("executable") for line in build.stdout.splitlines())))


@pytest.fixture(scope="module")
def sidecar(echo):
    return subprocess.run([echo, "--ansible-doc"], capture_output=True, check=True, text=True).stdout


@pytest.fixture(scope="module")
def spec(sidecar):
    return argument_spec(yaml.safe_load(sidecar)["DOCUMENTATION"]["options"])


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


def argument_spec(documented):
    spec = copy.deepcopy(documented)
    for option in spec.values():
        if "suboptions" in option:
            option["options"] = argument_spec(option.pop("suboptions"))
    return spec


def shared_options(spec):
    """Leaves out the options to which the Rust type adds rules of its own, and the secret, which is not echoed."""
    return [name for name in spec if name not in {"percent", "address", "labels", "token"}]


def random_value(rng, depth=0):
    def values():
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]

    def text():
        return "".join(rng.choices(rng.choice(FRAGMENTS), k=rng.randrange(7)))

    def mapping():
        return {text(): value for value in values()}

    def node():
        return {"name": text()} | {rng.choice(["name", "weight", "path", "mode", "u"]): value for value in values()}

    scalars = [text, text, text, lambda: rng.randint(-2, 2), lambda: rng.random() * 10 ** rng.randint(-20, 20)]
    scalars.append(lambda: rng.choice([None, True, False]))
    containers = [values, mapping, node, lambda: [node(), node()], lambda: repr(mapping()), lambda: json.dumps(node())]
    return rng.choice(scalars * 2 + containers if depth < 2 else scalars)()


def as_rust_holds(value, option):
    """Ansible leaves a bool in an int option. Raises OverflowError for a number that only Python can hold."""
    if value is None:
        return None
    if option["type"] == "list":
        return [as_rust_holds(item, option | {"type": option["elements"]}) for item in value]
    if "options" in option:
        return {name: as_rust_holds(value[name], sub) for name, sub in option["options"].items() if name != "token"}
    if option["type"] == "int":
        int(value).to_bytes(8, signed=True)
        return int(value)
    if option["type"] == "float" and not math.isfinite(value):
        raise OverflowError
    return value


def without_detail(message):
    """Drops the parts in which Ansible depends on set order or Python's internals, and our own hint."""
    message = re.sub(r"(?s)(unable to convert to \w+): .*", r"\1", message)
    return re.sub(r"(?s)\. Supported parameters include: .*", "", message)


def ansible_verdict(spec, arguments):
    """Gives the options, or a pattern that the message must match."""
    try:
        result = ArgumentSpecValidator(spec, mutually_exclusive=EXCLUSIVE).validate(arguments)
        if not result.error_messages:
            return as_rust_holds(result.validated_parameters, {"type": "dict", "options": spec})
    except OverflowError:
        return r".*(must be at (most|least)|unable to convert to (int|float)).*"
    except (TypeError, AttributeError):
        # The validator itself trips over some malformed sub-options.
        return r"argument 'nodes?' .*|.* found in nodes?"
    error = result.errors[0]
    if type(error).__name__ == "NoLogError":
        return r"argument 'nodes?' .* unable to convert to (dict|list)"
    prefix = "Unsupported parameters for (echo) module: " if isinstance(error, UnsupportedError) else ""
    return re.escape(without_detail(prefix + error.msg))


def our_verdict(echo, arguments):
    output = subprocess.run([echo, "-"], input=json.dumps(arguments), capture_output=True, text=True, check=False)
    reply = json.loads(output.stdout)
    return without_detail(reply["msg"]) if reply.get("failed") else reply["options"]


def agree(theirs, ours):
    if isinstance(theirs, str):
        return isinstance(ours, str) and re.fullmatch(theirs, ours, re.DOTALL)
    # As text, because True == 1 == 1.0.
    return json.dumps(json.loads(json.dumps(theirs)), sort_keys=True) == json.dumps(ours, sort_keys=True)


def compare(echo, spec, cases):
    with ThreadPoolExecutor(2) as pool:
        ours = list(pool.map(lambda arguments: our_verdict(echo, arguments), cases))
    verdicts = zip(cases, (ansible_verdict(spec, arguments) for arguments in cases), ours, strict=True)
    differences = [f"{case!r}\n  Ansible: {a!r}\n  ours: {b!r}" for case, a, b in verdicts if not agree(a, b)]
    assert not differences, f"{len(differences)} of {len(cases)} differ:\n" + "\n".join(differences[:10])
    refused = sum(isinstance(verdict, str) for verdict in ours)
    assert len(cases) / 4 < refused < len(cases) * 3 / 4, "the cases must exercise both outcomes"


def test_the_spec_follows_the_rust_types(spec):
    def type_of(option):
        return "/".join(option[key] for key in ("type", "elements") if key in option)

    assert " ".join(f"{name}:{type_of(option)}" for name, option in spec.items()) == (
        "text:str path:path flag:bool number:int percent:int ratio:float mode:str token:str raw:raw "
        "mapping:dict labels:dict texts:list/str numbers:list/int paths:list/path modes:list/str node:dict "
        "nodes:list/dict greeting:str home:path enabled:bool retries:int tags:list/str address:str"
    )
    assert sorted(spec["mode"]["choices"]) == sorted(spec["modes"]["choices"]) == ["fast", "off", "yes"]
    assert [name for name, option in spec.items() if option.get("no_log")] == ["token"]
    assert spec["greeting"]["default"] == "no"
    node = spec["nodes"]["options"]
    assert [name for name, option in node.items() if option.get("required")] == ["name"]
    assert node["path"]["type"] == "path"
    assert node["state"] == {"description": ["Another module's registered result."], "type": "dict"}


def test_edge_cases(echo, spec):
    compare(echo, spec, [{name: value} for name in shared_options(spec) for value in VALUES] + COMBINATIONS)


def test_random_values(echo, spec):
    rng = random.Random(1)
    names = shared_options(spec)
    cases = [{name: random_value(rng) for name in rng.sample(names, rng.choice([1, 1, 2]))} for _ in range(2000)]
    compare(echo, spec, cases)


def test_ansible_doc_shows_the_sidecar(echo, sidecar, tmp_path):
    shutil.copy(echo, tmp_path / "echo")
    (tmp_path / "echo.yml").write_text(sidecar)
    command = [Path(sys.executable).with_name("ansible-doc"), "-M", tmp_path, "echo"]
    environment = os.environ | {"HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}
    shown = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    )
    for expected in ["A second paragraph.", "As quickly as possible.", "check_mode", "Coerce a number", "token_length"]:
        assert expected in " ".join(shown.stdout.split())
