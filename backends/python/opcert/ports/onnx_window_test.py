"""A reading reaches an ONNX engine as the node whose text it follows."""

import json

REFERENCE = """
import numpy as np, onnx, onnx.reference, opcert
from opcert.ports.onnx_operator import OnnxOperator

class Evaluator(OnnxOperator):
    def load(self, model, inputs, outputs):
        self._evaluator = onnx.reference.ReferenceEvaluator(onnx.ModelProto.FromString(model))

    def infer(self, feeds):
        return self._evaluator.run(None, feeds)

class Reference(opcert.Backend):
    def open(self, variant, host):
        host.declare("accepts", "conv_transpose2d.reading")

    def create(self, call):
        return Evaluator(call)
"""


def test_the_reference_evaluator_agrees_on_same_transposed_convolutions(opcert, tmp_path):
    (tmp_path / "reference.py").write_text(REFERENCE)
    lines = [
        f"conv_transpose2d x=1x2x2x3 oc=2 {window} pad={pad} {reading}"
        for window in ("k=1 stride=2x3", "k=3x2 stride=2x5", "k=2 stride=7 output_padding=1x2")
        for pad in ("same_upper", "same_lower")
        for reading in ("", "reading=opset21", "reading=opset22")
    ]
    (tmp_path / "cases.txt").write_text("\n".join(lines))
    code, text = opcert(
        *("run", "--backend", tmp_path / "reference.py", "--suite", tmp_path / "cases.txt"),
        *("--jobs", 1, "--json", tmp_path / "report.json"),
    )
    assert code == 0, text
    assert json.loads((tmp_path / "report.json").read_text())["summary"]["passed"] == len(lines)
