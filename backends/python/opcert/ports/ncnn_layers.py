"""Each op as one ncnn layer. ncnn's docs/developer-guide/operators.md numbers the parameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from opcert import Array, Call, require

Parameters = dict[int, int | float | list[float]]

# What precedes weights that may be stored in several types.
_TAGS = {"float32": 0, "float16": 0x01306B47, "int8": 0x000D4B38}


@dataclass
class Layer:
    type: str
    parameters: Parameters
    weights: bytes = b""
    inputs: list[str] = field(default_factory=lambda: ["x"])
    # Axis 0 of x is a batch, which is fed one sample at a time.
    batched: bool = True
    # The shape in which a sample of x goes in, if not its own.
    x_shape: tuple[int, ...] | None = None


def _floats(call: Call, *names: str) -> bytes:
    return b"".join(call[name].astype(np.float32).tobytes() for name in names if name in call)


def _tagged(values: Array) -> bytes:
    data = np.uint32(_TAGS[values.dtype.name]).tobytes() + values.tobytes()
    return data + bytes(-len(data) % 4)


def _pair(call: Call, name: str, width_key: int, height_key: int) -> Parameters:
    return dict(zip((height_key, width_key), call.ints(name), strict=True))


def _weighted(call: Call) -> Parameters:
    """What convolutions and InnerProduct share."""
    require(call.inputs["w"].is_float, "its quantized layers have no zero points")
    activations: dict[str, Parameters] = {"relu": {9: 1}, "relu6": {9: 3, 10: [0.0, 6.0]}}
    return {0: call.outputs[0].shape[1], **activations.get(call.word("act"), {})}


def _convolution(call: Call, kind: str, dynamic_key: int, weights: Callable[[], Array]) -> Layer:
    w, groups = call.inputs["w"], call.integer("groups")
    parameters = _weighted(call) | {5: int("bias" in call), 6: math.prod(w.shape), 7: groups}
    parameters |= _pair(call, "k", 1, 11) | _pair(call, "dilation", 2, 12)
    parameters |= _pair(call, "stride", 3, 13)
    parameters |= zip((14, 4, 16, 15), call.ints("pad"), strict=True)
    layer = Layer(kind if groups == 1 else f"{kind}DepthWise", parameters)
    if w.constant:
        layer.weights = _tagged(weights()) + _floats(call, "bias")
    else:
        parameters[dynamic_key] = 1
        layer.inputs += [name for name in ("w", "bias") if name in call]
    return layer


def _conv2d(call: Call) -> Layer:
    layer = _convolution(call, "Convolution", 19, lambda: call["w"])
    if same := {"same_upper": -233, "same_lower": -234}.get(call.word("pad_mode")):
        layer.parameters |= dict.fromkeys((4, 14, 15, 16), same)
    return layer


def _conv_transpose2d(call: Call) -> Layer:
    def output_major() -> Array:
        w = call["w"]
        return w.reshape(call.integer("groups"), -1, *w.shape[1:]).swapaxes(1, 2)

    # Its SAME modes only crop to an output size that the caller gives, so they get explicit pads.
    layer = _convolution(call, "Deconvolution", 28, output_major)
    layer.parameters |= _pair(call, "output_padding", 18, 19)
    return layer


def _fully_connected(call: Call) -> Layer:
    parameters = _weighted(call) | {1: int("bias" in call), 2: math.prod(call.inputs["w"].shape)}
    require(call.inputs["w"].constant, "InnerProduct has constant weights")
    weights = _tagged(call["w"]) + _floats(call, "bias")
    # It takes a matrix as a batch of rows, unless that is one row.
    x = call.inputs["x"].shape
    return Layer("InnerProduct", parameters, weights, batched=len(x) > 2 or x[0] == 1)


def _matmul(call: Call) -> Layer:
    x, w = call.inputs["x"], call.inputs["w"]
    require(w.is_float, "its quantized layers have no zero points")
    transpose_x, transpose_w = call.integer("transpose_x"), call.integer("transpose_w")
    if len(x.shape) > 2 or len(w.shape) > 2:
        require(not transpose_x, "MatMul cannot transpose its first operand")
        return Layer("MatMul", {0: transpose_w}, inputs=["x", "w"], batched=False)
    parameters: Parameters = {2: transpose_x, 3: transpose_w}
    if not w.constant:
        return Layer("Gemm", parameters, inputs=["x", "w"], batched=False)
    parameters |= {5: 1, 8: w.shape[1 - transpose_w], 9: w.shape[transpose_w]}
    return Layer("Gemm", parameters, _tagged(call["w"]), batched=False)


def _covers_padded_input(call: Call) -> bool:
    pad, k, stride = call.ints("pad"), call.ints("k"), call.ints("stride")
    x, y = call.inputs["x"].shape[2:], call.outputs[0].shape[2:]
    return all((y[i] - 1) * stride[i] + k[i] >= pad[i] + x[i] + pad[2 + i] for i in (0, 1))


def _pooling(call: Call) -> Layer:
    require(call.inputs["x"].is_float, "Pooling has no integer form")
    require(call.ints("dilation") == (1, 1), "Pooling has no dilation")
    parameters: Parameters = {0: int(call.op == "avgpool2d"), 6: call.integer("count_pad")}
    parameters |= _pair(call, "k", 1, 11) | _pair(call, "stride", 2, 12)
    if same := {"same_upper": 2, "same_lower": 3}.get(call.word("pad_mode")):
        return Layer("Pooling", parameters | {5: same})
    parameters |= zip((13, 3, 15, 14), call.ints("pad"), strict=True)
    if not call.integer("ceil") or (call.word("reading") and call.word("pad_mode") == "valid"):
        return Layer("Pooling", parameters | {5: 1})
    require(_covers_padded_input(call), "its ceil mode keeps a window that starts past the input")
    return Layer("Pooling", parameters | {5: 0})


def _group_norm(call: Call) -> Layer:
    parameters: Parameters = {0: call.integer("groups"), 1: call.inputs["x"].shape[1]}
    parameters |= {2: call.real("eps"), 3: int("gamma" in call)}
    return Layer("GroupNorm", parameters, _floats(call, "gamma", "beta"))


def _trailing_norm(call: Call) -> Layer:
    x, axis = call.inputs["x"].shape, call.integer("axis")
    size = math.prod(x[axis:])
    layer = Layer(
        "LayerNorm" if call.op == "layer_norm" else "RMSNorm",
        {0: size, 1: call.real("eps"), 2: int("gamma" in call)},
        _floats(call, "gamma", "beta"),
        batched=False,
    )
    # It normalizes the rows of a matrix, or the rows or planes of a blob with channels.
    if len(x) > 3 or (axis == 0 and len(x) > 1):
        layer.x_shape = (math.prod(x[:axis]), size)
    return layer


def _softmax(call: Call) -> Layer:
    axis = call.integer("axis")
    batched = len(call.inputs["x"].shape) == 5 and axis > 0
    return Layer("Softmax", {0: axis - batched, 1: 1}, batched=batched)


def _attention(call: Call) -> Layer:
    require(call.word("causal") == "none", "SDPA has no causal flag")
    layer = Layer("SDPA", {5: int("mask" in call), 6: call.real("scale")})
    layer.inputs += ["key", "value"]
    if mask := call.inputs.get("mask"):
        require(mask.is_float, "SDPA has no boolean mask")
        require(mask.shape[2] == call.inputs["x"].shape[2], "SDPA needs a mask row for each query")
        layer.inputs.append("mask")
    return layer


LAYERS: dict[str, Callable[[Call], Layer]] = {
    "conv2d": _conv2d,
    "conv_transpose2d": _conv_transpose2d,
    "fully_connected": _fully_connected,
    "matmul": _matmul,
    "maxpool2d": _pooling,
    "avgpool2d": _pooling,
    "group_norm": _group_norm,
    "layer_norm": _trailing_norm,
    "rms_norm": _trailing_norm,
    "softmax": _softmax,
    "attention": _attention,
}
