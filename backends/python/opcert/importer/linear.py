"""Convolutions, pooling and matrix products, with what engines fuse into them."""

import math
from collections.abc import Sequence
from typing import Any

from opcert.importer.match import Match, need
from opcert.importer.model import attribute, operand


def _planar(values: Sequence[int], filler: int = 1) -> tuple[int, ...]:
    """A 1-D window is a 2-D one of a single row."""
    need(len(values) in (1, 2), "only 1-D and 2-D windows are checked")
    return (filler, *values)[-2:]


def _window(match: Match, kernel: Sequence[int]) -> dict[str, Any]:
    node, x, axes = match.node, match.model.shape(match.node.input[0]), len(kernel)
    pads = attribute(node, "pads", [0] * 2 * axes)
    mode = attribute(node, "auto_pad", "NOTSET")
    return {
        "x": x[:2] + _planar(x[2:]),
        "k": _planar(kernel),
        "stride": _planar(attribute(node, "strides", [1])),
        "dilation": _planar(attribute(node, "dilations", [1])),
        "pad": _planar(pads[:axes], 0) + _planar(pads[axes:], 0)
        if mode == "NOTSET"
        else mode.lower(),
    }


def _epilogue(match: Match, bias: str) -> tuple[dict[str, Any], str]:
    """Batch normalization folds into the bias, and a ReLU follows. Also gives the last value."""
    model, y = match.model, match.node.output[0]
    keys: dict[str, Any] = {"bias": bool(bias)}
    if folded := match.after(y, "BatchNormalization"):
        keys["bias"], y = True, folded.output[0]
    if node := model.only_use(y, "Relu", "Clip"):
        low = attribute(node, "min", model.scalar(operand(node, 1)))
        high = attribute(node, "max", model.scalar(operand(node, 2)))
        if node.op_type == "Relu" or (low, high) == (0, 6):
            match.take(node)
            keys["act"], y = "relu" if node.op_type == "Relu" else "relu6", node.output[0]
    return keys, y


def _weights(match: Match, y: str = "") -> dict[str, Any]:
    """Sees through DequantizeLinear: on w alone it is weight-only, and all round it is integer."""
    model, (x, w, *_) = match.model, match.node.input
    keys: dict[str, Any] = {} if w in model.constants else {"weights": "runtime"}
    stored = model.made_by(w, "DequantizeLinear")
    if keys or stored is None:
        return keys
    keys["wtype"] = match.type_of(stored.input[0])
    block = attribute(stored, "block_size", 0)
    keys["per_channel"] = not block and math.prod(model.shape(stored.input[1])) > 1
    source, sink = model.made_by(x, "DequantizeLinear"), model.only_use(y, "QuantizeLinear")
    if source and sink and not block:
        match.nodes += [source, sink]
        return {**keys, "type": match.type_of(source.input[0])}
    zero_point = operand(stored, 2)
    varies = zero_point and (zero_point not in model.values or model.values[zero_point].any())
    return {**keys, "block": block, "asym": "zero_point" if varies else "none"}


def conv(match: Match) -> str:
    node = match.node
    w = match.model.shape(node.input[1])
    keys, y = _epilogue(match, operand(node, 2))
    keys |= _window(match, w[2:]) | _weights(match, y)
    return match.line("conv2d", node.input[0], oc=w[0], groups=attribute(node, "group", 1), **keys)


def qlinear_conv(match: Match) -> str:
    node = match.node
    w = match.model.shape(node.input[3])
    return match.line(
        "conv2d",
        node.input[0],
        oc=w[0],
        groups=attribute(node, "group", 1),
        bias=bool(operand(node, 8)),
        wtype=match.type_of(node.input[3]),
        per_channel=math.prod(match.model.shape(node.input[4])) > 1,
        **_window(match, w[2:]),
    )


def conv_transpose(match: Match) -> str:
    node = match.node
    need(attribute(node, "output_shape") is None, "output_shape is not checked")
    w, groups = match.model.shape(node.input[1]), attribute(node, "group", 1)
    keys = _epilogue(match, operand(node, 2))[0] | _window(match, w[2:])
    keys["output_padding"] = _planar(attribute(node, "output_padding", [0]), 0)
    keys["weights"] = "constant" if node.input[1] in match.model.constants else "runtime"
    return match.line("conv_transpose2d", node.input[0], oc=w[1] * groups, groups=groups, **keys)


def gemm(match: Match) -> str:
    node, model = match.node, match.model
    need(attribute(node, "alpha", 1) == attribute(node, "beta", 1) == 1, "alpha or beta is not 1")
    need(not attribute(node, "transA"), "transA is not checked")
    channels = model.shape(node.input[1])[0 if attribute(node, "transB") else 1]
    bias = operand(node, 2)
    need(not bias or model.shape(bias) in ((channels,), (1, channels)), "C is not a bias")
    keys, y = _epilogue(match, bias)
    return match.line("fully_connected", node.input[0], oc=channels, **keys, **_weights(match, y))


def matmul(match: Match) -> str:
    x, w = map(match.model.shape, match.node.input)
    # A vector is one row on the left, and one column on the right.
    shapes = {"x": x if len(x) > 1 else (1, *x), "w": w if len(w) > 1 else (*w, 1)}
    return match.line("matmul", match.node.input[0], **shapes, **_weights(match))


def qlinear_matmul(match: Match) -> str:
    node, model = match.node, match.model
    *rows, depth = model.shape(node.input[0])
    w = model.shape(node.input[3])
    need(len(w) == 2, "integer products are checked with one matrix of weights only")
    return match.line(
        "fully_connected",
        node.input[0],
        x=(math.prod(rows), depth),
        oc=w[1],
        bias=False,
        wtype=match.type_of(node.input[3]),
        per_channel=math.prod(model.shape(node.input[4])) > 1,
    )


def matmul_nbits(match: Match) -> str:
    node = match.node
    return match.line(
        "matmul",
        node.input[0],
        w=(attribute(node, "N"), attribute(node, "K")),
        transpose_w=True,
        wtype=f"u{attribute(node, 'bits', 4)}",
        block=attribute(node, "block_size"),
        asym="zero_point" if operand(node, 3) else "none",
    )


def pool(match: Match) -> str:
    node = match.node
    kernel = attribute(node, "kernel_shape") or match.model.shape(node.input[0])[2:]
    keys = _window(match, kernel) | {"ceil": attribute(node, "ceil_mode", 0)}
    if "Max" in node.op_type:
        return match.line("maxpool2d", node.input[0], **keys)
    counted = attribute(node, "count_include_pad", 0)
    return match.line("avgpool2d", node.input[0], count_pad=counted, **keys)
