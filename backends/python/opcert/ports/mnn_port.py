"""MNN on the CPU, through its ONNX converter."""

# The converter itself. Its wrapper, MNN.tools.mnnconvert, runs pip and uploads usage logs.
import _tools
import MNN
import numpy as np
from MNN import expr, nn

from opcert import Array, Backend, Call, Host, Operator, require
from opcert.ports.memory_file import memory_file
from opcert.ports.onnx_operator import OnnxOperator
from opcert.ports.winograd import declare_winograd

_TYPES = {"float32": expr.float, "uint8": expr.uint8, "int8": expr.int8, "int32": expr.int}


class Module(OnnxOperator):
    def load(self, model: bytes, inputs: list[str], outputs: list[str]) -> None:
        with memory_file(model) as source, memory_file() as converted:
            _tools.mnnconvert(["", "-f", "ONNX", "--modelFile", source, "--MNNModel", converted])
            self._module = nn.load_module_from_file(
                converted, inputs, outputs, precision_mode=expr.PrecisionMode.High, thread_num=1
            )

    def infer(self, feeds: dict[str, Array]) -> list[Array]:
        arrays = (a.astype(np.int32) if a.dtype == bool else a for a in feeds.values())
        inputs = [expr.const(a, list(a.shape), expr.NCHW, _TYPES[a.dtype.name]) for a in arrays]
        outputs = self._module.onForward(inputs)
        if not outputs:
            raise RuntimeError("MNN produced no output")
        return [expr.convert(y, expr.NCHW).read().copy() for y in outputs]


class Mnn(Backend):
    name = "mnn"

    def open(self, variant: str, host: Host) -> None:
        expr.set_global_executor_config(int(expr.Backend.CPU), int(expr.PrecisionMode.High), 1)
        host.declare("engine_version", f"MNN {MNN.version()}")
        host.declare("sweep_percent", 10)

    def create(self, call: Call) -> Operator:
        ends = (call.inputs["x"], *call.outputs)
        require(all(t.type not in ("f16", "bf16") for t in ends), "it has no 16-bit tensors")
        declare_winograd(call)
        return Module(call)
