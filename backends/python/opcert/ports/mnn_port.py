"""MNN on the CPU, through its ONNX converter."""

from contextlib import chdir
from tempfile import TemporaryDirectory

# The converter itself. Its wrapper, MNN.tools.mnnconvert, runs pip and uploads usage logs.
import _tools
import MNN
from MNN import expr, nn

from opcert import Array, Backend, Call, Host, Operator, require
from opcert.ports.memory_file import memory_file
from opcert.ports.onnx_operator import OnnxOperator
from opcert.ports.onnx_ops import require_known
from opcert.ports.winograd import declare_winograd


class Module(OnnxOperator):
    known = ()

    def load(self, model: bytes, inputs: list[str], outputs: list[str]) -> None:
        with memory_file(model) as source, memory_file() as converted:
            # Large weights pass through a file of fixed name in the working directory.
            with TemporaryDirectory(prefix="opcert-") as private, chdir(private):
                _tools.mnnconvert(
                    ["", "-f", "ONNX", "--modelFile", source, "--MNNModel", converted]
                )
            self._module = nn.load_module_from_file(
                converted, inputs, outputs, precision_mode=expr.PrecisionMode.High, thread_num=1
            )

    def infer(self, feeds: dict[str, Array]) -> list[Array]:
        inputs = [expr.const(a, list(a.shape), expr.NCHW, expr.float) for a in feeds.values()]
        outputs = self._module.onForward(inputs)
        if not outputs:
            raise RuntimeError("MNN produced no output")
        return [expr.convert(y, expr.NCHW).read().copy() for y in outputs]


class Mnn(Backend):
    name = "mnn"

    def open(self, variant: str, host: Host) -> None:
        host.declare("engine_version", f"MNN {MNN.version()}")
        host.declare("sweep_percent", 10)
        host.declare("accepts", "maxpool2d.reading,avgpool2d.reading")
        # Its converter makes an op for each group, which takes seconds when there are hundreds.
        host.declare("time_scale", 10)

    def create(self, call: Call) -> Operator:
        require_known(call.op)
        ends = [t for t in (*call.inputs.values(), *call.outputs) if not t.constant]
        require(call.op != "attention", "its converter does not know Attention")
        require(all(t.type == "f32" for t in ends), "its narrower types exist only inside a model")
        if w := call.inputs.get("w"):
            whole_bytes = w.type not in ("u4", "s4") and not call.integer("block")
            require(whole_bytes, "its converter has no blocked or 4-bit DequantizeLinear")
        declare_winograd(call)
        return Module(call)
