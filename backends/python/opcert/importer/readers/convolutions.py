"""Convolutions, with what engines fuse into them."""

from dataclasses import replace
from typing import Any

from opcert.importer.errors import NoFitError, need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader
from opcert.importer.readers.weights import (
    Linear,
    Weights,
    by_channel,
    dynamic_layer,
    float_weights,
    fuse,
    take_activation,
    unquantized,
)
from opcert.importer.readers.window import Window, as_image, channels_first, reading, widened
from opcert.onnx_table import ACTIVATIONS


def _case(match: Match, op: str, layer: Linear, window: Window, **keys: Any) -> Case:
    x, w = as_image(layer.x), as_image(layer.weights.w)
    keys |= window.keys(x.shape[2:])
    keys |= {"groups": match.step.get("group", 1), "bias": bool(layer.bias)}
    if x.rank == 5:
        need(not layer.weights.scale, "3-D convolutions are checked in floats only")
        keys |= zip(("kd", "kh", "kw"), keys.pop("k"), strict=True)
        return make_case(f"{op}3d", {"x": x, "weight": w, "bias": layer.bias}, layer.y, **keys)
    keys |= layer.keys(match)
    inputs = layer.inputs() | {"x": x, "w": w}
    return make_case(f"{op}2d", inputs, as_image(layer.y), act=layer.act, **keys)


def _forward(match: Match, layer: Linear, **keys: Any) -> Case:
    w = layer.weights.w
    return _case(match, "conv", layer, Window.of(match.step, w.shape[2:]), oc=w.shape[0], **keys)


def _conv(match: Match) -> Case:
    step = match.step
    if step[0].rank == 5:
        return _forward(
            match,
            Linear(step[0], Weights(unquantized(match, step.name(1))), step.optional(2), step.y),
        )
    return _forward(match, fuse(match, float_weights(match, step.name(1), 0), step.optional(2)))


def _fused_conv(match: Match) -> Case:
    step = match.step
    activation = step.get("activation"), tuple(step.get("activation_params", ()))
    need(activation in ACTIVATIONS, f"activation={activation[0]} is not checked")
    need(not step.name(3), "a sum before the activation is not checked")
    need(step[0].rank < 5 or not activation[0], "a 3-D convolution has no activation")
    layer = Linear(step[0], Weights(step[1]), step.optional(2), step.y, ACTIVATIONS[activation])
    return _forward(match, layer)


def _qlinear_conv(match: Match) -> Case:
    step = match.step
    weights = by_channel(match, step[3], step[4], step.name(5))
    layer = Linear(step[0], weights, step.optional(8), step.y)
    layer.make_integer(step, 1, step, 6)
    if not step.get("channels_last", 0):
        return _forward(match, layer)
    turned = replace(layer, x=channels_first(layer.x), y=channels_first(layer.y))
    return _forward(match, turned, layout="nhwc")


def _conv_integer(match: Match) -> Case:
    found = dynamic_layer(match, match.step[1])
    if found is None:
        raise NoFitError
    x, weights, y = found
    return _forward(match, Linear(x, weights, None, y))


def _crop(match: Match, window: Window, totals: list[int]) -> None:
    """Sets the pads that an output_shape implies."""
    window.share(totals)
    if min(window.begin) < 0:
        match.notes.append("ONNX's formula lengthens its start too, and the case only its end")
    window.begin, window.end = (tuple(max(n, 0) for n in s) for s in (window.begin, window.end))
    if match.model.opset < 11 and window.begin != window.end:
        match.notes.append("before opset 11, the text crops the odd element from the other end")
        window.begin, window.end = window.end, window.begin


def _conv_transpose(match: Match) -> Case:
    step = match.step
    x, w = step[0], unquantized(match, step.name(1))
    layer = Linear(x, Weights(w), step.optional(2), step.y)
    if x.rank < 5:
        take_activation(match, layer, step.result)
    window = Window.of(step, w.shape[2:])
    extra = widened(step.get("output_padding", [0] * (w.rank - 2)), 0)
    sizes = as_image(x).shape[2:]
    axes = zip(sizes, window.stride, window.spans, extra, strict=True)
    unpadded = [(size - 1) * stride + span + more for size, stride, span, more in axes]
    keys: dict[str, Any] = {"oc": w.shape[1] * step.get("group", 1), "output_padding": extra}
    if wanted := step.get("output_shape"):
        totals = [a - b for a, b in zip(unpadded, widened(wanted[2 - w.rank :], 1), strict=True)]
        # An output that is too long grows at its end.
        grown = zip(extra, totals, strict=True)
        keys["output_padding"] = tuple(more - min(total, 0) for more, total in grown)
        _crop(match, window, totals)
    elif window.mode.startswith("same"):
        totals = [a - n * s for a, n, s in zip(unpadded, sizes, window.stride, strict=True)]
        if min(totals) < 0:
            keys |= reading(match, x, "by ONNX's text, SAME gives it negative pads")
        if x.rank == 5:
            window.share(totals)
    return _case(match, "conv_transpose", layer, window, **keys)


READERS: dict[str, Reader] = {
    "Conv": _conv,
    "ConvInteger": _conv_integer,
    "ConvTranspose": _conv_transpose,
    "QLinearConv": _qlinear_conv,
    "ms.FusedConv": _fused_conv,
}
