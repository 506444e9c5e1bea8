"""Nodes that work element by element."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opcert.importer.errors import fit, need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader
from opcert.importer.operand import Operand, derive, literal
from opcert.onnx_table import DIRECT


def elementwise_case(op: str, y: Operand, inputs: dict[str, Operand], **keys: Any) -> Case:
    shapes = {name: operand.as_tensor().shape for name, operand in inputs.items()}
    typed_by = inputs.get("a") or inputs["x"]
    return make_case(op, inputs, y, **shapes, type=typed_by.type, **keys)


def sum_of(a: Operand, b: Operand | None, cases: list[Case]) -> Operand:
    """a + b inside a larger node, whose cases gain the addition."""
    if b is None:
        return a
    y = derive(np.add, a, b)
    cases.append(elementwise_case("add", y, {"a": a, "b": b}))
    return y


def _direct(match: Match) -> Case:
    step = match.step
    ops = [op for op, row in DIRECT.items() if row.node == step.op]
    ops = [op for op in ops if not (w := DIRECT[op].when) or step.get(w[0], 0) == w[1]]
    row = DIRECT[ops[0]]
    inputs = {name: step[index] for index, name in enumerate(row.inputs)}
    if step.op == "Pow" and inputs["b"].type != inputs["a"].type:
        need(inputs["a"].is_float or not inputs["b"].is_float, "a whole base has a real exponent")
        match.notes.append("its exponent has another type than its base, and the case has one")
        inputs["b"] = inputs["b"].as_type(inputs["a"].type)
    # Before opset 7, a slope went by channel.
    need(step.op != "PRelu" or match.model.opset >= 7, "a PRelu before opset 7 is not checked")
    keys = {key: step.get(*field) for key, field in row.keys.items()}
    return elementwise_case(ops[0], step.y, inputs, **keys)


def _chain(op: str, function: Callable[..., Any], match: Match) -> list[Case]:
    """Any number of operands, two at a time."""
    step, cases = match.step, []
    a, count = step[0], len(step.node.input)
    if count == 1:
        return [make_case("strided_copy", {"x": a}, step.y)]
    for index in range(1, count):
        y = step.y if index == count - 1 else derive(function, a, step[index])
        cases.append(elementwise_case(op, y, {"a": a, "b": step[index]}))
        a = y
    return cases


def _clip(match: Match) -> Case:
    step, x = match.step, match.step[0]

    def limit(index: int, name: str) -> Operand | None:
        value = step.get(name)
        return step.optional(index) if value is None else literal(value, x.type)

    low, high = limit(1, "min"), limit(2, "max")
    if low and high:
        return elementwise_case("clamp", step.y, {"x": x, "low": low, "high": high})
    if only := low or high:
        return elementwise_case("maximum" if low else "minimum", step.y, {"a": x, "b": only})
    return make_case("strided_copy", {"x": x}, step.y)


def _cast(match: Match) -> Case:
    step = match.step
    step.dismiss("to", 1)
    x, y = step[0], step.y
    need(y.type != "e8m0", "a cast to e8m0 has rounding modes of its own")
    saturates = step.get("saturate", 1)
    step.dismiss("round_mode")
    if y.type.startswith(("e4", "e5")):
        match.notes.append(f"its kernel declares overflow={'saturate' if saturates else 'nan'}")
    return make_case("cast", {"x": x}, y, outtype=y.type)


def _biased_gelu(match: Match) -> list[Case]:
    step, cases = match.step, list[Case]()
    if step.op == "ms.BiasGelu":
        return [make_case("bias_gelu", {"x": step[0], "bias": step[1]}, step.y)]
    x = sum_of(step[0], step.optional(1), cases)
    return [*cases, make_case("gelu", {"x": x}, step.y, approximate="tanh")]


def _silu(default: float, match: Match) -> Case:
    fit(match.step.get("alpha", default) == 1)
    return make_case("silu", {"x": match.step[0]}, match.step.y)


READERS: dict[str, Reader] = {
    **{row.node: _direct for row in DIRECT.values()},
    "Cast": _cast,
    "CastLike": _cast,
    "Clip": _clip,
    "Max": partial(_chain, "maximum", np.maximum),
    "Min": partial(_chain, "minimum", np.minimum),
    "Sum": partial(_chain, "add", np.add),
    "Swish": partial(_silu, 1.0),
    "ms.BiasGelu": _biased_gelu,
    "ms.FastGelu": _biased_gelu,
    "ms.QuickGelu": partial(_silu, 1.702),
}
