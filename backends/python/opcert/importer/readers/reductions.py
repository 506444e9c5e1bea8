"""Nodes that work along an axis."""

import math
from functools import partial

from opcert.importer.errors import need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader, Step
from opcert.onnx_table import ARG_EXTREMES, REDUCTIONS, SOFTMAXES


def reduced_axes(step: Step) -> list[int]:
    rank = step[0].rank
    axes = step.numbers(1, "axes")
    idle = step.get("noop_with_empty_axes", 0)
    step.dismiss("keepdims")
    return sorted({axis % rank for axis in axes}) if axes else [] if idle else list(range(rank))


def softmax_axis(step: Step) -> int:
    return int(step.get("axis", -1 if step.model.opset >= 13 else 1)) % step[0].rank


def _reduce(op: str, match: Match) -> Case:
    step = match.step
    x, axes = step[0], reduced_axes(step)
    if op == "mean" and x.rank == 4 and axes == [2, 3]:
        return make_case("avgpool2d", {"x": x}, step.y.reshape(*x.shape[:2], 1, 1), k=x.shape[2:])
    first = axes[0] if axes else x.rank
    kept = [axis for axis in range(first, x.rank) if axis not in axes]
    if kept and kept[0] < axes[-1]:
        match.notes.append("its axes lie apart, and the case has them as one")
    front, back = x.shape[:first], [x.shape[axis] for axis in kept]
    count = math.prod(x.shape[axis] for axis in axes)
    x = x.transpose(*range(first), *axes, *kept).reshape(*front, count, *back)
    need(x.size, "it has an empty tensor")
    return make_case(op, {"x": x}, step.y.reshape(*front, 1, *back), axis=first - x.rank)


def _softmax(op: str, match: Match) -> Case:
    x, y, axis = match.step[0], match.step.y, softmax_axis(match.step)
    if match.model.opset < 13:
        # It used to flatten x to a matrix.
        x, y = (tensor.reshape(*x.shape[:axis], -1) for tensor in (x, y))
    return make_case(op, {"x": x}, y, axis=axis - x.rank)


def _arg_extreme(op: str, match: Match) -> Case:
    step, x = match.step, match.step[0]
    axis = step.get("axis", 0) % x.rank
    step.dismiss("keepdims")
    y = step.y.reshape(*x.shape[:axis], 1, *x.shape[axis + 1 :])
    ties = "last" if step.get("select_last_index", 0) else "first"
    return make_case(op, {"x": x}, y, axis=axis - x.rank, ties=ties)


def _top_k(match: Match) -> Case:
    step = match.step
    step.dismiss(1, "k")
    axis = step.get("axis", -1)
    keys = {name: step.get(name, 1) for name in ("largest", "sorted")}
    return make_case(
        "top_k", {"x": step[0]}, step.y, step.output(1), axis=axis, k=step.y.shape[axis], **keys
    )


def _cumsum(match: Match) -> Case:
    step = match.step
    keys = {name: step.get(name, 0) for name in ("exclusive", "reverse")}
    return make_case("cumsum", {"x": step[0]}, step.y, axis=step.known(1).item(), **keys)


def _l2_norm(match: Match) -> Case:
    step = match.step
    step.only("p", 2)
    return make_case("l2_norm", {"x": step[0]}, step.y, axis=step.get("axis", -1), eps=1e-12)


READERS: dict[str, Reader] = {
    **{node: partial(_reduce, op) for op, node in REDUCTIONS.items()},
    **{node: partial(_softmax, op) for op, node in SOFTMAXES.items()},
    **{node: partial(_arg_extreme, op) for op, node in ARG_EXTREMES.items()},
    "CumSum": _cumsum,
    "LpNormalization": _l2_norm,
    "TopK": _top_k,
}
