"""PyTorch's ops as ONNX nodes, so that one set of readers serves both."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from opcert.importer.errors import need
from opcert.onnx_table import DIRECT

# These choose where a tensor lies, or what its stated type and shape already say.
_INERT = ("copy", "device", "dtype", "layout", "memory_format", "non_blocking", "pin_memory")


class Call:
    """One op's arguments, and the nodes made of it. An argument that is never read skips it."""

    def __init__(
        self,
        arguments: Mapping[str, Any],
        results: Sequence[str],
        tensors: Mapping[str, tuple[int, Sequence[Any]]],
    ) -> None:
        self.results = results
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._arguments = arguments
        self._tensors = tensors
        self._unread = {name for name, value in arguments.items() if value is not None}

    def get(self, name: str, default: Any = None) -> Any:
        self._unread.discard(name)
        value = self._arguments.get(name)
        return default if value is None or value == [] else value

    def dismiss(self, *names: str) -> None:
        self._unread.difference_update(names)

    def check_understood(self) -> None:
        for name in sorted(self._unread.difference(_INERT)):
            need(False, f"the argument {name} is not understood")

    @property
    def x(self) -> str:
        return str(self.get(next(iter(self._arguments))))

    def shape(self, name: str = "") -> list[int]:
        """Of the first result, unless another tensor is named."""
        sizes = list(self._tensors[name or self.results[0]][1])
        need(None not in sizes, "a size depends on data")
        return sizes

    def type(self, name: str = "") -> int:
        return self._tensors[name or self.results[0]][0]

    def constant(self, value: Any, number: int = TensorProto.INT64) -> str:
        name = f"{self.results[0]}/constant{len(self.constants)}"
        with np.errstate(over="ignore"):
            array = np.asarray(value).astype(helper.tensor_dtype_to_np_dtype(number))
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def operand(self, value: Any, number: int) -> str:
        """A number or a tensor, promoted to a type."""
        if not isinstance(value, str):
            return "" if value is None else self.constant(value, number)
        return value if self.type(value) == number else self.node("Cast", value, to=number)

    def node(self, op: str, *inputs: str | None, **fields: Any) -> str:
        """A step on the way."""
        name = f"{self.results[0]}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, [x or "" for x in inputs], [name], **fields))
        return name

    def last(self, op: str, *inputs: str | None, **fields: Any) -> None:
        self.node(op, *inputs, **fields)
        self.nodes[-1].output[0] = self.results[0]

    def reshaped(self, x: str) -> None:
        self.last("Reshape", x, self.constant(self.shape()))


def _unary(op: str, call: Call) -> None:
    call.last(op, call.operand(call.x, call.type()))


def _binary(op: str, call: Call, swapped: bool = False) -> None:
    need(call.get("alpha", 1) == 1, "alpha is not checked")
    pair = [call.x, call.get("other", call.get("exponent"))]
    number = call.type()
    if number == TensorProto.BOOL:
        types = {call.type(x) for x in pair if isinstance(x, str)}
        whole = TensorProto.INT64 in types and isinstance(pair[1], float)
        need(len(types) == 1 and not whole, "it compares two types")
        number = types.pop()
    call.last(op, *(call.operand(x, number) for x in (pair[::-1] if swapped else pair)))


def _view(call: Call) -> None:
    call.dismiss("dim", "dims", "end_dim", "other", "shape", "size", "sizes", "start_dim")
    call.reshaped(call.x)


def _convert(call: Call) -> None:
    call.dismiss("other")
    call.last("Identity", call.operand(call.x, call.type()))


def _dropout(call: Call) -> None:
    need(not (call.get("train") and call.get("p")), "it is random")
    call.dismiss("p")
    call.last("Identity", call.x)


def _transpose(call: Call) -> None:
    rank = len(call.shape())
    order = list(range(rank))
    a, b = call.get("dim0", 0), call.get("dim1", -1)
    order[a], order[b] = order[b], order[a]
    call.last("Transpose", call.x, perm=[axis % rank for axis in call.get("dims", order)])


def _slice(call: Call) -> None:
    defaults = {"start": 0, "end": 2**62, "dim": 0, "step": 1}
    call.last("Slice", call.x, *(call.constant([call.get(*item)]) for item in defaults.items()))


def _split(call: Call) -> None:
    call.dismiss("chunks", "split_size", "split_sizes")
    axis = call.get("dim", 0)
    sizes = call.constant([call.shape(name)[axis] for name in call.results])
    call.nodes.append(helper.make_node("Split", [call.x, sizes], call.results, axis=axis))


def _expand(call: Call) -> None:
    call.dismiss("implicit", "other", "size")
    call.last("Expand", call.x, call.constant(call.shape()))


def _linear(call: Call) -> None:
    w = call.get("weight")
    rows = call.node("Reshape", call.x, call.constant([-1, call.shape(w)[1]]))
    if len(call.shape()) == 2:
        call.last("Gemm", rows, w, call.get("bias"), transB=1)
    else:
        call.reshaped(call.node("Gemm", rows, w, call.get("bias"), transB=1))


def _addmm(call: Call) -> None:
    factors = {name: float(call.get(name, 1)) for name in ("alpha", "beta")}
    call.last("Gemm", call.get("mat1"), call.get("mat2"), call.x, **factors)


def _window(call: Call, kernel: Sequence[int], stride: Sequence[int]) -> dict[str, Any]:
    def each(name: str, default: Sequence[int]) -> list[int]:
        values = list(call.get(name, default))
        return values * len(kernel) if len(values) == 1 else values

    need(len(call.shape()) == len(kernel) + 2, "it has no batch axis")
    fields = {"strides": each("stride", stride), "dilations": each("dilation", [1])}
    if isinstance(call.get("padding"), str):
        return {**fields, "auto_pad": "SAME_UPPER" if call.get("padding") == "same" else "VALID"}
    return {**fields, "pads": each("padding", [0]) * 2}


def _convolution(transposed: bool, call: Call) -> None:
    w = call.get("weight")
    kernel = call.shape(w)[2:]
    fields = _window(call, kernel, [1]) | {"group": call.get("groups", 1)}
    extra = call.get("output_padding", [0])
    if transposed := call.get("transposed", transposed):
        fields["output_padding"] = extra * (len(kernel) // len(extra))
    call.last("ConvTranspose" if transposed else "Conv", call.x, w, call.get("bias"), **fields)


def _pool(op: str, axes: int, call: Call) -> None:
    kernel = call.get("kernel_size")
    kernel = kernel * (axes // len(kernel))
    fields = _window(call, kernel, kernel) | {"ceil_mode": int(call.get("ceil_mode", False))}
    if op == "AveragePool":
        fields["count_include_pad"] = int(call.get("count_include_pad", True))
    call.last(op, call.x, kernel_shape=kernel, **fields)


def _adaptive_pool(call: Call) -> None:
    axes = len(call.get("output_size"))
    need(len(call.shape()) == axes + 2, "it has no batch axis")
    pairs = list(zip(call.shape(call.x)[2:], call.shape()[2:], strict=True))
    need(all(size % count == 0 for size, count in pairs), "its windows differ in size")
    kernel = [size // count for size, count in pairs]
    call.last("AveragePool", call.x, kernel_shape=kernel, strides=kernel)


def _affine(call: Call, shape: Sequence[int]) -> list[str]:
    fillers = {"weight": 1, "bias": 0}
    return [
        call.get(n) or call.constant(np.full(shape, x), call.type()) for n, x in fillers.items()
    ]


def _batch_norm(call: Call) -> None:
    need(not call.get("training"), "training is not checked")
    call.dismiss("cudnn_enabled", "momentum")
    statistics = call.get("running_mean"), call.get("running_var")
    affine = _affine(call, call.shape()[1:2])
    call.last("BatchNormalization", call.x, *affine, *statistics, epsilon=call.get("eps"))


def _layer_norm(call: Call) -> None:
    call.dismiss("cudnn_enable")
    shape, eps = call.get("normalized_shape"), call.get("eps", 1e-5)
    call.last("LayerNormalization", call.x, *_affine(call, shape), axis=-len(shape), epsilon=eps)


def _rms_norm(call: Call) -> None:
    shape = call.get("normalized_shape")
    need(call.get("eps") is not None or call.type() == TensorProto.FLOAT, "its eps is not stated")
    eps = call.get("eps", 2.0**-23)
    call.last("RMSNormalization", call.x, _affine(call, shape)[0], axis=-len(shape), epsilon=eps)


def _group_norm(call: Call) -> None:
    call.dismiss("C", "HxW", "N", "cudnn_enabled")
    fields = {
        "num_groups": call.get("num_groups", call.get("group")),
        "epsilon": call.get("eps", 1e-5),
    }
    call.last("GroupNormalization", call.x, *_affine(call, call.shape()[1:2]), **fields)


def _attention(call: Call) -> None:
    need(not call.get("dropout_p"), "it is random")
    need(len(call.shape()) == 4, "it is checked with a batch and heads")
    call.dismiss("enable_gqa")
    key, mask = call.get("key"), call.get("attn_mask")
    if mask and call.shape(mask)[-1] < (keys := call.shape(key)[2]):
        # ONNX would pad it, where PyTorch broadcasts.
        mask = call.node("Expand", mask, call.constant([keys]))
    fields = {"scale": call.get("scale"), "is_causal": int(call.get("is_causal", False))}
    call.last("Attention", call.x, key, call.get("value"), mask, **fields)


def _softmax(op: str, call: Call) -> None:
    call.dismiss("half_to_float")
    call.last(op, call.operand(call.x, call.type()), axis=call.get("dim"))


def _reduce(op: str, call: Call) -> None:
    axes = call.get("dim") and call.constant(call.get("dim"))
    x = call.operand(call.x, call.type())
    call.last(op, x, axes, keepdims=int(call.get("keepdim", False)))


def _clamp(names: Sequence[str], defaults: Sequence[float | None], call: Call) -> None:
    limits = [call.get(*item) for item in zip(names, defaults, strict=True)]
    call.last("Clip", *(call.operand(x, call.type()) for x in (call.x, *limits)))


def _where(condition: str, chosen: str, other: str, call: Call) -> None:
    choices = (call.operand(call.get(name), call.type()) for name in (chosen, other))
    call.last("Where", call.get(condition), *choices)


def _embedding(call: Call) -> None:
    call.dismiss("padding_idx", "scale_grad_by_freq", "sparse")
    call.last("Gather", call.get("weight"), call.get("indices"))


_SAME_NAME = "abs ceil cos erf exp floor log neg reciprocal relu sigmoid sin sqrt tanh"
_PAIRS = {
    **{name: name for name in ("add", "div", "maximum", "minimum", "mul", "pow", "sub")},
    **{"eq": "equal", "ge": "greater_equal", "gt": "greater", "le": "less_equal", "lt": "less"},
}
_VIEWS = "_unsafe_view flatten reshape squeeze unflatten unsqueeze view view_as"
_COPIES = "_to_copy alias clone contiguous detach lift_fresh_copy to type_as"
_REDUCTIONS = {"amax": "ReduceMax", "amin": "ReduceMin", "mean": "ReduceMean", "sum": "ReduceSum"}

OPS: dict[str, Callable[[Call], None]] = {
    **{name: partial(_unary, DIRECT[name].node) for name in _SAME_NAME.split()},
    **{name: partial(_binary, DIRECT[op].node) for name, op in _PAIRS.items()},
    **{name: partial(_reduce, op) for name, op in _REDUCTIONS.items()},
    **dict.fromkeys(_VIEWS.split(), _view),
    **dict.fromkeys(_COPIES.split(), _convert),
    **{f"conv{n}d": partial(_convolution, False) for n in (1, 2, 3)},
    **{f"conv_transpose{n}d": partial(_convolution, True) for n in (1, 2, 3)},
    **{f"max_pool{n}d": partial(_pool, "MaxPool", n) for n in (1, 2, 3)},
    **{f"avg_pool{n}d": partial(_pool, "AveragePool", n) for n in (1, 2, 3)},
    **{f"adaptive_avg_pool{n}d": _adaptive_pool for n in (1, 2, 3)},
    **dict.fromkeys(("_native_batch_norm_legit_no_training", "batch_norm"), _batch_norm),
    **dict.fromkeys(("group_norm", "native_group_norm"), _group_norm),
    **dict.fromkeys(("layer_norm", "native_layer_norm"), _layer_norm),
    **dict.fromkeys(("_log_softmax", "log_softmax"), partial(_softmax, "LogSoftmax")),
    **dict.fromkeys(("_softmax", "softmax"), partial(_softmax, "Softmax")),
    **dict.fromkeys(("chunk", "split", "split_with_sizes"), _split),
    **dict.fromkeys(("expand", "expand_as"), _expand),
    **dict.fromkeys(("permute", "t", "transpose"), _transpose),
    **dict.fromkeys(("bmm", "mm"), lambda c: c.last("MatMul", c.x, c.get("mat2"))),
    "addmm": _addmm,
    "cat": lambda c: c.last("Concat", *c.get("tensors"), axis=c.get("dim", 0)),
    "clamp": partial(_clamp, ("min", "max"), (None, None)),
    "convolution": partial(_convolution, False),
    "cumsum": lambda c: c.last("CumSum", c.operand(c.x, c.type()), c.constant(c.get("dim"))),
    "dropout": _dropout,
    "embedding": _embedding,
    "gelu": lambda c: c.last("Gelu", c.x, approximate=c.get("approximate", "none")),
    "hardsigmoid": lambda c: c.last("HardSigmoid", c.x, alpha=1 / 6),
    "hardswish": partial(_unary, "HardSwish"),
    "hardtanh": partial(_clamp, ("min_val", "max_val"), (-1, 1)),
    "leaky_relu": lambda c: c.last("LeakyRelu", c.x, alpha=float(c.get("negative_slope", 0.01))),
    "linear": _linear,
    "masked_fill": partial(_where, "mask", "value", "self"),
    "matmul": lambda c: c.last("MatMul", c.x, c.get("other")),
    "max_pool2d_with_indices": partial(_pool, "MaxPool", 2),
    "relu6": partial(_clamp, ("min", "max"), (0, 6)),
    "rms_norm": _rms_norm,
    "rsqrt": lambda c: c.last("Reciprocal", c.node("Sqrt", c.x)),
    "rsub": partial(_binary, "Sub", swapped=True),
    "scaled_dot_product_attention": _attention,
    "select": lambda c: c.last("Gather", c.x, c.constant(c.get("index")), axis=c.get("dim")),
    "silu": partial(_unary, "Swish"),
    "slice": _slice,
    "where": partial(_where, "condition", "self", "other"),
}
