"""What a failure leaves behind, and kernels that must travel to a new process."""

import functools
import importlib
import shlex
import subprocess
import sys
import types
from pathlib import Path

import pytest
import torch

import opcert
from opcert_checker.sweeping.sweep import Sweep

NOTEBOOK = """
import functools, torch
SCALE = 3.0

class Scale(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * SCALE

    @staticmethod
    def backward(context, gradient):
        return gradient * SCALE

class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.shift = torch.nn.Parameter(torch.zeros(4))

    def forward(self, x):
        return Scale.apply(x) + self.shift

@functools.lru_cache
def factor(n):
    return 1.0 if n == 0 else factor(n - 1)

@torch.library.custom_op("notebook::triple", mutates_args=())
def triple(x: torch.Tensor) -> torch.Tensor:
    return x * SCALE * factor(2)
"""


@pytest.fixture
def no_fork(monkeypatch):
    """As where CUDA is."""
    monkeypatch.setattr(Sweep, "_survives_fork", lambda self: False)
    monkeypatch.setattr("opcert_checker.worker.server._serve", None)


@functools.cache
def notebook():
    cells = {"__name__": "__main__"}
    exec(compile(NOTEBOOK, "<cell 1>", "exec"), cells)
    return types.SimpleNamespace(**cells)


def test_a_notebook_s_classes_reach_a_new_process(no_fork):
    layer = notebook().Layer()
    assert opcert.check(layer, layer, {"x": "f32[m, 4]"}, cases=10, backward=True).conforms


def test_a_custom_op_and_a_compiled_function_do(no_fork):
    triple = notebook().triple
    compiled = torch.compile(lambda x: x + 1, backend="aot_eager")
    report = opcert.check(
        lambda x: compiled(triple(x)), lambda x: x * 3 + 1, {"x": "f32[n]"}, cases=9
    )
    assert report.conforms, report


def test_pytorch_s_flags_do_and_set_the_arithmetic(no_fork, request):
    flags = torch.backends.mkldnn.matmul
    request.addfinalizer(functools.partial(setattr, flags, "fp32_precision", flags.fp32_precision))
    flags.fp32_precision = "bf16"

    def kernel(x, w):
        assert torch.backends.mkldnn.matmul.fp32_precision == "bf16"
        return x.bfloat16().float() @ w.bfloat16().float()

    report = opcert.check(kernel, torch.matmul, {"x": "f32[m, k]", "w": "f32[k, n]"}, cases=20)
    assert report.conforms, report
    assert "operands=bf16" in str(report)


def test_inductor_s_settings_do_but_its_defaults_need_no_import(no_fork):
    def kernel(x):
        settings = sys.modules.get("torch._inductor.config")
        return -x if settings and settings.cpp.simdlen == 1 else x

    settings = importlib.import_module("torch._inductor.config")
    with settings.patch({"cpp.simdlen": 1}):
        assert opcert.check(kernel, torch.neg, {"x": "f32[n]"}, cases=2).conforms
    code = "import torch._inductor.config, opcert_checker.standalone.flags as f; print(f.current())"
    assert "'inductor'" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def without_opcert(script):
    code = f"""import runpy, sys
for name in ("opcert", "opcert_checker", "opcert_core"): sys.modules[name] = None
sys.path.insert(0, {str(script.parent)!r})
runpy.run_path({str(script)!r})"""
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_a_failure_is_judged_without_python_and_reproduced_without_opcert(tmp_path):
    cells = {"__name__": "__main__"}
    exec("kernel = lambda x, k: x * k * (1.1 if x.shape[1] > 2 else 1)", cells)
    inputs = {"x": "bf16[m, n]", "k": "float(1, 2)"}
    report = opcert.check(cells["kernel"], torch.mul, inputs, save=tmp_path / "it's here")
    script = Path(shlex.split(report.failures[0].replay)[1])
    folder = script.parent
    assert folder.parent == tmp_path / "it's here"
    assert subprocess.run(["opcert", "judge", folder, folder / "actual_y.npy"]).returncode == 1
    result = without_opcert(script)
    assert (result.returncode, result.stderr) == (1, "")
    assert "elements are wrong" in result.stdout


def test_the_script_passes_once_the_kernel_is_fixed(tmp_path, monkeypatch):
    source = tmp_path / "my_kernel.py"
    source.write_text("def kernel(x): return x.abs() * 2")
    monkeypatch.syspath_prepend(tmp_path)
    report = opcert.check(__import__("my_kernel").kernel, lambda x: x * 2, {"x": "f32[n]"})
    script = Path(shlex.split(report.failures[0].replay)[1])
    assert without_opcert(script).returncode == 1
    source.write_text("def kernel(x): return x * 2")
    assert without_opcert(script).returncode == 0


def test_an_interrupt_in_the_kernel_ends_the_check():
    def kernel(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        opcert.check(kernel, torch.neg, {"x": "f32[n]"}, isolate=False)
    assert opcert.check(torch.neg, torch.neg, {"x": "f32[n]"}, cases=5, isolate=False).conforms
