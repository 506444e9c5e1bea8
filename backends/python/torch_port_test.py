"""The torch port. It needs build/python-torch, so ci/checks/torch runs it."""

import json
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")

from opcert import DeviceLostError, UnsupportedError  # noqa: E402
from opcert.ports.torch_port import Torch  # noqa: E402
from opcert.ports.torch_variants import arithmetic, compiler  # noqa: E402
from opcert.ports.torch_variants.constraints import constraints_of  # noqa: E402
from opcert.ports.torch_variants.op_sets import ops_of  # noqa: E402
from opcert.ports.torch_variants.variant import VARIANTS  # noqa: E402

HERE = Path(__file__).resolve().parent

# PyTorch narrows an intermediate value in each, which the port must declare.
ROUNDING_CHOICES = [
    "batch_norm type=bf16 ptype=bf16 x=1x64x1 eps=0.33 data=broad seed=86099 view_x=sliced",
    "attention_backward type=f16 x=3x9x39x4 kv_heads=3 keys=39 vdim=4 scale=0.5 causal=top_left"
    " data=positive seed=29431",
    "softmax type=bf16 x=2x1 axis=0 values.x=1,2",
    "cross_entropy_backward type=bf16 logits=352x320 reduction=none ignore_index=255"
    " label_smoothing=0.5 data=small seed=11273",
    "conv_transpose2d type=f16 x=1x2x7x16 oc=2 k=3x1 stride=2x2 dilation=2x2 groups=2 seed=71780",
    "conv_transpose2d type=bf16 x=1x1x1x3 oc=1 k=1x2 dilation=1x2 output_padding=0x1"
    " values.bias=0 values.w=-4.53125,4.15625 values.x=1,2,3",
]

# Each is a size on which ONNX's texts and PyTorch agree.
READINGS = [
    "maxpool2d x=1x1x1x3 k=1x2 stride=1x2 pad=valid ceil=1 reading=opset21",
    "avgpool2d x=1x1x1x3 k=1x2 stride=1x2 pad=valid ceil=1 reading=opset22",
    "maxpool2d x=1x1x1x4 k=1 stride=2 ceil=1 reading=opset22",
]

# A short sweep may miss these kernels, and these strides of an axis of one element.
RARE = [
    "grouped_matmul x=4x8 groups=1 n=8 view_offsets=stepped",
    "fp8_matmul x=2x5 n=3 x_scaling=row view_x_scale=broadcast_last",
    "conv2d type=u8 wtype=s8 x=1x4x5x5 oc=6 k=3 pad=1,0,0,1 xzero=7 wmax=63 per_channel=1",
    "fully_connected type=u8 wtype=s8 x=3x20 oc=5 act=relu yzero=9 wmax=63",
    "fully_connected wtype=s8 x=3x32 oc=5 per_channel=1",
    "fully_connected wtype=u4 x=3x64 oc=16 block=32 asym=offset",
    "fully_connected wtype=s4 x=3x64 oc=32 block=32",
    "avgpool2d type=u8 x=1x2x4x4 k=3 pad=1 count_pad=1 xzero=7",
]

BY_PROCESSOR = {
    *("bf16-conv-one-column", "bf16-conv-spreads-nan", "bf16-conv-gradient-stale"),
    *("grouped-conv-weight-order", "int8-channel-multiplier", "int8-window-in-padding"),
    *("gelu-of-infinity", "quantize-wraps", "transposed-conv-corrupts-heap"),
    *("strided-pointwise-reads-past", "conv-gradient-tall-padding", "bf16-dilated-conv-gradient"),
}

# Declares what another port would, and computes nothing.
DECLARING_PORT = """
import json, opcert
STATED = json.loads({stated!r})
class Port(opcert.Backend):
    def variants(self):
        return dict.fromkeys(STATED, {{}})
    def open(self, variant, host):
        host.declare("accepts", "type.*")
        for name, value in STATED[variant]:
            host.declare(name, value)
    def run(self, call):
        raise opcert.UnsupportedError("reached " + call.op)
"""


def test_every_op_reaches_its_kernel_and_passes(opcert, tmp_path):
    suite, path = tmp_path / "suite.toml", tmp_path / "report.json"
    listed, results = ROUNDING_CHOICES + READINGS + RARE, tmp_path / "results.tsv"
    suite.write_text(f"cases = {json.dumps(listed)}\ninclude = ['quick']\n")
    # Unlike torch:cpu, this runs the same kernels on every processor.
    backends = ["--backend", "torch:cpu_portable", "--waivers", "torch"]
    reports = ["--json", path, "--results", results]
    code, text = opcert("run", *backends, "--suite", suite, "--cases", 10, "--jobs", 1, *reports)
    assert code == 0, text
    # A listed case that is refused or waived would not fail the run.
    rows = results.read_text().partition(listed[0])[2].splitlines()[: len(listed)]
    assert [row.split("\t")[-1] for row in rows] == ["pass"] * len(listed)
    for variant in json.loads(path.read_text())["variants"]:
        passed = Counter()
        for cell in variant["results"]:
            passed[cell["op"]] += cell["passed"]
        assert set(+passed) == ops_of(VARIANTS[variant["variant"]])
        refused = set(variant["unsupported_reasons_by_op"]) & set(+passed)
        # No constraint can say which scales PyTorch takes, or which weights would saturate.
        assert refused <= {"resize", "conv2d", "fully_connected"}, variant[
            "unsupported_reasons_by_op"
        ]


def test_what_the_cuda_variants_declare_is_valid_and_leaves_cases(opcert, tmp_path):
    stated = {}
    for name, variant in VARIANTS.items():
        if variant.device != "cuda":
            continue
        pairs = {(f"where.{op}", condition) for op, condition in constraints_of(variant)}
        pairs |= arithmetic.of_variant(variant).items()
        for op in ops_of(variant):
            call = SimpleNamespace(op=op, outputs=[SimpleNamespace(type="f16")])
            call.inputs = {"x": SimpleNamespace(shape=(1, 2, 1, 8), strides=None)}
            call.integer = lambda key: 1
            call.ints = lambda key: (3, 3) if key == "k" else (1, 1)
            pairs |= arithmetic.of_call(variant, call).items()
        stated[name] = sorted(pairs)
    port, path = tmp_path / "declaring.py", tmp_path / "report.json"
    port.write_text(DECLARING_PORT.format(stated=json.dumps(stated)))
    constrained = {op for name in stated for op, _ in constraints_of(VARIANTS[name])}
    flags = [f"--op={op}" for op in sorted(constrained)]
    _, text = opcert("run", "--backend", port, *flags, "--cases", 2, "--jobs", 1, "--json", path)
    assert path.exists(), text
    for variant in json.loads(path.read_text())["variants"]:
        assert {cell["op"] for cell in variant["results"]} == constrained, text


def test_a_compiled_function_never_runs_eagerly():
    compile_strictly = compiler.strict_compiler(backend="eager")

    def marked(x):
        return x + torch.compiler.is_compiling()

    def broken(x):
        torch._dynamo.graph_break()
        return x

    # Each rank is a graph, and PyTorch's own limit is 8.
    assert all(compile_strictly(marked)(torch.zeros([1] * rank)) for rank in range(12))
    with pytest.raises(torch._dynamo.exc.Unsupported):
        compile_strictly(broken)(torch.zeros(1))


def test_a_fault_on_the_card_is_blamed_on_the_case_that_launched_it(monkeypatch):
    def refuse(call):
        raise RuntimeError("key is not correctly aligned")

    def fault():
        raise torch.AcceleratorError("misaligned address")

    host = SimpleNamespace(declare=lambda name, value: None)
    call = SimpleNamespace(op="add", host=host, outputs=[SimpleNamespace(type="f32")])
    port = Torch()
    port.open("cpu", host)
    monkeypatch.setattr(port, "_compute", refuse)
    with pytest.raises(UnsupportedError):
        port.run(call)
    monkeypatch.setattr(torch.cpu, "synchronize", fault)
    with pytest.raises(DeviceLostError, match="misaligned address"):
        port.run(call)


def test_each_waiver_is_a_finding_that_shows_without_opcert():
    output = subprocess.check_output(
        [sys.executable, HERE / "findings/torch_findings.py"], text=True
    )
    states = {name: state for state, name in re.findall(r"^(\w+) ([\w-]+):", output, re.MULTILINE)}
    waivers = tomllib.loads((HERE.parents[1] / "suites/data/waivers/torch.toml").read_text())
    assert states.keys() == {waiver["name"] for waiver in waivers["waiver"]}
    assert "fixed" not in {states[name] for name in states.keys() - BY_PROCESSOR}, output
