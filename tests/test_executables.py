"""The built executables in library/, and the docs that are generated from them."""

import json
import os
import struct
import subprocess
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[1]
MODULES = sorted(path.name for path in (REPO / "modules").glob("rke2_*"))
PT_INTERP = 3


def output(*command):
    return subprocess.run(
        command, cwd=REPO, check=True, capture_output=True, text=True, stdin=subprocess.DEVNULL
    ).stdout


@pytest.fixture(params=MODULES)
def executable(request):
    return REPO / "library" / request.param


def test_is_static(executable):
    elf = executable.read_bytes()
    (offset,), (size, count) = struct.unpack_from("<Q", elf, 32), struct.unpack_from("<HH", elf, 54)
    assert PT_INTERP not in [struct.unpack_from("<I", elf, offset + index * size)[0] for index in range(count)]


def test_is_small(executable):
    assert executable.stat().st_size < (3e6 if executable.name == "rke2_install_state" else 5e6)


def test_has_help_and_version(executable):
    assert executable.name in output(executable, "--help")
    assert output(executable, "--version").startswith(f"{executable.name} ")


def test_its_sidecar_is_current(executable):
    assert executable.with_suffix(".yml").read_text() == output(executable, "--ansible-doc"), "run `make docs`"


def test_ansible_doc_shows_options_results_and_examples():
    shown = json.loads(output("ansible-doc", "--json", "-M", os.fspath(REPO / "library"), *MODULES))
    for module in MODULES:
        assert shown[module]["doc"]["options"]
        assert shown[module]["return"]
        assert f"{module}:" in shown[module]["examples"]


def test_the_findings_page_is_current():
    page = output("cargo", "run", "--quiet", "--locked", "--package", "rke2", "--example", "findings_page")
    assert (REPO / "docs/findings.md").read_text() == page, "run `make docs`"
