import json
import subprocess
import sys

import pytest

TESTS = """
import numpy as np, opcert

def kernel(x):
    wide = x.shape[1] > 5
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True) * np.float32(1.01 if wide else 1)

def test_wrong():
    report = opcert.check(kernel, "softmax", {"x": "f32[m, n]"})
    assert report.conforms, report

def test_right():
    assert opcert.check(kernel, "softmax", {"x": "f32[m, n]"}, sizes={"n": [4]}).conforms
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "test_it.py").write_text(TESTS)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def pytest_with(*flags, typed=""):
        plugins = ["-p", "opcert_checker.pytest_plugin", "-p", "xdist.plugin"]
        command = [sys.executable, "-m", "pytest", *plugins, *flags]
        result = subprocess.run(command, cwd=tmp_path, input=typed, capture_output=True, text=True)
        return result.stdout + result.stderr

    return pytest_with


@pytest.mark.parametrize("workers", ["0", "2"])
def test_options_the_summary_and_the_report(run, tmp_path, workers):
    flags = [
        "--opcert-cases=30",
        "--opcert-seed=7",
        "--opcert-report=out/r.json",
        "--opcert-save=s",
    ]
    output = run("-n", workers, *flags)
    assert "1 failed, 1 passed" in output
    assert "test_it.py::test_wrong: py_softmax x=1x6" in output
    checks = json.loads((tmp_path / "out/r.json").read_text())["checks"]
    found = [
        (c["report"]["conforms"], c["report"]["seed"], c["report"]["summary"]["checks"])
        for c in checks
    ]
    assert found == [(True, 7, 30), (False, 7, 30)]
    assert list(tmp_path.glob("s/*/reproduce.py"))


def test_an_earlier_failure_runs_first_until_it_is_fixed(run, tmp_path):
    def checks():
        run("-k", "wrong", "--opcert-cases=1", "--opcert-report=r.json")
        return json.loads((tmp_path / "r.json").read_text())["checks"][0]["report"]

    run()
    assert checks()["failures"][0]["original"].startswith("py_softmax x=1x6")
    (tmp_path / "test_it.py").write_text(TESTS.replace("1.01", "1"))
    assert checks()["summary"]["passed"] == 2
    assert checks()["summary"]["passed"] == 1


def test_pdb_stops_in_the_kernel_with_the_failing_tensors(run):
    output = run("--pdb", "-k", "wrong", typed="p 'shape', x.shape\nc\nq\n")
    assert "kernel()" in output
    assert "('shape', (1, 6))" in output


def test_a_bad_option_is_named(run):
    assert "--opcert-cases must be" in run("--opcert-cases=0")
