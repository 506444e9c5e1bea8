"""MNN on the CPU, through its ONNX converter."""

from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory

# The converter itself. Its wrapper, MNN.tools.mnnconvert, runs pip and uploads usage logs.
import _tools
import MNN
import numpy as np
from MNN import expr, nn

from opcert import Array, Backend, Call, Host, Operator, require
from opcert.onnx_table import PAD_KEYS
from opcert.ports.memory_file import memory_file
from opcert.ports.onnx_graph import DTYPES
from opcert.ports.onnx_operator import OnnxOperator
from opcert.ports.onnx_ops import require_known
from opcert.ports.quarantine import in_child
from opcert.ports.winograd import declare_winograd

# Its converter turns these into s32. That holds any index, but not any s64 element.
_AS_S32 = ("bool", "s64")
# Its exp is a polynomial, its tanh is made of that, and GELU's tanh is a short continued fraction.
_MATH = {"gelu": "fast", "tanh": "fast"} | dict.fromkeys(
    ("exp", "log_softmax", "logsumexp", "sigmoid", "silu", "softplus"), "library"
)
# What its converter says that it lacks.
_CONSTRAINTS = {
    "pad": "mode != wrap",
    "resize": "mode != nearest or rounding in [round_prefer_floor, floor]",
}
# It makes an op for each group, in quadratic time. 65,592 had not ended after nine minutes.
_CONSTRAINTS |= dict.fromkeys(("conv_transpose1d", "conv3d", "conv_transpose3d"), "groups <= 4096")


def _variable(values: Array) -> expr.Var:
    if values.dtype == np.float32:
        return expr.const(values, list(values.shape), expr.NCHW, expr.float)
    return expr.const(values.astype(np.int32), list(values.shape), expr.NCHW, expr.int)


def _corrupts_heap(call: Call) -> bool:
    """Covers the findings in which it writes where it must not."""
    match call.op:
        case "prelu":
            return len(call.inputs["x"].shape) == 1
        case "pad":
            return min(map(call.integer, PAD_KEYS)) < 0
        case "slice":
            return call.integer("step") < 0
        case "conv3d":
            return call.integer("dilation") > 1
        case "conv_transpose1d":
            return call.integer("groups") == call.inputs["x"].shape[1]
    return call.op == "conv_transpose3d"


class Module(OnnxOperator):
    known = ()

    def load(self, model: bytes, inputs: list[str], outputs: list[str]) -> None:
        with memory_file(model) as source, memory_file() as converted:
            # Large weights pass through a file of fixed name in the working directory.
            with TemporaryDirectory(prefix="opcert-") as private, chdir(private):
                _tools.mnnconvert(
                    ["", "-f", "ONNX", "--modelFile", source, "--MNNModel", converted]
                )
            # Without a runtime of its own, it starts four threads whatever thread_num says.
            runtime = nn.create_runtime_manager(({"precision": "high", "numThread": 1},))
            self._module = nn.load_module_from_file(
                converted, inputs, outputs, runtime_manager=runtime
            )

    def infer(self, feeds: dict[str, Array]) -> list[Array]:
        outputs = self._module.onForward([_variable(values) for values in feeds.values()])
        if not outputs:
            raise RuntimeError("MNN produced no output")
        return [expr.convert(y, expr.NCHW).read().copy() for y in outputs]

    def run(self, call: Call) -> list[Array]:
        compute = partial(super().run, call)
        results = in_child(compute) if _corrupts_heap(call) else compute()
        if call.op in ("conv1d", "conv_transpose1d") and results[0].ndim == 4:
            # The finding conv1d-extra-axis. Its waiver would hide every value of these ops.
            return [results[0].squeeze(3)]
        pairs = zip(results, call.outputs, strict=True)
        return [y.astype(DTYPES[t.type]) if t.type in _AS_S32 else y for y, t in pairs]


class Mnn(Backend):
    name = "mnn"

    def open(self, variant: str, host: Host) -> None:
        host.declare("engine_version", f"MNN {MNN.version()}")
        host.declare("sweep_percent", 10)
        host.declare("accepts", "maxpool2d.reading,avgpool2d.reading")
        # Hundreds of groups take seconds to convert.
        host.declare("time_scale", 10)
        host.declare("accepts", "type.s64")
        # Its narrower types exist only inside a model.
        host.declare("where", "type in [f32, s32]")
        for op, condition in _CONSTRAINTS.items():
            host.declare(f"where.{op}", condition)

    def create(self, call: Call) -> Operator:
        require_known(call.op)
        ends = [t for t in (*call.inputs.values(), *call.outputs) if not t.constant]
        require(call.op != "attention", "its converter does not know Attention")
        wide = all(t.type in ("f32", "s32", *_AS_S32) for t in ends)
        require(wide, "its narrower types exist only inside a model")
        if w := call.inputs.get("w"):
            whole_bytes = w.type not in ("u4", "s4") and not call.integer("block")
            require(whole_bytes, "its converter has no blocked or 4-bit DequantizeLinear")
        if call.op in _MATH:
            call.host.declare("math", _MATH[call.op])
        declare_winograd(call)
        return Module(call)
