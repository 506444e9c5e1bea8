"""Nodes that move elements."""

import math
from itertools import pairwise

import numpy as np

from opcert.importer.errors import fit, need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader, Step
from opcert.importer.operand import Operand, concatenate
from opcert.onnx_table import PAD_KEYS

_LONGEST = 2**31 - 1


def embedding_case(table: Operand, ids: Operand, y: Operand) -> Case:
    ids = ids.as_tensor()
    keys = {
        "type": table.type,
        "itype": ids.type,
        "vocabulary": table.shape[0],
        "n": table.shape[1],
    }
    return make_case("embedding", {"ids": ids, "table": table}, y.reshape(*ids.shape, -1), **keys)


def _counts_back(step: Step) -> bool:
    indices = step.model.value(step.name(1))
    return indices is not None and bool((indices < 0).any())


def _gather(match: Match) -> Case:
    step = match.step
    x, indices = step[0], step[1]
    axis, negative = step.get("axis", 0) % x.rank, _counts_back(step)
    if x.constant and x.is_float and (x.rank, axis) == (2, 0) and not negative:
        return embedding_case(x, indices, step.y)
    y = step.y.reshape(*x.shape[:axis], indices.size, *x.shape[axis + 1 :])
    keys = {"itype": indices.type, "count": indices.size, "axis": axis, "negative": negative}
    return make_case("gather", {"x": x, "indices": indices.reshape(-1)}, y, **keys)


def _by_elements(match: Match) -> Case:
    step = match.step
    x, indices = step[0], step[1]
    axis = step.get("axis", 0) % x.rank
    keys = {"axis": axis, "count": indices.shape[axis], "itype": indices.type}
    keys["negative"] = _counts_back(step)
    # Along the other axes, the indices may be shorter than x.
    reached = tuple(slice(None if i == axis else size) for i, size in enumerate(indices.shape))
    inputs = {"x": x[reached], "indices": indices}
    if step.op == "GatherElements":
        return make_case("gather_elements", inputs, step.y, **keys)
    fit(step.get("reduction") == "add")
    return make_case("scatter_add", inputs | {"updates": step[2]}, step.y[reached], **keys)


def _concat(match: Match) -> list[Case]:
    """Two parts at a time."""
    step, axis = match.step, match.step.get("axis")
    parts = [step[index] for index in range(len(step.node.input))]
    x, *tails = [part for part in parts if part.size] or parts
    cases = []
    for tail in tails:
        y = step.y if tail is tails[-1] else concatenate([x, tail], axis)
        cases.append(
            make_case("concat", {"x": x, "tail": tail}, y, axis=axis, count=tail.shape[axis])
        )
        x = y
    return cases or [make_case("strided_copy", {"x": x}, step.y)]


def _slice(match: Match) -> list[Case]:
    """One axis at a time."""
    step, x = match.step, match.step[0]
    starts, ends = step.numbers(1, "starts") or [], step.numbers(2, "ends") or []
    axes = step.numbers(3, "axes") or range(len(starts))
    steps = step.numbers(4, "steps") or [1] * len(starts)
    cases = []
    for index, (axis, start, end, by) in enumerate(zip(axes, starts, ends, steps, strict=True)):
        start, end, by = (max(-_LONGEST, min(number, _LONGEST)) for number in (start, end, by))
        cut = (slice(None),) * (axis % x.rank) + (slice(start, end, by),)
        y = step.y if index == len(starts) - 1 else x[cut]
        if y.shape != x.shape or by < 0:
            cases.append(make_case("slice", {"x": x}, y, axis=axis, start=start, end=end, step=by))
        x = y
    return cases or [make_case("strided_copy", {"x": step[0]}, step.y)]


def _split(match: Match) -> list[Case]:
    step, axis = match.step, match.step.get("axis", 0)
    step.dismiss(1, "split", "num_outputs")
    cases, start = [], 0
    for name in step.node.output:
        y = match.model.operand(name)
        end = start + y.shape[axis]
        if end > start:
            cases.append(make_case("slice", {"x": step[0]}, y, axis=axis, start=start, end=end))
        start = end
    need(cases, "it has an empty tensor")
    return cases


def _transpose(match: Match) -> Case:
    step, x = match.step, match.step[0]
    order = list(step.get("perm", range(x.rank)[::-1]))
    if order[:-4] != list(range(x.rank - 4)):
        # Axes that stay side by side move as one.
        heads = [axis for i, axis in enumerate(order) if i == 0 or order[i - 1] != axis - 1]
        edges = [*sorted(heads), x.rank]
        x = x.reshape(*(math.prod(x.shape[a:b]) for a, b in pairwise(edges)))
        order = [edges.index(axis) for axis in heads]
        need(order[:-4] == list(range(x.rank - 4)), "it moves more than four axes")
    shift = 4 - x.rank
    perm = [*range(shift), *(axis + shift for axis in order)][-4:]
    y = step.y.reshape(*(x.shape[axis] for axis in order))
    return make_case("transpose", {"x": x.with_rank(4)}, y.with_rank(4), perm=perm)


def _pad(match: Match) -> Case:
    step, x = match.step, match.step[0]
    amounts = np.zeros((2, x.rank), int)
    axes = step.numbers(3, "axes") or list(range(x.rank))
    amounts[:, axes] = np.reshape(step.numbers(1, "pads") or [], (2, -1))
    value = float((step.numbers(2, "value") or [0])[0])
    need(math.isfinite(value), "it pads with a value that is not finite")
    padded = np.flatnonzero(amounts.any(0))
    # The op pads its last three axes, so those behind the last padded one become one.
    rank = x.rank if not len(padded) or padded[0] >= x.rank - 3 else min(x.rank, padded[-1] + 2)
    need(not len(padded) or padded[0] >= rank - 3, "it pads axes that lie too far apart")
    x, y = (t.reshape(*t.shape[: rank - 1], -1).with_rank(3) for t in (x, step.y))
    sides = np.pad(amounts[:, :rank], ((0, 0), (3, 0)))[:, -3:].ravel()
    keys = dict(zip(PAD_KEYS, sides, strict=True))
    return make_case("pad", {"x": x}, y, mode=step.get("mode", "constant"), value=value, **keys)


READERS: dict[str, Reader] = {
    "Concat": _concat,
    "Gather": _gather,
    "GatherElements": _by_elements,
    "Pad": _pad,
    "ScatterElements": _by_elements,
    "Slice": _slice,
    "Split": _split,
    "Transpose": _transpose,
}
