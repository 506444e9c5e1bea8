"""A finding as a model in ONNX's text form, whose output is y.

Each expected value follows from the text of the node in ONNX's Operators.md.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx.parser
from verdict import report


@dataclass
class Finding:
    name: str
    graph: str
    inputs: dict[str, Any]
    expected: Any
    tolerance: float = 1e-2


def node(
    name: str, op: str, expected: Any, y: str = "float", tolerance: float = 1e-2, **inputs: Any
) -> Finding:
    """One node on these inputs. An input of whole numbers is int32, and any other is float."""
    arrays = {key: np.array(values) for key, values in inputs.items()}
    described = ", ".join(
        f"{'float' if a.dtype.kind == 'f' else 'int32'}{list(a.shape)} {key}"
        for key, a in arrays.items()
    )
    graph = f"({described}) => ({y}[] y) {{ y = {op} ({', '.join(inputs)}) }}"
    return Finding(name, graph, inputs, expected, tolerance)


def pool(name: str, op: str, x: Sequence[float], expected: Sequence[float]) -> Finding:
    """One node, on an image of one row."""
    return node(name, op, expected, x=np.array([[[x]]], float))


def u8_pool(name: str, fields: str, x: Sequence[float], expected: Sequence[float]) -> Finding:
    graph = f"""(uint8[1,1,1,{len(x)}] x) => (uint8[] y) <float s = {{1}}, uint8 z = {{0}}>
        {{ y = com.microsoft.QLinearAveragePool <{fields}> (x, s, z, s, z) }}"""
    return Finding(name, graph, {"x": x}, expected)


def resize(name: str, fields: str, scale: float, x: Sequence[float], expected: Any) -> Finding:
    graph = f"""(float[1,1,1,{len(x)}] x) => (float[] y) <float[4] s = {{1,1,1,{scale}}}>
        {{ y = Resize <{fields}> (x, , s) }}"""
    return Finding(name, graph, {"x": x}, expected)


def ones(count: int) -> str:
    return "{" + ",".join("1" * count) + "}"


OFFSET = [1000, 1000.01, 1000.03]
NORMALIZED = [-1.036, -0.260, 1.296]
# ONNX Runtime and OpenCV both have these.
SHARED = [
    Finding("group-norm-one-pass",
            """(float[1,1,3] x) => (float[] y) <float[1] g = {1}, float[1] b = {0}>
            { y = GroupNormalization <num_groups = 1> (x, g, b) }""",
            {"x": OFFSET}, NORMALIZED),
    node("lrn-running-sum", "LRN <size = 3, alpha = 3.0, beta = 1.0>", [0, 0, 0.25, 0.333],
         x=np.reshape([1e4, 1, 1, 1], (1, 4, 1, 1))),
    resize("resize-same-size", 'mode = "linear"', 1.25, [1, 2], [1, 1.7]),
]  # fmt: skip


def show(findings: Sequence[Finding], run: Callable[[bytes, dict[str, Any]], Any]) -> None:
    for finding in findings:
        opset = 23 if "Attention" in finding.graph else 21
        model = onnx.parser.parse_model(
            f'<ir_version: 11, opset_import: ["": {opset}, "com.microsoft": 1]> g {finding.graph}'
        )
        model.graph.output[0].type.tensor_type.ClearField("shape")
        feeds = {}
        for value in model.graph.input:
            described = value.type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(described.elem_type)
            shape = [dim.dim_value for dim in described.shape.dim]
            feeds[value.name] = np.array(finding.inputs[value.name], dtype).reshape(shape)
        compute = partial(run, model.SerializeToString(), feeds)
        report(finding.name, finding.expected, compute, finding.tolerance)
