"""Rules for the ops that move elements in ways that no view can."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from opcert_checker.tracing.expr import Expr, Operand, concat, integers
from opcert_checker.tracing.rules import rewrite, rule, type_of

Ints = Sequence[int]


def _with_an_axis(x: Expr) -> Expr:
    return x if x.rank else x.reshape(1)


@rule("cat")
def _cat(out: torch.Tensor, parts: list[Expr | None], axis: int) -> Expr:
    return concat([part.to(type_of(out.dtype)) for part in parts if part], axis)


@rule("flip")
def _flip(out: torch.Tensor, x: Expr, axes: Ints) -> Expr:
    for axis in axes if x.rank else ():
        x = x.remap(axis, np.arange(x.shape[axis])[::-1])
    return x


@rule("constant_pad_nd")
def _pad(out: torch.Tensor, x: Expr, amounts: Ints, fill: float) -> Expr:
    for back, before in enumerate(amounts[::2], 1):
        positions = np.arange(out.shape[-back]) - before
        positions[(positions < 0) | (positions >= x.shape[-back])] = -1
        x = x.remap(-back, positions, fill)
    return x


@rule("index_select")
def _index_select(out: torch.Tensor, x: Expr, axis: int, indices: Expr) -> Expr:
    return _with_an_axis(x).take(axis, indices.reshape(-1))


@rule("embedding")
def _embedding(out: torch.Tensor, table: Expr, indices: Expr, *of_the_gradient: object) -> Expr:
    return table.take(0, _with_an_axis(indices))


def _cropped(x: Expr, shape: Ints, but: int | None = None) -> Expr:
    for axis, size in enumerate(shape):
        x = x if axis == but else x.narrow(axis, 0, size)
    return x


@rule("gather")
def _gather(out: torch.Tensor, x: Expr, axis: int, indices: Expr, *, sparse_grad: bool) -> Expr:
    x, indices = _with_an_axis(x), _with_an_axis(indices)
    return _cropped(x, indices.shape, axis % x.rank).apply("gather", indices, axis=axis)


def _scattered(primitive: str, x: Expr, axis: int, indices: Expr, updates: Expr) -> Expr:
    """PyTorch lets the indices be shorter than x in any axis, and leaves the rest of x alone."""
    for other, size in enumerate(indices.shape):
        if other != axis and size < x.shape[other]:
            front = _scattered(primitive, x.narrow(other, 0, size), axis, indices, updates)
            return concat([front, x.narrow(other, size, x.shape[other])], other)
    return x.apply(primitive, indices, updates, axis=axis)


def _register_scatter(primitive: str, *names: str) -> None:
    @rule(*names)
    def lowering(out: torch.Tensor, x: Expr, axis: int, indices: Expr, source: Operand) -> Expr:
        x, indices = _with_an_axis(x), _with_an_axis(indices)
        if isinstance(source, Expr):
            updates = _cropped(_with_an_axis(source), indices.shape)
        else:
            updates = x.beside(source).to(x.type).broadcast(indices.shape)
        return _scattered(primitive, x, axis % x.rank, indices, updates)


_register_scatter("scatter", "scatter.src", "scatter.value")
_register_scatter("scatter_add", "scatter_add")


class _Indexed:
    """x with its indexed axes as one in front, and the indices as one number for that axis."""

    def __init__(self, x: Expr, indices: Sequence[Expr | None]) -> None:
        axes = [axis for axis, index in enumerate(indices) if index]
        self.order = [*axes, *(axis for axis in range(x.rank) if axis not in axes)]
        self.moved = x.permute(*self.order)
        self.rest = self.moved.shape[len(axes) :]
        self.rows = self.moved.reshape(-1, math.prod(self.rest))
        self.index = integers(0)
        for axis, index in enumerate(indices):
            if index:
                # This counts a negative index from the back, and refuses one that is out of range.
                checked = integers(np.arange(x.shape[axis])).take(0, _with_an_axis(index))
                checked = checked.reshape(*index.shape)
                self.index = checked if axis == axes[0] else self.index * x.shape[axis] + checked
        # Neighbouring indices leave their axes in place, and others put them in front.
        before = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
        own, count = range(self.index.rank), self.index.rank + len(self.rest)
        others = range(self.index.rank, count)
        self.result_order = [*others[:before], *own, *others[before:]]


@rule("_unsafe_index.Tensor")
def _gathered(out: torch.Tensor, x: Expr, indices: Sequence[Expr | None]) -> Expr:
    indexed = _Indexed(x, indices)
    taken = indexed.rows.take(0, indexed.index.reshape(-1))
    return taken.reshape(*indexed.index.shape, *indexed.rest).permute(*indexed.result_order)


@rule("_unsafe_index_put")
def _put(
    out: torch.Tensor, x: Expr, indices: Sequence[Expr | None], values: Expr, accumulate: bool
) -> Expr:
    indexed = _Indexed(x, indices)
    sizes = (*indexed.index.shape, *indexed.rest)
    values = values.reshape(*values.shape[max(0, values.rank - len(sizes)) :]).to(x.type)
    values = values.broadcast([sizes[axis] for axis in indexed.result_order])
    updates = values.permute(*np.argsort(indexed.result_order).tolist())
    rows = indexed.rows.apply(
        "scatter_add" if accumulate else "scatter",
        indexed.index.reshape(-1, 1),
        updates.reshape(-1, indexed.rows.shape[1]),
        axis=0,
    )
    return rows.reshape(*indexed.moved.shape).permute(*np.argsort(indexed.order).tolist())


Indices = Sequence[torch.Tensor | None]


def _is_mask(index: torch.Tensor | None) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _without_masks(indices: Indices) -> list[torch.Tensor | None]:
    """This can be traced only for a mask that is constant."""
    return [
        part
        for index in indices
        for part in (
            index.nonzero(as_tuple=True) if index is not None and _is_mask(index) else [index]
        )
    ]


@rewrite("index")
def _index(x: torch.Tensor, indices: Indices) -> Any:
    return torch.ops.aten._unsafe_index(x, _without_masks(indices))


@rewrite("index_put")
def _index_put(
    x: torch.Tensor, indices: Indices, values: torch.Tensor, accumulate: bool = False
) -> Any:
    mask = indices[0]
    if mask is not None and len(indices) == 1 and _is_mask(mask) and values.numel() == 1:
        mask = mask.bool().reshape(mask.shape + (1,) * (x.ndim - mask.ndim))
        return torch.where(mask, x + values.reshape(()) if accumulate else values.reshape(()), x)
    return torch.ops.aten._unsafe_index_put(x, _without_masks(indices), values, accumulate)


def _register_partial_copy(name: str, view: Callable[..., torch.Tensor]) -> None:
    @rewrite(f"{name}_scatter")
    def into_copy(x: torch.Tensor, source: torch.Tensor, *where: int) -> torch.Tensor:
        result = x.clone()
        view(result, *where).copy_(source)
        return result


_register_partial_copy("slice", torch.ops.aten.slice)
_register_partial_copy("select", torch.select)
_register_partial_copy("diagonal", torch.diagonal)
