"""The README follows docs/findings.md, and that page the waivers and what shows each finding."""

import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
PAGE = (ROOT / "docs/findings.md").read_text().split("\n## How far they were swept")[0]
KINDS = ("Wrong", "Precision", "Definition")

# The start of each port's heading.
SCRIPTED = {"onnxruntime": "ONNX Runtime", "opencv": "OpenCV", "mnn": "MNN", "ncnn": "ncnn"}
NATIVE = {"onednn": "oneDNN", "xnnpack": "XNNPACK", "ggml": "ggml"}
# torch_port_test.py runs PyTorch's script, in a Python that has it.
HEADINGS = SCRIPTED | NATIVE | {"torch": "PyTorch"}
# A waiver of this shape would hide every value of the op.
WITHOUT_WAIVER = {"mnn": {"conv1d-extra-axis"}}


def rows(text):
    """The name, kind, description and source of each finding."""
    found = re.findall(r"^\| `([\w-]+)` \|(.*)\|$", text, re.MULTILINE)
    return [(name, *map(str.strip, cells.split("|"))) for name, cells in found]


def listed(port):
    sections = [part for part in PAGE.split("\n## ") if part.startswith(HEADINGS[port])]
    return sorted(name for name, *_ in rows("\n".join(sections)))


def test_only_wrong_results_count_as_bugs():
    assert all(kind in KINDS and what and source for _, kind, what, source in rows(PAGE))
    counts = Counter(kind for _, kind, what, _ in rows(PAGE) if "counted once" not in what)
    stated = re.search(r"(\d+) wrong results,\s+(\d+) losses\D+(\d+) matters", PAGE)
    assert [int(number) for number in stated.groups()] == [counts[kind] for kind in KINDS]
    readme = (ROOT / "README.md").read_text()
    assert re.findall(r"(\d+)\s+bugs\]\(docs/findings.md\)", readme) == [str(counts["Wrong"])]


def test_every_row_is_under_a_port():
    assert len(rows(PAGE)) == sum(len(listed(port)) for port in HEADINGS)


@pytest.mark.parametrize("port", HEADINGS)
def test_the_page_lists_each_waiver(port):
    waivers = tomllib.loads((ROOT / f"suites/data/waivers/{port}.toml").read_text())["waiver"]
    names = {waiver["name"] for waiver in waivers} | WITHOUT_WAIVER.get(port, set())
    assert listed(port) == sorted(names)


@pytest.mark.parametrize("port", SCRIPTED)
def test_a_script_shows_each_finding(port):
    output = subprocess.check_output([sys.executable, HERE / f"{port}_findings.py"], text=True)
    states = re.findall(r"^(reproduced|fixed) ([\w-]+):", output, re.MULTILINE)
    assert sorted(name for _, name in states) == listed(port)
    assert [name for state, name in states if state == "fixed"] == []


@pytest.mark.parametrize("port", NATIVE)
def test_each_native_finding_has_a_test_of_its_name(port):
    source = (ROOT / f"backends/ports/{port}/findings_test.cc").read_text()
    tests = re.findall(r"^TEST(?:_F)?\(\w+, (\w+)\)", source, re.MULTILINE)
    assert sorted(map(str.lower, tests)) == sorted(name.replace("-", "") for name in listed(port))
