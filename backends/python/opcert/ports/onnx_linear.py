"""The ops with weights, as ONNX nodes."""

import math

import numpy as np

from opcert import Array, require
from opcert.onnx_table import ACTIVATIONS, CONTRIB
from opcert.ports.onnx_graph import Graph, pack_nibbles
from opcert.ports.onnx_window import window_fields

_ACTIVATION_NODES = {act: node for node, act in ACTIVATIONS.items()}


def quantization(graph: Graph, name: str, element_type: str) -> tuple[str, str]:
    """A tensor's scale and zero point: scalars, or one per channel."""
    scale, zero_point = (graph.call[f"{name}_{part}"].ravel() for part in ("scale", "zero_point"))
    if scale.size == 1:
        scale = scale[0]
        zero_point = zero_point[0]
    return graph.constant(scale, "f32"), graph.constant(zero_point, element_type)


def _float_weights(graph: Graph, channel_axis: int = 0) -> str:
    """w, in the type of x."""
    call, w = graph.call, graph.call.inputs["w"]
    if w.is_float:
        return graph.cast(graph.input("w"), w.type, graph.type)
    require("w_offset" not in call, "DequantizeLinear has no float offset")
    if block := call.integer("block"):
        scale, zero_point = call["w_scale"], call["w_zero_point"]
        if channel_axis == 1:
            scale, zero_point = scale.T, zero_point.T
        weights = graph.node(
            "DequantizeLinear",
            graph.input("w", (w.shape[0], math.prod(w.shape[1:]))),
            graph.constant(scale, "f32"),
            graph.constant(zero_point, w.type),
            axis=1 - channel_axis,
            block_size=block,
        )
        if len(w.shape) > 2:
            weights = graph.node("Reshape", weights, graph.constant(w.shape, "s64"))
    else:
        parameters = quantization(graph, "w", w.type)
        weights = graph.node("DequantizeLinear", graph.input("w"), *parameters, axis=channel_axis)
    if graph.type != "f32":
        call.host.declare("operands", graph.type)
    return graph.cast(weights, "f32", graph.type)


def _activate(graph: Graph, y: str) -> str:
    node, limits = _ACTIVATION_NODES[graph.call.word("act") or "none"]
    if clamp := graph.call.ints("clamp"):
        node, limits = None if clamp[1] - clamp[0] == 255 else "Clip", clamp
    return graph.node(node, y, *(graph.constant(c, graph.type) for c in limits)) if node else y


def _integer_operands(graph: Graph, x: str) -> list[str]:
    w_type = graph.call.inputs["w"].type
    return [
        *(x, *quantization(graph, "x", graph.type)),
        *(graph.input("w"), *quantization(graph, "w", w_type)),
    ]


def _fits_matmul_nbits(graph: Graph) -> bool:
    call = graph.call
    return (
        "MatMulNBits" in graph.known
        and graph.type == "f32"
        and call.integer("block") in (16, 32, 64, 128, 256)
        and call.inputs["w"].constant
        and "w_offset" not in call
    )


def _matmul_nbits(graph: Graph, x: str, channel_axis: int) -> str:
    """ONNX Runtime's weight-only kernel, which takes unsigned weights in padded blocks."""
    call = graph.call
    kind, block = call.inputs["w"].type, call.integer("block")
    bits = int(kind[1])
    shift = 1 << (bits - 1) if kind[0] == "s" else 0
    w = np.moveaxis(call["w"], channel_axis, 0)

    def pack(values: Array, multiple: int) -> Array:
        padding = [(0, 0), (0, -values.shape[1] % multiple)]
        unsigned = np.pad(values.astype(np.int32) + shift, padding).astype(np.uint8)
        return unsigned if bits == 8 else pack_nibbles(unsigned)

    return graph.node(
        "MatMulNBits",
        x,
        graph.constant(pack(w, block).reshape(len(w), -1, block * bits // 8), "u8"),
        graph.constant(call["w_scale"], "f32"),
        graph.constant(pack(call["w_zero_point"], 8 // bits), "u8"),
        domain=CONTRIB,
        N=w.shape[0],
        K=w.shape[1],
        bits=bits,
        block_size=block,
    )


def conv2d(graph: Graph) -> str:
    x = graph.input("x")
    fields = {"group": graph.call.integer("groups"), **window_fields(graph)}
    if graph.call.inputs["x"].is_float:
        y = graph.node("Conv", x, _float_weights(graph), graph.input("bias"), **fields)
    else:
        operands = [*_integer_operands(graph, x), *quantization(graph, "y", graph.type)]
        y = graph.node("QLinearConv", *operands, graph.input("bias"), **fields)
    return _activate(graph, y)


def conv_transpose2d(graph: Graph) -> str:
    call = graph.call
    x = graph.input("x")
    fields = {
        "group": call.integer("groups"),
        "output_padding": call.ints("output_padding"),
        **window_fields(graph),
    }
    y = graph.node("ConvTranspose", x, _float_weights(graph), graph.input("bias"), **fields)
    return _activate(graph, y)


def fully_connected(graph: Graph) -> str:
    shape = graph.call.inputs["x"].shape
    x = graph.input("x", (shape[0], math.prod(shape[1:])))
    bias = graph.input("bias")
    if not graph.call.inputs["x"].is_float:
        operands = [*_integer_operands(graph, x), bias, *quantization(graph, "y", graph.type)]
        y = graph.node("QGemm", *operands, domain=CONTRIB, transB=1)
    elif _fits_matmul_nbits(graph):
        y = _matmul_nbits(graph, x, 0)
        y = graph.node("Add", y, bias) if bias else y
    else:
        y = graph.node("Gemm", x, _float_weights(graph), bias, transB=1)
    return _activate(graph, y)


def matmul(graph: Graph) -> str:
    call = graph.call

    def oriented(value: str, name: str) -> str:
        if not call.integer(f"transpose_{name}"):
            return value
        *batch, rows, columns = range(len(call.inputs[name].shape))
        return graph.node("Transpose", value, perm=[*batch, columns, rows])

    x = oriented(graph.input("x"), "x")
    channel_axis = 1 - call.integer("transpose_w")
    if _fits_matmul_nbits(graph):
        return _matmul_nbits(graph, x, channel_axis)
    return graph.node("MatMul", x, oriented(_float_weights(graph, channel_axis), "w"))
