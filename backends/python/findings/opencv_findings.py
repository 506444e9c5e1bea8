"""Shows the findings in OpenCV."""

from typing import Any

import cv2
import numpy as np
from onnx_model import NORMALIZED, OFFSET, SHARED, Finding, node, ones, show, u8_pool


def qgemm(name: str, kind: str) -> Finding:
    graph = f"""({kind}[1,1] x) => ({kind}[] y)
        <float s = {{1}}, {kind} z = {{0}}, {kind}[1,1] w = {{3}}, int32[1] b = {{40}}>
        {{ y = com.microsoft.QGemm <transB = 1> (x, s, z, w, s, z, b, s, z) }}"""
    return Finding(name, graph, {"x": [2]}, [46])


FINDINGS = [
    qgemm("qgemm-bias", "int8"),
    qgemm("qgemm-u8-bias", "uint8"),
    u8_pool("qlinear-avgpool-count-pad",
            "kernel_shape = [1,2], pads = [0,1,0,0]", [8, 8], [8, 8]),
    u8_pool("qlinear-avgpool-ceil",
            "kernel_shape = [1,1], strides = [1,2], ceil_mode = 1", [1, 2], [1]),
    u8_pool("qlinear-avgpool-lost-window",
            "kernel_shape = [1,3], strides = [1,3], pads = [0,2,0,1], ceil_mode = 1",
            [0, 0], [0, 0]),
    u8_pool("qlinear-avgpool-same-end-pad",
            'kernel_shape = [1,2], auto_pad = "SAME_UPPER", count_include_pad = 1', [8, 8], [8, 4]),
    u8_pool("qlinear-avgpool-same-lower",
            'kernel_shape = [1,2], auto_pad = "SAME_LOWER"', [2, 4, 6], [2, 3, 5]),
    Finding("qlinear-conv-groups",
            f"""(int8[1,2,1,1] x) => (int8[] y)
            <float s = {{1}}, int8 z = {{0}}, int8[18,1,1,1] w = {ones(18)}>
            {{ y = QLinearConv <group = 2, kernel_shape = [1,1]> (x, s, z, w, s, z, s, z) }}""",
            {"x": [1, 1]}, [1] * 18),
    Finding("qlinear-conv-runtime-bias",
            """(int8[1,1,1,1] x, int8[1,1,1,1] w, int32[1] b) => (int8[] y)
            <float s = {1}, float two = {2}, int8 z = {0}>
            { y = QLinearConv <kernel_shape = [1,1]> (x, s, z, w, two, z, s, z, b) }""",
            {"x": [1], "w": [1], "b": [10]}, [22]),
    Finding("layer-norm-one-pass",
            """(float[1,3] x) => (float[] y) <float[3] g = {1,1,1}>
            { y = LayerNormalization (x, g) }""",
            {"x": OFFSET}, NORMALIZED),
    Finding("layer-norm-f16",
            # 15360 is the bits of 1.
            """(float16[1,2] x) => (float16[] y) <float16[2] g = {15360,15360}>
            { y = LayerNormalization (x, g) }""",
            {"x": [0, 2]}, [-1, 1]),
    Finding("quantize-overflow",
            """(float[1,2] x) => (int8[] y) <float[2] s = {1,1}, int8[2] z = {-1,-1}>
            { y = QuantizeLinear (x, s, z) }""",
            {"x": [1e10, -1e10]}, [127, -128]),
    *SHARED,
    Finding("resize-last-row",
            """(float[1,1,1,2] x) => (float[] y) <float[4] s = {1,1,1,1.5}>
            { y = Resize <mode = "linear"> (x, , s) }""",
            {"x": [0, 1]}, [0, 0.5, 1], 2e-7),
    Finding("pow-s64", "(int64[1] a, int64[1] b) => (int64[] y) { y = Pow (a, b) }",
            {"a": [165], "b": [4]}, [165**4], 0),
    Finding("prelu-f16",
            "(float16[1] x) => (float16[] y) <float16[1] s = {15360}> { y = PRelu (x, s) }",
            {"x": [-1]}, [-1]),
    Finding("pointwise-conv-groups",
            f"""(float[1,122,1,1] x) => (float[] y) <float[24,61,1,1] w = {ones(24 * 61)}>
            {{ y = Conv <group = 2, kernel_shape = [1,1]> (x, w) }}""",
            {"x": [1] * 122}, [61] * 24),
    node("pow-scalar-rank", "Pow", [8, 27, 64], a=[2.0, 3, 4], b=[[3.0]]),
    node("pow-early-overflow", "Pow", [2**127.5] * 32, a=[2.0] * 32, b=[127.5]),
    Finding("pad-s8-negative",
            """(int8[1] x) => (int8[] y) <int64[2] pads = {0,1}, int8 value = {-1}>
            { y = Pad (x, pads, value) }""",
            {"x": [1]}, [1, -1]),
    node("log-softmax-underflow", "LogSoftmax", [0, -115], x=[116.0, 1]),
    node("softplus-overflow", "Softplus", [116], x=[116.0]),
    node("sine-large-argument", "Sin", [np.sin(118711112)] * 8, tolerance=1e-5,
         x=[118711112.0] * 8),
]  # fmt: skip


def run(model: bytes, feeds: dict[str, Any]) -> Any:
    net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
    for name, values in feeds.items():
        net.setInput(cv2.Mat(values, wrap_channels=False), name)  # type: ignore[no-untyped-call]
    return net.forward()


if __name__ == "__main__":
    show(FINDINGS, run)
