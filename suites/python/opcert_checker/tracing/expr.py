"""A program's value with Python's operators, so that a rule reads like its formula."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import opcert_core as core
from numpy.typing import ArrayLike

from opcert_checker.describing.graph import FLOATS


class Expr:
    # Of an op's argument: changes that tensor in place.
    assign: Callable[[Expr], None]

    def __init__(self, value: core.Value) -> None:
        self.value = value
        self.shape = value.shape
        self.type = value.type
        self.rank = len(self.shape)
        self.is_float = self.type in FLOATS

    def apply(self, primitive: str, *others: Operand, **settings: Any) -> Expr:
        operands = [self.value, *(self.beside(other).value for other in others)]
        return Expr(core.apply(primitive, operands, settings))

    def beside(self, other: Operand) -> Expr:
        """A number becomes a constant, which is whole if both it and this value are."""
        if isinstance(other, Expr):
            return other
        return reals(other) if self.is_float or isinstance(other, float) else integers(other)

    def __add__(self, other: Operand) -> Expr:
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> Expr:
        return self.apply("subtract", other)

    def __mul__(self, other: Operand) -> Expr:
        return self.apply("multiply", other)

    def __truediv__(self, other: Operand) -> Expr:
        return self.apply("divide", other)

    def __lt__(self, other: Operand) -> Expr:
        return self.apply("less", other)

    def __gt__(self, other: Operand) -> Expr:
        return self.beside(other) < self

    def __rsub__(self, other: float) -> Expr:
        return self.beside(other) - self

    def __rtruediv__(self, other: float) -> Expr:
        return self.beside(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Expr:
        return self.apply("negate") if self.is_float else 0 - self

    def __abs__(self) -> Expr:
        return self.apply("abs") if self.is_float else self.apply("maximum", -self)

    def __invert__(self) -> Expr:
        return self.equals(0)

    def __and__(self, other: Expr) -> Expr:
        return self.truth().apply("minimum", other.truth()).apply("whole", type="bool")

    def __or__(self, other: Expr) -> Expr:
        return self.truth().apply("maximum", other.truth()).apply("whole", type="bool")

    def equals(self, other: Operand) -> Expr:
        return self.apply("equal", other)

    def truth(self) -> Expr:
        return self if self.type == "bool" else self.equals(0).equals(0)

    def to(self, type_name: str) -> Expr:
        """As PyTorch converts. To a float type, it is a rounding that a kernel may leave out."""
        if type_name == self.type:
            return self
        if type_name == "bool":
            return self.truth()
        return self.apply("cast" if type_name in FLOATS else "whole", type=type_name)

    def widened(self) -> Expr:
        return self.to("f32") if self.is_float else self

    def clamp(self, low: float, high: float) -> Expr:
        return self.apply("clamp", range=[float(low), float(high)])

    def reshape(self, *shape: int) -> Expr:
        return Expr(core.reshape(self.value, shape))

    def permute(self, *order: int) -> Expr:
        return Expr(core.permute(self.value, order))

    def swap(self, first: int, second: int) -> Expr:
        order = list(range(self.rank))
        order[first], order[second] = order[second], order[first]
        return self.permute(*order)

    def broadcast(self, shape: Sequence[int]) -> Expr:
        return Expr(core.broadcast(self.value, shape))

    def narrow(self, axis: int, begin: int, end: int) -> Expr:
        return Expr(core.narrow(self.value, axis, begin, end))

    def take(self, axis: int, indices: Expr) -> Expr:
        return Expr(core.take(self.value, axis, indices.value))

    def remap(self, axis: int, positions: ArrayLike, fill: float = 0) -> Expr:
        """Position i of the axis is this value's positions[i], or `fill` where that is -1."""
        listed = np.ravel(positions).tolist()
        return self.apply("remap", axis=axis, positions=listed, fill=[float(fill)])

    def pool(self, kind: str, window: dict[str, Sequence[int]]) -> Expr:
        return self.apply("pool", of=kind, **window)

    def reduce(self, kind: str, axis: int = -1) -> Expr:
        """The sum, mean or max along an axis, which stays."""
        sizes = self.shape[axis:]
        ones = (1,) * len(sizes)
        return self.pool(kind, window(sizes, (sizes[0], *ones[1:]), (1, *sizes[1:])))

    def merged(self, axes: Sequence[int]) -> tuple[Expr, int]:
        """With these ascending axes as one, and where that one is."""
        first, last = axes[0], axes[-1]
        if last - first == len(axes) - 1:
            size = math.prod(self.shape[first : last + 1])
            return self.reshape(*self.shape[:first], size, *self.shape[last + 1 :]), first
        kept = [axis for axis in range(self.rank) if axis not in axes]
        return self.permute(*kept, *axes).merged(range(len(kept), self.rank))


Operand = Expr | float


def reals(values: ArrayLike) -> Expr:
    array = np.asarray(values, np.float64)
    return Expr(core.constant(array.shape, np.ascontiguousarray(array).ravel()))


def integers(values: ArrayLike) -> Expr:
    """Programs count in 32 bits. A number beyond them, such as a sentinel, stays the extreme."""
    array = np.clip(np.asarray(values, np.int64), -(2**31), 2**31 - 1)
    settings = {"shape": array.shape, "values": array.ravel().tolist()}
    return Expr(core.apply("indices", [], settings))


def where(condition: Expr, a: Operand, b: Operand) -> Expr:
    model = a if isinstance(a, Expr) else b if isinstance(b, Expr) else condition
    return condition.apply("where", model.beside(a), model.beside(b))


def concat(parts: Sequence[Expr], axis: int) -> Expr:
    return parts[0].apply("concat", *parts[1:], axis=axis)


def window(
    sizes: Sequence[int],
    kernel: Sequence[int],
    output: Sequence[int],
    stride: Sequence[int] = (1,),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
) -> dict[str, Sequence[int]]:
    """As in PyTorch, one number stands for every axis."""

    def each(numbers: Sequence[int]) -> list[int]:
        return list(numbers) * (len(sizes) // len(numbers))

    return {
        "input": list(sizes),
        "kernel": each(kernel),
        "output": list(output),
        "stride": each(stride),
        "pad_begin": each(padding),
        "pad_end": each(padding),
        "dilation": each(dilation),
    }
