"""Conversions between floats and integers."""

import math

from opcert.importer.errors import need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader
from opcert.importer.operand import literal


def _conversion(match: Match) -> Case:
    step = match.step
    op, side = ("quantize", "y") if step.op == "QuantizeLinear" else ("dequantize", "x")
    x, y, scale = step[0], step.y, step[1]
    stored = y.type if side == "y" else x.type
    need(stored in ("u8", "s8"), f"quantized {stored} is not checked")
    step.dismiss("output_dtype", "saturate")
    step.only("precision", 0)
    need(not step.get("block_size"), "scales in blocks are not checked")
    axis = step.get("axis", 1) % max(x.rank, 1)
    if scale.size > 1 and axis != 1:
        shape = (math.prod(x.shape[:axis]), scale.size, -1)
        x, y = x.reshape(*shape), y.reshape(*shape)
    zero_point = step.optional(2) or literal(0, "s32", scale.shape)
    inputs = {
        "x": x,
        f"{side}_scale": scale.reshape(-1).as_type("f32"),
        f"{side}_zero_point": zero_point.reshape(-1).as_type("s32"),
    }
    return make_case(op, inputs, y, ytype=y.type, per_channel=scale.size > 1)


def _dynamic(match: Match) -> list[Case]:
    step = match.step
    x, scale, zero_point = step[0], step.output(1), step.output(2)
    inputs = {"x": x, "y_scale": scale, "y_zero_point": zero_point and zero_point.as_type("s32")}
    return [
        make_case("quant_params", {"x": x}, scale, zero_point),
        make_case("quantize", inputs, step.y),
    ]


READERS: dict[str, Reader] = {
    "DequantizeLinear": _conversion,
    "DynamicQuantizeLinear": _dynamic,
    "QuantizeLinear": _conversion,
}
