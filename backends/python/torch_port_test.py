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

from opcert.ports.torch_variants import arithmetic, compiler  # noqa: E402
from opcert.ports.torch_variants.constraints import constraints_of  # noqa: E402
from opcert.ports.torch_variants.op_sets import ops_of  # noqa: E402
from opcert.ports.torch_variants.variant import VARIANTS  # noqa: E402

HERE = Path(__file__).resolve().parent

# PyTorch narrows an intermediate value in each, which the port must declare.
ROUNDING_CHOICES = [
    "softmax type=bf16 x=2x1 axis=0 values.x=1,2",
    "conv_transpose2d type=f16 x=1x2x7x16 oc=2 k=3x1 stride=2x2 dilation=2x2 groups=2 seed=71780",
    "conv_transpose2d type=bf16 x=1x1x1x3 oc=1 k=1x2 dilation=1x2 output_padding=0x1"
    " values.bias=0 values.w=-4.53125,4.15625 values.x=1,2,3",
]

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
    suite.write_text(f"cases = {json.dumps(ROUNDING_CHOICES)}\ninclude = ['quick']\n")
    backends = ["--backend", "torch:cpu", "--waivers", "torch"]
    code, text = opcert(
        "run", *backends, "--suite", suite, "--cases", 10, "--jobs", 1, "--json", path
    )
    assert code == 0, text
    for variant in json.loads(path.read_text())["variants"]:
        passed = Counter()
        for cell in variant["results"]:
            passed[cell["op"]] += cell["passed"]
        assert set(+passed) == ops_of(VARIANTS[variant["variant"]])
        refused = set(variant["unsupported_reasons_by_op"]) & set(+passed)
        # No constraint can say which scales PyTorch takes.
        assert refused <= {"resize"}, variant["unsupported_reasons_by_op"]


def test_what_the_cuda_variants_declare_is_valid_and_leaves_cases(opcert, tmp_path):
    stated = {}
    for name, variant in VARIANTS.items():
        if variant.device != "cuda":
            continue
        pairs = {(f"where.{op}", condition) for op, condition in constraints_of(variant)}
        pairs |= arithmetic.of_variant(variant).items()
        for op in ops_of(variant):
            call = SimpleNamespace(op=op, outputs=[SimpleNamespace(type="f16")])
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


def test_each_waiver_is_a_finding_that_shows_without_opcert():
    output = subprocess.check_output(
        [sys.executable, HERE / "findings/torch_findings.py"], text=True
    )
    states = {name: state for state, name in re.findall(r"^(\w+) ([\w-]+):", output, re.MULTILINE)}
    waivers = tomllib.loads((HERE.parents[1] / "suites/data/waivers/torch.toml").read_text())
    assert states.keys() == {waiver["name"] for waiver in waivers["waiver"]}
    by_processor = {"bf16-conv-one-column", "gelu-of-infinity", "quantize-wraps"}
    assert "fixed" not in {states[name] for name in states.keys() - by_processor}, output
