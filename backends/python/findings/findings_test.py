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
    page = (ROOT / "docs/findings-python.md").read_text()
    assert [name for name in names if f"`{name}`" not in page] == []
