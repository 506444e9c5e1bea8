"""Each op as the ONNX nodes that an exporter would write."""

import numpy as np

from opcert import require
from opcert.onnx_table import CONTRIB
from opcert.ports import onnx_library, onnx_linear
from opcert.ports.onnx_graph import Graph
from opcert.ports.onnx_linear import quantization
from opcert.ports.onnx_window import window_fields


def _maxpool2d(graph: Graph) -> str:
    x = graph.input("x")
    return graph.node("MaxPool", x, ceil_mode=graph.call.integer("ceil"), **window_fields(graph))


def _avgpool2d(graph: Graph) -> str:
    call = graph.call
    x = graph.input("x")
    fields = window_fields(graph)
    fields.update(ceil_mode=call.integer("ceil"), count_include_pad=call.integer("count_pad"))
    if call.inputs["x"].is_float:
        return graph.node("AveragePool", x, **fields)
    require("dilations" not in fields, "QLinearAveragePool has no dilation")
    shared = quantization(graph, "x", graph.type)
    return graph.node("QLinearAveragePool", x, *shared, *shared, domain=CONTRIB, **fields)


def _gamma(graph: Graph, shape: tuple[int, ...]) -> str:
    """ONNX's normalizations all need one."""
    return graph.input("gamma") or graph.constant(np.ones(shape), graph.type)


def _spelled_group_norm(graph: Graph) -> str:
    call = graph.call
    shape, groups = call.inputs["x"].shape, call.integer("groups")
    y = graph.node("Reshape", graph.input("x"), graph.constant([shape[0], groups, -1], "s64"))
    identity = (graph.constant(np.full(groups, value), graph.type) for value in (1, 0))
    y = graph.node("InstanceNormalization", y, *identity, epsilon=call.real("eps"))
    y = graph.node("Reshape", y, graph.constant(shape, "s64"))
    if "gamma" not in call:
        return y
    channels = (shape[1], *[1] * (len(shape) - 2))
    y = graph.node("Mul", y, graph.input("gamma", channels))
    return graph.node("Add", y, graph.input("beta", channels))


def _group_norm(graph: Graph) -> str:
    call = graph.call
    channels = call.inputs["x"].shape[1:2]
    if "GroupNormalization" not in graph.known:
        return _spelled_group_norm(graph)
    return graph.node(
        "GroupNormalization",
        graph.input("x"),
        _gamma(graph, channels),
        graph.input("beta") or graph.constant(np.zeros(channels), graph.type),
        num_groups=call.integer("groups"),
        epsilon=call.real("eps"),
    )


def _trailing_norm(graph: Graph, op: str) -> str:
    call, axis = graph.call, graph.call.integer("axis")
    operands = graph.input("x"), _gamma(graph, call.inputs["x"].shape[axis:]), graph.input("beta")
    return graph.node(op, *operands, axis=axis, epsilon=call.real("eps"))


def _rms_norm(graph: Graph) -> str:
    if "RMSNormalization" in graph.known:
        graph.opset = 23
        return _trailing_norm(graph, "RMSNormalization")
    call, x = graph.call, graph.input("x")
    axes = graph.constant(range(call.integer("axis") - len(call.inputs["x"].shape), 0), "s64")
    mean = graph.node("ReduceMean", graph.node("Pow", x, graph.constant(2, graph.type)), axes)
    root = graph.node("Sqrt", graph.node("Add", mean, graph.constant(call.real("eps"), graph.type)))
    y = graph.node("Mul", x, graph.node("Div", graph.constant(1, graph.type), root))
    return graph.node("Mul", graph.input("gamma"), y) if "gamma" in call else y


def _attention(graph: Graph) -> str:
    call = graph.call
    graph.opset = 23
    queries, keys = call.inputs["x"].shape[2], call.inputs["key"].shape[2]
    x, key, value, mask = map(graph.input, ("x", "key", "value", "mask"))
    fields = {"scale": call.real("scale"), "is_causal": int(call.word("causal") != "none")}
    if call.word("causal") != "bottom_right" or keys == queries:
        return graph.node("Attention", x, key, value, mask, domain="", outputs=1, **fields)
    # ONNX moves the diagonal by the length of the cache.
    require(keys > queries, "Attention cannot align more queries than keys at the bottom right")
    lengths = graph.constant([keys - queries, queries], "s64")
    past = [graph.node("Split", whole, lengths, axis=2, outputs=2) for whole in (key, value)]
    new = [f"{name}_1" for name in past]
    return graph.node("Attention", x, *new, mask, *past, domain="", outputs=3, **fields)


def _exact_scales(graph: Graph, name: str, float_type: str) -> tuple[str, str, str]:
    """ONNX computes in the scale's type, which is f32 unless the narrow type holds the scale."""
    call = graph.call
    integer_type = graph.type if name == "x" else call.outputs[0].type
    scale, zero_point = call[f"{name}_scale"].squeeze(), call[f"{name}_zero_point"].squeeze()
    with np.errstate(over="ignore"):
        if float_type != "f16" or np.any(scale.astype(np.float16) != scale):
            float_type = "f32"
    return float_type, graph.constant(scale, float_type), graph.constant(zero_point, integer_type)


def _quantize(graph: Graph) -> str:
    working, *parameters = _exact_scales(graph, "y", graph.type)
    x = graph.cast(graph.input("x"), graph.type, working)
    return graph.node("QuantizeLinear", x, *parameters)


def _dequantize(graph: Graph) -> str:
    y_type = graph.call.outputs[0].type
    working, *parameters = _exact_scales(graph, "x", y_type)
    y = graph.node("DequantizeLinear", graph.input("x"), *parameters)
    return graph.cast(y, working, y_type)


def _quant_params(graph: Graph) -> list[str]:
    require(
        (graph.type, graph.call.outputs[1].type) == ("f32", "u8"),
        "DynamicQuantizeLinear goes from f32 to u8 only",
    )
    y = graph.node("DynamicQuantizeLinear", graph.input("x"), outputs=3)
    return [f"{y}_1", f"{y}_2"]


_BUILDERS: dict[str, onnx_library.Builder] = {
    **onnx_library.BUILDERS,
    "conv2d": onnx_linear.conv2d,
    "conv_transpose2d": onnx_linear.conv_transpose2d,
    "fully_connected": onnx_linear.fully_connected,
    "matmul": onnx_linear.matmul,
    "maxpool2d": _maxpool2d,
    "avgpool2d": _avgpool2d,
    "group_norm": _group_norm,
    "layer_norm": lambda graph: _trailing_norm(graph, "LayerNormalization"),
    "rms_norm": _rms_norm,
    "attention": _attention,
    "quantize": _quantize,
    "dequantize": _dequantize,
    "quant_params": _quant_params,
}


def require_known(op: str) -> None:
    """A port asks this first, since another op may have none of the usual tensors."""
    require(op in _BUILDERS, f"this port does not know {op}")


def add_op(graph: Graph) -> list[str]:
    """Adds the call's op, and returns the names of its outputs."""
    outputs = _BUILDERS[graph.call.op](graph)
    return [outputs] if isinstance(outputs, str) else outputs
