import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]


@pytest.mark.parametrize("engine", ["onnxruntime", "opencv", "ncnn", "mnn"])
def test_each_waiver_is_a_documented_bug_that_shows_without_opcert(engine):
    script = HERE / ("ncnn_findings.py" if engine == "ncnn" else "onnx_findings.py")
    output = subprocess.check_output([sys.executable, script, engine], text=True)
    waivers = tomllib.loads((ROOT / f"suites/data/waivers/{engine}.toml").read_text())["waiver"]
    names = {waiver["name"] for waiver in waivers}
    assert set(re.findall(r"^reproduced ([\w-]+):", output, re.MULTILINE)) == names
    page = (ROOT / "docs/findings.md").read_text()
    assert [name for name in names if f"`{name}`" not in page] == []


def test_only_the_unmarked_rows_count_as_bugs():
    page = (ROOT / "docs/findings.md").read_text()
    marks = re.findall(r"^\| `[\w-]+` ?([†‡§]?)", page.partition("## What is declared")[0], re.M)
    bugs = marks.count("")
    assert f"{bugs} bugs, and {len(marks) - bugs} differences" in page
    assert re.search(rf"\b{bugs} in\s+\[ONNX Runtime", (ROOT / "README.md").read_text())
