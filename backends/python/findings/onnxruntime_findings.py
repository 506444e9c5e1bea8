"""Shows the findings in ONNX Runtime."""

import os
from typing import Any

from onnx_model import SHARED, Finding, pool, show, u8_pool

FINDINGS = [
    pool("pool-same-dilation",
         'MaxPool <kernel_shape = [1,2], dilations = [1,2], auto_pad = "SAME_UPPER">',
         [1, 2, 3], [2, 3, 2]),
    pool("pool-same-negative-pad",
         'MaxPool <kernel_shape = [1,1], strides = [1,3], auto_pad = "SAME_UPPER">',
         [1, 2, 3], [1]),
    u8_pool("qlinear-avgpool-overhang",
            "kernel_shape = [1,2], strides = [1,2], ceil_mode = 1, count_include_pad = 1",
            [8, 8, 8], [8, 8]),
    Finding("transpose-output-padding",
            """(float[1,1,1,1] x) => (float[] y) <float[1,1,1,1] w = {1}>
            { y = ConvTranspose <dilations = [1,2], output_padding = [0,1]> (x, w) }""",
            {"x": [5]}, [5, 0]),
    Finding("attention-mask-broadcast",
            """(float[1,1,2,1] x, float[1,1,1,2] mask) => (float[] y)
            { y = Attention (x, x, x, mask) }""",
            {"x": [1, 1], "mask": [0, 0]}, [1, 1]),
    Finding("qlinear-conv-negative-pad",
            """(uint8[1,1,1,5] x) => (uint8[] y)
            <float s = {1}, uint8 z = {0}, uint8[1,1,1,1] w = {1}>
            { y = QLinearConv <strides = [1,5], auto_pad = "SAME_UPPER">
                (x, s, z, w, s, z, s, z) }""",
            {"x": [1, 2, 3, 4, 5]}, [1]),
    Finding("conv-same-negative-pad",
            """(float[1,1,4,1] x) => (float[] y) <float[1,1,1,1] w = {1}>
            { y = Conv <strides = [4,1], auto_pad = "SAME_UPPER"> (x, w) }""",
            {"x": [1, 2, 3, 4]}, [1]),
    Finding("transposed-s8-weights",
            """(float[1,2] x, int8[2,2] w) => (float[] y) <float s = {1}, int8 z = {0}>
            { v = DequantizeLinear (w, s, z)  t = Transpose (v)  y = MatMul (x, t) }""",
            {"x": [1, 1], "w": [1, 2, 3, 4]}, [3, 7]),
    *SHARED,
]  # fmt: skip


def run(model: bytes, feeds: dict[str, Any]) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime.InferenceSession(model).run(None, feeds)[0]


if __name__ == "__main__":
    show(FINDINGS, run)
