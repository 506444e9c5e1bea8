"""OpenCV's dnn module on the CPU, through its ONNX reader."""

import math
from functools import partial

import cv2
import numpy as np

from opcert import Array, Backend, Call, Host, Operator
from opcert.ports.onnx_operator import FED_TYPES, OnnxOperator
from opcert.ports.onnx_ops import require_known
from opcert.ports.quarantine import in_child
from opcert.ports.winograd import declare_winograd

# The error of its vector erf, sigmoid and tanh is absolute, so small results have few right digits.
_MATH = {"erf": "library", "gelu": "library", "sigmoid": "fast", "silu": "fast", "tanh": "fast"}


def _corrupts_heap(call: Call) -> bool:
    """Covers the finding pointwise-conv-groups."""
    return call.op == "conv2d" and call.ints("k") == (1, 1) and call.integer("groups") > 1


class Net(OnnxOperator):
    known = ("GroupNormalization", "RMSNormalization")
    limits = (
        "actualMin <= actualMax",
        "GroupNorm: input dimension >= 3 is required",
        r"Scatter: each dim of input data should be greater than \(or equal to\) indices",
    )

    def load(self, model: bytes, inputs: list[str], outputs: list[str]) -> None:
        self._net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
        self._outputs = outputs

    def infer(self, feeds: dict[str, Array]) -> list[Array]:
        for name, values in feeds.items():
            # A bare array of rank 3 would be taken for an image with channels.
            blob = cv2.Mat(values, wrap_channels=False)  # type: ignore[no-untyped-call]
            self._net.setInput(blob, name)
        return list(self._net.forward(self._outputs))

    def run(self, call: Call) -> list[Array]:
        compute = partial(super().run, call)
        return in_child(compute) if _corrupts_heap(call) else compute()


class OpenCv(Backend):
    name = "opencv"

    def open(self, variant: str, host: Host) -> None:
        cv2.setNumThreads(1)
        host.declare("engine_version", f"OpenCV {cv2.__version__}")
        host.declare("sweep_percent", 10)
        host.declare("accepts", "type.s64")
        host.declare("where", FED_TYPES)
        # It refuses the others when it loads the model.
        host.declare("where.lrn", "size % 2 == 1")
        host.declare("where.pad", "x.rank <= 5")

    def create(self, call: Call) -> Operator:
        require_known(call.op)
        if call.op in _MATH:
            call.host.declare("math", _MATH[call.op])
        if call.op == "pow" and math.prod(call.inputs["b"].shape) == 1:
            # It then takes the exponential of b times a logarithm.
            call.host.declare("math", "fast")
        declare_winograd(call)
        return Net(call)
