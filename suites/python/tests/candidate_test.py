"""opcert check REFERENCE.py CANDIDATE.py"""

import json
import subprocess
import sys

import pytest

REFERENCE = """
import torch

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = torch.nn.Linear(width, width)
        self.norm = torch.nn.LayerNorm(width)
        self.dropout = torch.nn.Dropout()

    def forward(self, x):
        return self.dropout(self.norm(self.linear(x.relu())))

batch = 4
width = 32
shape = (batch, width)
get_inputs = lambda: [torch.rand(shape)]
get_init_inputs = lambda: [width]
"""
CANDIDATE = """
import gc, sys, torch
from torch.nn import functional as fn

class ModelNew(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.product = torch.nn.Linear(width, width)
        self.beta = torch.nn.Parameter(torch.zeros(width))
        self.gamma = torch.nn.Parameter(torch.ones(width))

    def forward(self, x):
        return fn.layer_norm(self.product(x.relu()), self.gamma.shape, self.gamma, self.beta)
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setenv("OPCERT_PYTHON", sys.executable)

    def run(candidate, *flags, reference=REFERENCE, encoding="utf-8", cases="20"):
        (tmp_path / "reference.py").write_text(reference, encoding, newline="\r\n")
        (tmp_path / "torch kernel.py").write_text(candidate, encoding)
        command = ["opcert", "check", "reference.py", "torch kernel.py", "--cases", cases, *flags]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return result.returncode, result.stdout + result.stderr

    return run


def test_a_right_candidate_passes_whatever_it_names_its_parameters(check, tmp_path):
    flags = ["--json", "r.json", "--seed", "3", "--size", "batch=1,5", "--size", "width=7"]
    code, output = check(CANDIDATE, *flags, encoding="utf-8-sig")
    assert code == 0, output
    assert "f32[5, 7]" in output
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["conforms"], report["seed"], report["summary"]["checks"]) == (True, 3, 40)


@pytest.mark.parametrize(
    ("old", "new"), [("x.relu()", "x"), ("self.gamma, self.beta", "None, self.beta")]
)
def test_what_the_given_inputs_would_hide_is_caught(check, old, new):
    code, output = check(CANDIDATE.replace(old, new))
    assert code == 1
    assert "FAIL torch kernel mismatch" in output


LARGE = """
import torch

class Model{}(torch.nn.Module):
    def forward(self, x):
        y = x.relu()
        {}
        return y

get_inputs, get_init_inputs = lambda: [torch.rand(1024, 65536)], list
"""


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [("", 0, "PASS"), ("y[777, 40000:40016] += 1", 1, "not saved: it is too large")],
)
def test_a_model_too_large_to_judge_whole_is_searched(check, fault, code, words):
    got, output = check(LARGE.format("New", fault), reference=LARGE.format("", ""), cases="1")
    assert (got, words in output) == (code, True), output


def test_the_reference_is_not_in_the_candidate_s_process(check):
    snoop = "assert not any(type(x).__name__ in ('Model', 'Traced') for x in gc.get_objects())"
    code, output = check(
        CANDIDATE.replace("        return fn", f"        {snoop}\n        return fn")
    )
    assert code == 0, output


@pytest.mark.parametrize(
    ("candidate", "flags", "code", "words"),
    [
        ("def f(:", [], 2, "torch kernel.py:1: invalid syntax"),
        ("x = 1", [], 2, "does not define ModelNew"),
        ("import absent; ModelNew = 1", [], 3, "No module named 'absent'"),
        (CANDIDATE, ["--size", "depth=2"], 2, "sets no depth"),
        (CANDIDATE, ["--size", "batch=1000000000"], 2, "smaller with --size"),
        (CANDIDATE, ["--device", "cuda:99"], 3, "CUDA device"),
    ],
    ids=range(6),
)
def test_bad_input_is_named(check, candidate, flags, code, words):
    got, output = check(candidate, *flags)
    assert (got, words in output) == (code, True), output
