"""ncnn on the CPU, as a net of one layer."""

import ncnn
import numpy as np

from opcert import Array, Backend, Call, Host, Operator, Outputs, require
from opcert.ports.memory_file import memory_file
from opcert.ports.ncnn_layers import LAYERS, Layer
from opcert.ports.quarantine import in_child
from opcert.ports.winograd import declare_winograd

_PARAM_MAGIC = 7767517
_ARRAY_KEY = -23300


def _param_text(layer: Layer) -> str:
    def number(value: float) -> str:
        # ncnn tells a float from an integer by its notation.
        return f"{value:.8e}" if isinstance(value, float) else str(value)

    fields = [
        f"{_ARRAY_KEY - key}={len(value)},{','.join(map(number, value))}"
        if isinstance(value, list)
        else f"{key}={number(value)}"
        for key, value in layer.parameters.items()
    ]
    count = len(layer.inputs)
    lines = [str(_PARAM_MAGIC), f"{count + 1} {count + 1}"]
    lines += [f"Input {name} 0 1 {name}" for name in layer.inputs]
    return "\n".join(
        [*lines, f"{layer.type} op {count} 1 {' '.join([*layer.inputs, 'y', *fields])}\n"]
    )


def _check(status: int, step: str) -> None:
    if status != 0:
        raise RuntimeError(f"ncnn's {step} returned {status}")


def _corrupts_heap(call: Call) -> bool:
    """Covers the findings same-negative-pad, bf16-grouped-conv and bf16-grouped-deconv."""
    if call.word("pad_mode").startswith("same") and max(call.ints("stride")) > 1:
        return True
    return (
        call.op.startswith("conv")
        and call.inputs["x"].type == "bf16"
        and call.integer("groups") > 1
    )


class Net(Operator):
    def __init__(self, call: Call) -> None:
        self._layer = LAYERS[call.op](call)
        self._net = ncnn.Net()
        options = self._net.opt
        options.num_threads = 1
        options.use_bf16_storage = call.inputs["x"].type == "bf16"
        # With this on, InnerProduct rounds f32 weights to f16.
        options.use_fp16_storage = "w" in call and call.inputs["w"].type == "f16"
        _check(self._net.load_param_mem(_param_text(self._layer)), "load_param")
        with memory_file(self._layer.weights) as path:
            _check(self._net.load_model(path), "load_model")

    def reshape(self, call: Call) -> bool:
        return LAYERS[call.op](call) == self._layer

    def run(self, call: Call) -> Outputs:
        return in_child(lambda: self._infer(call)) if _corrupts_heap(call) else self._infer(call)

    def _infer(self, call: Call) -> Array:
        layer = self._layer
        inputs = {name: call[name] for name in layer.inputs}
        x = inputs["x"]
        if layer.x_shape:
            return self._extract({"x": x.reshape(layer.x_shape)}).reshape(x.shape)
        if not layer.batched:
            return self._extract(inputs)
        samples = [
            {name: a if name in ("w", "bias") else a[n % len(a)] for name, a in inputs.items()}
            for n in range(len(x))
        ]
        y = np.stack([self._extract(sample) for sample in samples])
        # It takes a sample of one row for a batch, and answers with one.
        return y.reshape(len(x), -1) if layer.type == "InnerProduct" else y

    def _extract(self, inputs: dict[str, Array]) -> Array:
        extractor = self._net.create_extractor()
        for name, values in inputs.items():
            require(values.ndim <= 4, "a blob has at most four axes")
            dense = np.ascontiguousarray(values, np.float32)
            # Its kernels count on the alignment and the slack of its own allocator.
            _check(extractor.input(name, ncnn.Mat(dense).clone()), "input")
        status, y = extractor.extract("y")
        _check(status, "extract")
        return np.array(y)


class Ncnn(Backend):
    name = "ncnn"

    def open(self, variant: str, host: Host) -> None:
        host.declare("engine_version", f"ncnn {ncnn.__version__}")
        # NCNN_MALLOC_OVERREAD. Even cloning a Mat reads to the next multiple of 16 bytes.
        host.declare("over_read", 64)
        host.declare("sweep_percent", 10)
        # A batch is a loop in Python, and may have tens of thousands of samples.
        host.declare("time_scale", 10)
        host.declare("accepts", "maxpool2d.reading,avgpool2d.reading")

    def create(self, call: Call) -> Operator:
        quantized = call.op in ("quantize", "dequantize", "quant_params")
        require(not quantized, "its quantized layers have no zero points")
        require(call.op in LAYERS, f"this port does not know {call.op}")
        require(call.inputs["x"].type != "f16", "it has no f16 activations on x86")
        declare_winograd(call)
        if call.inputs["x"].type == "bf16":
            # Some of its conversions truncate, and some send ties away from zero.
            call.host.declare("store_rounding", "any")
            if call.op in ("softmax", "attention"):
                # The exponentials wait in a bf16 blob for their sum.
                call.host.declare("intermediates.probabilities", "bf16")
            if call.op == "attention":
                call.host.declare("intermediates.scores", "bf16")
        return Net(call)
