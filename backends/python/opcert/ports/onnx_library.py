"""The ops of the library that an exporter writes as one or two ONNX nodes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opcert import require
from opcert.onnx_table import (
    ARG_EXTREMES,
    DIRECT,
    PAD_KEYS,
    REDUCTIONS,
    RESIZE_KEYS,
    SOFTMAXES,
    Keys,
)
from opcert.ports.onnx_graph import DTYPES, Graph

Builder = Callable[[Graph], str | list[str]]


def _fields(graph: Graph, keys: Keys) -> dict[str, Any]:
    values = {name: graph.call.attributes[key] for key, (name, _) in keys.items()}
    return {name: v[0] if isinstance(v, tuple) else v for name, v in values.items()}


def _direct(graph: Graph) -> str:
    row = DIRECT[graph.call.op]
    whole = not graph.call.outputs[0].is_float
    require(graph.call.op != "remainder" or whole, "Mod takes the divisor's sign in integers only")
    fields: dict[str, Any] = _fields(graph, row.keys) | dict([row.when] if row.when else [])
    return graph.node(row.node, *map(graph.input, row.inputs), **fields)


def _along_axis(node: str, inputs: tuple[str, ...], graph: Graph, **fields: Any) -> str:
    return graph.node(node, *map(graph.input, inputs), axis=graph.call.integer("axis"), **fields)


def _reduce(graph: Graph) -> str:
    axes = graph.constant(graph.call.ints("axis"), "s64")
    return graph.node(REDUCTIONS[graph.call.op], graph.input("x"), axes)


def _arg_extreme(graph: Graph) -> str:
    call = graph.call
    last = int(call.word("ties") == "last")
    index = _along_axis(ARG_EXTREMES[call.op], ("x",), graph, select_last_index=last)
    return graph.cast(index, "s64", call.outputs[0].type)


def _top_k(graph: Graph) -> list[str]:
    call = graph.call
    fields = {name: call.integer(name) for name in ("axis", "largest", "sorted")}
    k = graph.constant(call.ints("k"), "s64")
    y = graph.node("TopK", graph.input("x"), k, domain="", outputs=2, **fields)
    return [y, graph.cast(f"{y}_1", "s64", call.outputs[1].type)]


def _cumsum(graph: Graph) -> str:
    call = graph.call
    axis = graph.constant(call.integer("axis"), "s64")
    flags = {"exclusive": call.integer("exclusive"), "reverse": call.integer("reverse")}
    return graph.node("CumSum", graph.input("x"), axis, domain="", outputs=1, **flags)


def _slice(graph: Graph) -> str:
    numbers = (
        graph.constant(graph.call.ints(key), "s64") for key in ("start", "end", "axis", "step")
    )
    return graph.node("Slice", graph.input("x"), *numbers)


def _transpose(graph: Graph) -> str:
    leading = len(graph.call.inputs["x"].shape) - 4
    perm = [*range(leading), *(leading + axis for axis in graph.call.ints("perm"))]
    return graph.node("Transpose", graph.input("x"), perm=perm)


def _pad(graph: Graph) -> str:
    call = graph.call
    amounts = np.reshape([call.integer(key) for key in PAD_KEYS], (2, 3))
    pads = np.pad(amounts, [(0, 0), (len(call.inputs["x"].shape) - 3, 0)]).ravel()
    value = call.real("value")
    if not call.inputs["x"].is_float:
        limits = np.iinfo(DTYPES[graph.type])
        value = min(max(round(value), limits.min), limits.max)
    operands = graph.input("x"), graph.constant(pads, "s64"), graph.constant(value, graph.type)
    return graph.node("Pad", *operands, mode=call.word("mode"))


def _clamp(graph: Graph) -> str:
    call, x, ends = graph.call, graph.input("x"), ("low", "high")
    # Clip takes scalars, so it cannot broadcast x to a higher rank.
    keeps_shape = call.outputs[0].shape == call.inputs["x"].shape
    if keeps_shape and all(math.prod(call.inputs[end].shape) == 1 for end in ends):
        return graph.node("Clip", x, *(graph.input(end, ()) for end in ends))
    return graph.node("Min", graph.node("Max", x, graph.input("low")), graph.input("high"))


def _silu(graph: Graph) -> str:
    x = graph.input("x")
    return graph.node("Mul", x, graph.node("Sigmoid", x))


def _batch_norm(graph: Graph) -> str:
    inputs = map(graph.input, ("x", "gamma", "beta", "mean", "variance"))
    return graph.node("BatchNormalization", *inputs, epsilon=graph.call.real("eps"))


def _resize(graph: Graph) -> str:
    call = graph.call
    require(bool(call.integer("oh")) == bool(call.integer("ow")), "Resize takes sizes or scales")
    if call.integer("oh"):
        target = ["", graph.constant(call.outputs[0].shape, "s64")]
    else:
        target = [graph.constant([1, 1, call.real("scale_h"), call.real("scale_w")], "f32")]
    return graph.node("Resize", graph.input("x"), "", *target, **_fields(graph, RESIZE_KEYS))


def _windowed(node: str, graph: Graph) -> str:
    call = graph.call
    names = {"strides": "stride", "dilations": "dilation", "pads": "pad"}
    fields: dict[str, Any] = {name: call.ints(key) for name, key in names.items()}
    if "Pool" in node:
        fields |= {"kernel_shape": call.ints("k"), "ceil_mode": call.integer("ceil")}
        # The first opset that drops a window which starts in the padding.
        graph.opset = 22
    else:
        fields |= {"kernel_shape": call.inputs["weight"].shape[2:], "group": call.integer("groups")}
    if node == "AveragePool":
        fields["count_include_pad"] = call.integer("count_pad")
    if node == "ConvTranspose":
        fields["output_padding"] = call.ints("output_padding")
    return graph.node(node, *map(graph.input, ("x", "weight", "bias")), **fields)


_WINDOWED = {
    "avgpool": "AveragePool",
    "conv": "Conv",
    "conv_transpose": "ConvTranspose",
    "maxpool": "MaxPool",
}

BUILDERS: dict[str, Builder] = {
    **dict.fromkeys(DIRECT, _direct),
    **dict.fromkeys(REDUCTIONS, _reduce),
    **dict.fromkeys(ARG_EXTREMES, _arg_extreme),
    **{op: partial(_along_axis, node, ("x",)) for op, node in SOFTMAXES.items()},
    **{f"{op}{n}d": partial(_windowed, node) for op, node in _WINDOWED.items() for n in (1, 3)},
    "batch_norm": _batch_norm,
    "clamp": _clamp,
    "concat": partial(_along_axis, "Concat", ("x", "tail")),
    "cumsum": _cumsum,
    "embedding": lambda graph: graph.node("Gather", graph.input("table"), graph.input("ids")),
    "gather": partial(_along_axis, "Gather", ("x", "indices")),
    "gather_elements": partial(_along_axis, "GatherElements", ("x", "indices")),
    "pad": _pad,
    "resize": _resize,
    "scatter_add": partial(
        _along_axis, "ScatterElements", ("x", "indices", "updates"), reduction="add"
    ),
    "silu": _silu,
    "slice": _slice,
    "top_k": _top_k,
    "transpose": _transpose,
}
