"""Pooling and resizing."""

from typing import Any

import numpy as np

from opcert.importer.errors import fit, need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader
from opcert.importer.operand import Operand, literal
from opcert.importer.readers.window import Window, as_image, channels_first, reading
from opcert.onnx_table import RESIZE_KEYS


def _rounding(match: Match, window: Window, x: Operand) -> dict[str, Any]:
    """The keys that round the size as the text of the model's opset does."""
    ceil = match.step.get("ceil_mode", 0)
    if ceil and window.mode == "valid":
        match.notes.append("with VALID, ONNX's text ignores ceil_mode, and some engines do not")
    if window.mode or not ceil:
        return {"ceil": False}
    axes = zip(x.shape[2:], window.begin, window.end, window.spans, window.stride, strict=True)
    late = any(-((span - n - a - b) // s) * s >= n + a for n, a, b, span, s in axes)
    if late and match.model.opset < 22 and not match.step.op.startswith("ms."):
        return {"ceil": True} | reading(match, x, "before opset 22, its last window is empty")
    return {"ceil": True}


def _shared_quantization(match: Match, x: Operand) -> dict[str, Operand]:
    step = match.step
    if "QLinear" not in step.op:
        unit = {"x_scale": literal(1.0, "f32"), "x_zero_point": literal(0, "s32")}
        return {} if x.is_float else unit
    x_zero, y_zero = [step.known(index) if step.name(index) else 0 for index in (2, 4)]
    fit(np.array_equal(step.known(1), step.known(3)) and np.array_equal(x_zero, y_zero))
    return {"x_scale": step[1], "x_zero_point": literal(x_zero, "s32")}


def _pool(match: Match) -> Case:
    step = match.step
    x, y = step[0], step.y
    keys: dict[str, Any] = {}
    if step.get("channels_last", step.op == "ms.NhwcMaxPool"):
        x, y, keys = channels_first(x), channels_first(y), {"layout": "nhwc"}
    window = Window.of(step, x.shape[2:] if "Global" in step.op else step.get("kernel_shape"))
    x, y = as_image(x), as_image(y)
    keys |= _rounding(match, window, x) | window.keys(x.shape[2:])
    if "Max" in step.op:
        step.dismiss("storage_order")
    else:
        keys["count_pad"] = step.get("count_include_pad", 0)
    op = f"{'max' if 'Max' in step.op else 'avg'}pool{x.rank - 2}d"
    return make_case(op, {"x": x, **_shared_quantization(match, x)}, y, **keys)


def _resize(match: Match) -> Case:
    step, x = match.step, match.step[0]
    need(x.rank in (3, 4), "only images and 1-D signals are resized")
    step.only("antialias", 0)
    step.only("keep_aspect_ratio_policy", "stretch")
    keys = {key: step.get(*field) for key, field in RESIZE_KEYS.items()}
    need(not keys["coordinates"].startswith("tf_"), f"{keys['coordinates']} is not checked")
    old = step.op == "Upsample" or match.model.opset < 11
    if old:
        keys |= {"coordinates": "asymmetric", "rounding": "floor"}
    else:
        # Only tf_crop_and_resize reads these.
        step.dismiss(1, "extrapolation_value")
    image, y = as_image(x), as_image(step.y)
    need(image.shape[:2] == y.shape[:2], "it resizes its batch or its channels")
    sized = make_case("resize", {"x": image}, y, oh=y.shape[2], ow=y.shape[3], **keys)
    if step.name(3):
        step.dismiss(2, "axes")
        return sized
    scales = [1.0] * x.rank
    given = step.numbers(1 if old else 2, "scales") or []
    for axis, scale in zip(step.get("axes", range(x.rank)), given, strict=True):
        scales[axis] = scale
    need(scales[:2] == [1, 1], "it resizes its batch or its channels")
    need(not old or min(scales) >= 1, "before opset 11, shrinking is not defined")
    if keys["coordinates"] == "align_corners":
        whole = all((n * scale).is_integer() for n, scale in zip(x.shape, scales, strict=True))
        need(whole, "it aligns the corners of a fractional size")
        return sized
    rows = scales[2] if x.rank == 4 else 1.0
    return make_case("resize", {"x": image}, y, scale_h=rows, scale_w=scales[-1], **keys)


READERS: dict[str, Reader] = {
    "AveragePool": _pool,
    "GlobalAveragePool": _pool,
    "GlobalMaxPool": _pool,
    "MaxPool": _pool,
    "Resize": _resize,
    "Upsample": _resize,
    "ms.NhwcMaxPool": _pool,
    "ms.QLinearAveragePool": _pool,
    "ms.QLinearGlobalAveragePool": _pool,
}
