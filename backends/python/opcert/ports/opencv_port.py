"""OpenCV's dnn module on the CPU, through its ONNX reader."""

import cv2
import numpy as np

from opcert import Array, Backend, Call, Host, Operator
from opcert.ports.onnx_operator import OnnxOperator
from opcert.ports.onnx_ops import require_known
from opcert.ports.winograd import declare_winograd


class Net(OnnxOperator):
    known = ("GroupNormalization", "RMSNormalization")
    limits = ("GroupNorm: input dimension >= 3 is required",)

    def load(self, model: bytes, inputs: list[str], outputs: list[str]) -> None:
        self._net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
        self._outputs = outputs

    def infer(self, feeds: dict[str, Array]) -> list[Array]:
        for name, values in feeds.items():
            # A bare array of rank 3 would be taken for an image with channels.
            blob = cv2.Mat(values, wrap_channels=False)  # type: ignore[no-untyped-call]
            self._net.setInput(blob, name)
        return list(self._net.forward(self._outputs))


class OpenCv(Backend):
    name = "opencv"

    def open(self, variant: str, host: Host) -> None:
        cv2.setNumThreads(1)
        host.declare("engine_version", f"OpenCV {cv2.__version__}")
        host.declare("sweep_percent", 10)

    def create(self, call: Call) -> Operator:
        require_known(call.op)
        declare_winograd(call)
        return Net(call)
