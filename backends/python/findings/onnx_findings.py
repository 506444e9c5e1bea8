"""Shows the bugs of the engines that read ONNX: onnx_findings.py onnxruntime|opencv|mnn

Each is a model in ONNX's text form, whose output is y.
"""

import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx.parser
from verdict import report


@dataclass
class Finding:
    engines: str
    name: str
    graph: str
    inputs: dict[str, Sequence[float]]
    expected: Sequence[float]
    tolerance: float = 1e-2


def pool(
    engines: str, name: str, node: str, x: Sequence[float], expected: Sequence[float]
) -> Finding:
    """One node, on a row of floats."""
    graph = f"(float[1,1,1,{len(x)}] x) => (float[] y) {{ y = {node} (x) }}"
    return Finding(engines, name, graph, {"x": x}, expected)


def u8_pool(
    engines: str, name: str, fields: str, x: Sequence[float], expected: Sequence[float]
) -> Finding:
    graph = f"""(uint8[1,1,1,{len(x)}] x) => (uint8[] y) <float s = {{1}}, uint8 z = {{0}}>
        {{ y = com.microsoft.QLinearAveragePool <{fields}> (x, s, z, s, z) }}"""
    return Finding(engines, name, graph, {"x": x}, expected)


def qgemm(name: str, kind: str) -> Finding:
    graph = f"""({kind}[1,1] x) => ({kind}[] y)
        <float s = {{1}}, {kind} z = {{0}}, {kind}[1,1] w = {{3}}, int32[1] b = {{40}}>
        {{ y = com.microsoft.QGemm <transB = 1> (x, s, z, w, s, z, b, s, z) }}"""
    return Finding("opencv", name, graph, {"x": [2]}, [46])


def ones(count: int) -> str:
    return "{" + ",".join("1" * count) + "}"


OFFSET = [1000 + i / 64 for i in (0, 1, 3)]
NORMALIZED = [-1.055, -0.264, 1.319]
STEPS = np.arange(784).reshape(4, 14, 14) ** 2 % 11
WINDOW_SUMS = np.lib.stride_tricks.sliding_window_view(STEPS, (4, 7, 7)).sum((3, 4, 5))

FINDINGS = [
    pool("onnxruntime", "pool-same-dilation",
         'MaxPool <kernel_shape = [1,2], dilations = [1,2], auto_pad = "SAME_UPPER">',
         [1, 2, 3], [2, 3, 2]),
    pool("onnxruntime", "pool-same-negative-pad",
         'MaxPool <kernel_shape = [1,1], strides = [1,3], auto_pad = "SAME_UPPER">',
         [1, 2, 3], [1]),
    u8_pool("onnxruntime", "qlinear-avgpool-overhang",
            "kernel_shape = [1,2], strides = [1,2], ceil_mode = 1, count_include_pad = 1",
            [8, 8, 8], [8, 8]),
    Finding("onnxruntime opencv", "group-norm-one-pass",
            """(float[1,1,3] x) => (float[] y) <float[1] g = {1}, float[1] b = {0}>
            { y = GroupNormalization <num_groups = 1> (x, g, b) }""",
            {"x": OFFSET}, NORMALIZED),
    Finding("onnxruntime", "transpose-output-padding",
            """(float[1,1,1,1] x) => (float[] y) <float[1,1,1,1] w = {1}>
            { y = ConvTranspose <dilations = [1,2], output_padding = [0,1]> (x, w) }""",
            {"x": [5]}, [5, 0]),
    Finding("onnxruntime", "attention-mask-broadcast",
            """(float[1,1,2,1] x, float[1,1,1,2] mask) => (float[] y)
            { y = Attention (x, x, x, mask) }""",
            {"x": [1, 1], "mask": [0, 0]}, [1, 1]),
    Finding("onnxruntime", "qlinear-conv-negative-pad",
            """(uint8[1,1,1,5] x) => (uint8[] y)
            <float s = {1}, uint8 z = {0}, uint8[1,1,1,1] w = {1}>
            { y = QLinearConv <strides = [1,5], auto_pad = "SAME_UPPER">
                (x, s, z, w, s, z, s, z) }""",
            {"x": [1, 2, 3, 4, 5]}, [1]),
    Finding("onnxruntime", "resize-same-size",
            """(float[1,1,2,1] x) => (float[] y) <float[4] s = {1,1,1.25,1}>
            { y = Resize <mode = "linear"> (x, , s) }""",
            {"x": [1, 2]}, [1, 1.7]),
    Finding("onnxruntime", "lrn-running-sum",
            """(float[1,4,1,1] x) => (float[] y)
            { y = LRN <size = 3, alpha = 3.0, beta = 1.0> (x) }""",
            {"x": [1e4, 1, 1, 1]}, [0, 0, 0.25, 0.333]),
    qgemm("qgemm-bias", "int8"),
    qgemm("qgemm-u8-bias", "uint8"),
    u8_pool("opencv", "qlinear-avgpool-count-pad",
            "kernel_shape = [1,2], pads = [0,1,0,0]", [8, 8], [8, 8]),
    u8_pool("opencv", "qlinear-avgpool-ceil",
            "kernel_shape = [1,1], strides = [1,2], ceil_mode = 1", [1, 2], [1]),
    u8_pool("opencv", "qlinear-avgpool-valid-ceil",
            'kernel_shape = [1,2], strides = [1,2], ceil_mode = 1, auto_pad = "VALID"',
            [8, 8, 8], [8, 8]),
    u8_pool("opencv", "qlinear-avgpool-same-end-pad",
            'kernel_shape = [1,2], auto_pad = "SAME_UPPER", count_include_pad = 1', [8, 8], [8, 4]),
    u8_pool("opencv", "qlinear-avgpool-same-lower",
            'kernel_shape = [1,2], auto_pad = "SAME_LOWER"', [2, 4, 6], [2, 3, 5]),
    Finding("opencv", "qlinear-conv-groups",
            f"""(int8[1,2,1,1] x) => (int8[] y)
            <float s = {{1}}, int8 z = {{0}}, int8[18,1,1,1] w = {ones(18)}>
            {{ y = QLinearConv <group = 2, kernel_shape = [1,1]> (x, s, z, w, s, z, s, z) }}""",
            {"x": [1, 1]}, [1] * 18),
    Finding("opencv", "qlinear-conv-runtime-bias",
            """(int8[1,1,1,1] x, int8[1,1,1,1] w, int32[1] b) => (int8[] y)
            <float s = {1}, float two = {2}, int8 z = {0}>
            { y = QLinearConv <kernel_shape = [1,1]> (x, s, z, w, two, z, s, z, b) }""",
            {"x": [1], "w": [1], "b": [10]}, [22]),
    Finding("opencv", "layer-norm-one-pass",
            """(float[1,3] x) => (float[] y) <float[3] g = {1,1,1}>
            { y = LayerNormalization (x, g) }""",
            {"x": OFFSET}, NORMALIZED),
    Finding("opencv", "layer-norm-f16",
            # 15360 is the bits of 1.
            """(float16[1,2] x) => (float16[] y) <float16[2] g = {15360,15360}>
            { y = LayerNormalization (x, g) }""",
            {"x": [0, 2]}, [-1, 1]),
    Finding("opencv", "quantize-overflow",
            """(float[1,2] x) => (int8[] y) <float[2] s = {1,1}, int8[2] z = {-1,-1}>
            { y = QuantizeLinear (x, s, z) }""",
            {"x": [1e10, -1e10]}, [127, -128]),
    pool("mnn", "same-lower",
         'MaxPool <kernel_shape = [1,2], strides = [1,1], auto_pad = "SAME_LOWER">',
         [1, 2, 3], [1, 2, 3]),
    Finding("mnn", "conv-same-negative-pad",
            """(float[1,1,1,3] x) => (float[] y) <float[1,1,1,1] w = {1}>
            { y = Conv <strides = [1,3], auto_pad = "SAME_UPPER"> (x, w) }""",
            {"x": [1, 2, 3]}, [1]),
    pool("mnn", "pool-dilation",
         "MaxPool <kernel_shape = [1,2], strides = [1,1], dilations = [1,2]>", [1, 2, 3], [3]),
    pool("mnn", "pool-ceil-empty-window",
         "MaxPool <kernel_shape = [1,1], strides = [1,2], ceil_mode = 1>", [1, 2], [1]),
    pool("mnn", "avgpool-count-pad",
         "AveragePool <kernel_shape = [1,2], strides = [1,1], pads = [0,0,0,1],"
         " count_include_pad = 1>",
         [8, 8], [8, 4]),
    Finding("mnn", "transpose-same-output-padding",
            """(float[1,1,1,2] x) => (float[] y) <float[1,1,1,3] w = {1,2,3}>
            { y = ConvTranspose <strides = [1,2], output_padding = [0,1], auto_pad = "SAME_UPPER">
                (x, w) }""",
            {"x": [1, 10]}, [2, 13, 20, 30]),
    Finding("mnn", "transpose-runtime-groups",
            """(float[1,4,1,1] x, float[4,1,1,1] w) => (float[] y)
            { y = ConvTranspose <group = 2, kernel_shape = [1,1]> (x, w) }""",
            {"x": [1, 2, 3, 4], "w": [1, 1, 1, 1]}, [3, 7]),
    pool("mnn", "maxpool-floor",
         "MaxPool <kernel_shape = [1,2], strides = [1,1]>", [-1e9, -2e9, -3e9], [-1e9, -2e9]),
    pool("mnn", "pool-valid-ceil",
         'MaxPool <kernel_shape = [1,2], strides = [1,2], ceil_mode = 1, auto_pad = "VALID">',
         [1, 2, 3], [2, 3]),
    Finding("mnn", "transpose-same-dilation",
            """(float[1,1,1,3] x) => (float[] y) <float[1,1,1,2] w = {1,10}>
            { y = ConvTranspose <dilations = [1,2], auto_pad = "SAME_UPPER"> (x, w) }""",
            {"x": [1, 2, 3]}, [2, 13, 20]),
    Finding("mnn", "transpose-depthwise-pad",
            f"""(float[1,2,3,4] x) => (float[] y) <float[2,1,3,3] w = {ones(18)}>
            {{ y = ConvTranspose <group = 2, pads = [1,4,1,1]> (x, w) }}""",
            {"x": [1] * 24}, [4, 6, 4] * 2),
    Finding("mnn", "matmul-broadcast",
            "(float[1,2,1,2] x, float[2,1,2,1] w) => (float[] y) { y = MatMul (x, w) }",
            {"x": [1, 1, 2, 2], "w": [1, 1, 10, 10]}, [2, 4, 20, 40]),
    Finding("mnn", "dequantize-axis-0",
            """(float[1,2] x) => (float[] y)
            <int8[2,2] q = {1,1,1,1}, float[2] s = {1,10}, int8[2] z = {0,0}>
            { w = DequantizeLinear <axis = 0> (q, s, z)  y = Gemm <transB = 1> (x, w) }""",
            {"x": [1, 1]}, [2, 20]),
    Finding("mnn", "winograd-beyond-3x3",
            f"""(float[1,4,14,14] x) => (float[] y) <float[15,4,7,7] w = {ones(2940)}>
            {{ y = Conv (x, w) }}""",
            {"x": STEPS.ravel().tolist()}, WINDOW_SUMS.ravel().tolist() * 15, 0),
    Finding("mnn", "layer-norm-axis-0",
            """(float[2] x) => (float[] y) <float[2] g = {1,1}>
            { y = LayerNormalization <axis = 0> (x, g) }""",
            {"x": [0, 2]}, [-1, 1]),
    Finding("mnn", "softmax-inner-axis",
            "(float[2,9] x) => (float[] y) { y = Softmax <axis = 0> (x) }",
            {"x": [100] * 9 + [200] * 9}, [0] * 9 + [1] * 9),
]  # fmt: skip


def run_onnxruntime(model: bytes, feeds: dict[str, Any]) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime.InferenceSession(model).run(None, feeds)[0]


def run_opencv(model: bytes, feeds: dict[str, Any]) -> Any:
    import cv2

    net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
    for name, values in feeds.items():
        net.setInput(cv2.Mat(values, wrap_channels=False), name)  # type: ignore[no-untyped-call]
    return net.forward()


def run_mnn(model: bytes, feeds: dict[str, Any]) -> Any:
    import _tools
    from MNN import expr, nn

    with tempfile.NamedTemporaryFile(buffering=0) as source, tempfile.NamedTemporaryFile() as made:
        source.write(model)
        _tools.mnnconvert(["", "-f", "ONNX", "--modelFile", source.name, "--MNNModel", made.name])
        module = nn.load_module_from_file(made.name, list(feeds), ["y"])
    inputs = [expr.const(a, list(a.shape), expr.NCHW, expr.float) for a in feeds.values()]
    return expr.convert(module.onForward(inputs)[0], expr.NCHW).read().copy()


def main(engine: str) -> None:
    run = {"onnxruntime": run_onnxruntime, "opencv": run_opencv, "mnn": run_mnn}[engine]
    for finding in FINDINGS:
        if engine not in finding.engines.split():
            continue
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


if __name__ == "__main__":
    main(sys.argv[1])
