"""Shows the findings in MNN."""

import math
import tempfile
from typing import Any

import _tools
import numpy as np
from MNN import expr, nn
from onnx_model import Finding, node, ones, pool, resize, show

STEPS = np.arange(784).reshape(4, 14, 14) ** 2 % 11
WINDOW_SUMS = np.lib.stride_tricks.sliding_window_view(STEPS, (4, 7, 7)).sum((3, 4, 5))


def sliced(name: str, rows: int, start: int, end: int, step: int) -> Finding:
    x = np.arange(1, 5 * rows + 1).reshape(rows, 5)
    numbers = {"start": start, "end": end, "axis": 1, "step": step}
    constants = ", ".join(f"int64[1] {key} = {{{value}}}" for key, value in numbers.items())
    graph = f"""(float[{rows},5] x) => (float[] y) <{constants}>
        {{ y = Slice (x, start, end, axis, step) }}"""
    return Finding(name, graph, {"x": x}, x[:, start:end:step])


FINDINGS = [
    pool("same-lower",
         'MaxPool <kernel_shape = [1,2], strides = [1,1], auto_pad = "SAME_LOWER">',
         [1, 2, 3], [1, 2, 3]),
    Finding("conv-same-negative-pad",
            """(float[1,1,1,3] x) => (float[] y) <float[1,1,1,1] w = {1}>
            { y = Conv <strides = [1,3], auto_pad = "SAME_UPPER"> (x, w) }""",
            {"x": [1, 2, 3]}, [1]),
    pool("pool-dilation",
         "MaxPool <kernel_shape = [1,2], strides = [1,1], dilations = [1,2]>", [1, 2, 3], [3]),
    pool("pool-ceil-empty-window",
         "MaxPool <kernel_shape = [1,1], strides = [1,2], ceil_mode = 1>", [1, 2], [1]),
    pool("avgpool-count-pad",
         "AveragePool <kernel_shape = [1,2], strides = [1,1], pads = [0,0,0,1],"
         " count_include_pad = 1>",
         [8, 8], [8, 4]),
    Finding("transpose-same-output-padding",
            """(float[1,1,1,2] x) => (float[] y) <float[1,1,1,3] w = {1,2,3}>
            { y = ConvTranspose <strides = [1,2], output_padding = [0,1], auto_pad = "SAME_UPPER">
                (x, w) }""",
            {"x": [1, 10]}, [2, 13, 20, 30]),
    Finding("transpose-runtime-groups",
            """(float[1,4,1,1] x, float[4,1,1,1] w) => (float[] y)
            { y = ConvTranspose <group = 2, kernel_shape = [1,1]> (x, w) }""",
            {"x": [1, 2, 3, 4], "w": [1, 1, 1, 1]}, [3, 7]),
    pool("maxpool-floor",
         "MaxPool <kernel_shape = [1,2], strides = [1,1]>", [-1e9, -2e9, -3e9], [-1e9, -2e9]),
    Finding("transpose-same-dilation",
            """(float[1,1,1,3] x) => (float[] y) <float[1,1,1,2] w = {1,10}>
            { y = ConvTranspose <dilations = [1,2], auto_pad = "SAME_UPPER"> (x, w) }""",
            {"x": [1, 2, 3]}, [2, 13, 20]),
    Finding("transpose-depthwise-pad",
            f"""(float[1,2,3,4] x) => (float[] y) <float[2,1,3,3] w = {ones(18)}>
            {{ y = ConvTranspose <group = 2, pads = [1,4,1,1]> (x, w) }}""",
            {"x": [1] * 24}, [4, 6, 4] * 2),
    Finding("matmul-broadcast",
            "(float[1,2,1,2] x, float[2,1,2,1] w) => (float[] y) { y = MatMul (x, w) }",
            {"x": [1, 1, 2, 2], "w": [1, 1, 10, 10]}, [2, 4, 20, 40]),
    Finding("dequantize-axis-0",
            """(float[1,2] x) => (float[] y)
            <int8[2,2] q = {1,1,1,1}, float[2] s = {1,10}, int8[2] z = {0,0}>
            { w = DequantizeLinear <axis = 0> (q, s, z)  y = Gemm <transB = 1> (x, w) }""",
            {"x": [1, 1]}, [2, 20]),
    Finding("winograd-beyond-3x3",
            f"""(float[1,4,14,14] x) => (float[] y) <float[15,4,7,7] w = {ones(2940)}>
            {{ y = Conv (x, w) }}""",
            {"x": STEPS.ravel().tolist()}, WINDOW_SUMS.ravel().tolist() * 15, 0),
    Finding("layer-norm-axis-0",
            """(float[2] x) => (float[] y) <float[2] g = {1,1}>
            { y = LayerNormalization <axis = 0> (x, g) }""",
            {"x": [0, 2]}, [-1, 1]),
    Finding("softmax-inner-axis",
            "(float[2,9] x) => (float[] y) { y = Softmax <axis = 0> (x) }",
            {"x": [100] * 9 + [200] * 9}, [0] * 9 + [1] * 9),
    Finding("conv-s8-one-scale",
            """(float[1,1,1,1] x) => (float[] y)
            <int8[2,1,1,1] q = {1,1}, float s = {3}, int8 z = {0}>
            { w = DequantizeLinear (q, s, z)  y = Conv <kernel_shape = [1,1]> (x, w) }""",
            {"x": [1]}, [3, 3]),
    Finding("conv1d-extra-axis",
            """(float[1,1,3] x) => (float[] y) <float[1,1,1] w = {1}>
            { y = Conv <kernel_shape = [1]> (x, w) }""",
            {"x": [1, 2, 3]}, [[[1, 2, 3]]]),
    Finding("conv3d-depth-dilation",
            """(float[1,1,3,1,2] x) => (float[] y) <float[1,1,2,1,1] w = {1,1}>
            { y = Conv <kernel_shape = [2,1,1], dilations = [2,1,1]> (x, w) }""",
            {"x": [1, 2, 3, 4, 5, 6]}, [6, 8]),
    Finding("conv3d-groups-pad",
            """(float[1,2,2,1,2] x) => (float[] y) <float[4,1,1,1,1] w = {1,1,1,1}>
            { y = Conv <kernel_shape = [1,1,1], group = 2, strides = [2,1,1], pads = [1,0,0,0,0,0]>
                (x, w) }""",
            {"x": [1] * 8}, [0, 0, 1, 1] * 4),
    Finding("transpose3d-bias",
            """(float[1,1,1,1,1] x) => (float[] y) <float[1,1,2,1,1] w = {1,1}, float[1] b = {5}>
            { y = ConvTranspose <kernel_shape = [2,1,1]> (x, w, b) }""",
            {"x": [1]}, [6, 6]),
    Finding("transpose3d-groups",
            """(float[1,2,1,1,1] x) => (float[] y)
            <float[2,1,1,1,1] w = {1,1}, float[2] b = {5,5}>
            { y = ConvTranspose <kernel_shape = [1,1,1], group = 2> (x, w, b) }""",
            {"x": [1, 1]}, [6, 6]),
    node("pool3d-batch",
         "MaxPool <kernel_shape = [1,1,2], strides = [1,1,1], pads = [0,0,0,0,0,0]>",
         range(2, 17, 2), x=np.arange(1.0, 17).reshape(2, 2, 2, 1, 2)),
    node("pool3d-attributes",
         "MaxPool <kernel_shape = [1,1,2], strides = [1,1,1], pads = [0,0,0,0,0,1]>",
         [2, 2], x=[[[[[1.0, 2]]]]]),
    node("less-compares-bits", "Less", [0], "bool", a=[-1.0], b=[-2.0]),
    node("broadcast-compares-bits", "Greater", [1, 1, 1, 1], "bool",
         a=[[-1.0], [-1.0]], b=[-2.0, -2.0]),
    node("s32-through-f32", "Mul", [4097**2], "int32", 0, a=[4097], b=[4097]),
    node("fmod-sign", "Mod <fmod = 1>", [-1], a=[-7.0], b=[3.0]),
    node("round-ties-away", "Round", [2], x=[2.5]),
    Finding("where-broadcast",
            "(bool[2,2] c, float[2,2] a, float[2] b) => (float[] y) { y = Where (c, a, b) }",
            {"c": [0] * 4, "a": [0] * 4, "b": [7, 8]}, [7, 8, 7, 8]),
    node("exp-clamp", "Softplus", [100], x=[100.0]),
    node("gelu-always-tanh", "Gelu", [-1.5 * math.erfc(3 / math.sqrt(2))], tolerance=1e-5,
         x=[-3.0]),
    Finding("prelu-axis",
            "(float[1,2,2] x) => (float[] y) <float[2] s = {1,2}> { y = PRelu (x, s) }",
            {"x": [-1] * 4}, [-1, -2, -1, -2]),
    Finding("logsumexp-axes",
            """(float[2,1] x) => (float[] y) <int64[1] axes = {1}>
            { y = ReduceLogSumExp <keepdims = 1> (x, axes) }""",
            {"x": [1, 2]}, [1, 2]),
    node("logsumexp-unshifted", "ReduceLogSumExp <keepdims = 1>", [100], x=[100.0]),
    Finding("batch-norm-bf16",
            # 16256 is the bits of 1.
            """(float[1,1,1] x) => (float[] y) <bfloat16[1] one = {16256}>
            { y = BatchNormalization <epsilon = 0.00001> (x, one, one, one, one) }""",
            {"x": [3]}, [3]),
    node("argmax-s32", "ArgMax", [1], "int64", x=[-2, -1]),
    node("argmax-last", "ArgMax <select_last_index = 1>", [1], "int64", x=[1.0, 1]),
    Finding("top-k-ties",
            "(float[4] x) => (int64[] y) <int64[1] k = {4}> { values, y = TopK (x, k) }",
            {"x": [1, 1, 1, 1]}, [0, 1, 2, 3]),
    node("gather-elements-negative", "GatherElements <axis = 1>", [2, 4],
         x=[[1.0, 2], [3, 4]], indices=[[-1], [-1]]),
    node("scatter-reduction", 'ScatterElements <axis = 0, reduction = "add">', [3],
         x=[1.0], indices=[0], updates=[2.0]),
    Finding("pad-negative",
            """(float[1,2,2] x) => (float[] y) <int64[6] pads = {0,0,1,0,0,-1}>
            { y = Pad (x, pads) }""",
            {"x": [1, 2, 3, 4]}, [0, 1, 0, 3]),
    sliced("slice-start-wraps", 1, -6, 5, 1),
    sliced("slice-backward-end", 2, 4, 3, -1),
    resize("resize-cubic-edge", 'mode = "cubic"', 2, [0, 1], [-0.105, 0.227, 0.773, 1.105]),
    resize("resize-attributes",
           'mode = "linear", coordinate_transformation_mode = "half_pixel_symmetric"',
           0.5, [1, 2], [1.5]),
    node("lrn-even-size", "LRN <size = 2, alpha = 2.0, beta = 1.0>", [1 / 6, 0.4],
         x=[[[[1.0]], [[2.0]]]]),
]  # fmt: skip


def run(model: bytes, feeds: dict[str, Any]) -> Any:
    with tempfile.NamedTemporaryFile(buffering=0) as source, tempfile.NamedTemporaryFile() as made:
        source.write(model)
        _tools.mnnconvert(["", "-f", "ONNX", "--modelFile", source.name, "--MNNModel", made.name])
        module = nn.load_module_from_file(made.name, list(feeds), ["y"])
    inputs = [
        expr.const(a, list(a.shape), expr.NCHW, expr.float)
        if a.dtype == np.float32
        else expr.const(a.astype(np.int32), list(a.shape), expr.NCHW, expr.int)
        for a in feeds.values()
    ]
    return expr.convert(module.onForward(inputs)[0], expr.NCHW).read().copy()


if __name__ == "__main__":
    show(FINDINGS, run)
