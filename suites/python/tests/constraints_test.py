"""A declared constraint chooses the cases of a check."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import opcert

ROOT = Path(__file__).resolve().parents[3]
PRODUCT = {"x": "f32[rows, inner]", "w": "f32[inner, columns]"}


def in_blocks(x, w):
    assert x.shape[1] % 24 == 0
    return x @ w


def test_a_kernel_gets_only_the_cases_that_it_declares():
    declare = {"where": "inner % 24 == 0"}
    report = opcert.check(in_blocks, torch.matmul, PRODUCT, declare=declare, cases=40)
    assert report.conforms, report
    assert report.summary["passed"] >= 36


def test_a_constraint_must_name_the_sizes_of_the_signature():
    with pytest.raises(opcert.InputError, match="says nothing of"):
        opcert.check(in_blocks, torch.matmul, PRODUCT, declare={"where": "k % 24 == 0"})


def test_every_case_reaches_the_examples_flash_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("OPCERT_PYTHON", sys.executable)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    port = ROOT / "backends/python/examples/torch_flash.py"
    flags = ["--op", "attention", "--cases", "50", "--jobs", "1", "--device", device]
    path = tmp_path / "report.json"
    subprocess.run(["opcert", "run", "--backend", port, *flags, "--json", path], check=True)
    unsupported = {
        variant["variant"]: sum(variant["unsupported_reasons"].values())
        for variant in json.loads(path.read_text())["variants"]
    }
    assert unsupported["constrained"] == 0
    assert unsupported["unconstrained"] > 10
