"""Rules for pooling."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import torch

from opcert_checker.tracing.expr import Expr, integers, reals, window
from opcert_checker.tracing.reductions import first_extreme
from opcert_checker.tracing.rules import Lazy, rule

Ints = Sequence[int]
# For each of the last axes, and each position of the result along it: the positions that it reads.
Taps = list[list[list[int]]]


def _sliding(axes: dict[str, Ints]) -> Taps:
    fields = ("input", "kernel", "output", "stride", "pad_begin", "dilation")
    return [
        [
            [p for p in range(i * stride - pad, size, dilation)[:kernel] if p >= 0]
            for i in range(output)
        ]
        for size, kernel, output, stride, pad, dilation in zip(*map(axes.get, fields), strict=True)
    ]


def _adaptive(sizes: Ints, outputs: Ints) -> Taps:
    return [
        [list(range(i * size // output, -(-(i + 1) * size // output))) for i in range(output)]
        for size, output in zip(sizes, outputs, strict=True)
    ]


def _padded(lists: list[list[int]]) -> np.typing.NDArray[np.int64]:
    longest = max(1, *map(len, lists))
    return np.array([taps + [-1] * (longest - len(taps)) for taps in lists])


def _summed(x: Expr, taps: Taps) -> Expr:
    for axis, lists in enumerate(taps, x.rank - len(taps)):
        positions = _padded(lists)
        shape = (*x.shape[:axis], *positions.shape, *x.shape[axis + 1 :])
        total = x.remap(axis, positions).reshape(*shape).reduce("sum", axis + 1)
        x = total.reshape(*shape[: axis + 1], *shape[axis + 2 :])
    return x


def _spread_back(gradient: Expr, taps: Taps, sizes: Ints) -> Expr:
    readers: Taps = [[[] for _ in range(size)] for size in sizes]
    for axis, lists in enumerate(taps):
        for output, positions in enumerate(lists):
            for position in positions:
                readers[axis][position].append(output)
    return _summed(gradient, readers)


def _counts(lengths: Sequence[Ints]) -> Expr:
    return reals(functools.reduce(np.multiply.outer, map(np.array, lengths)))


def _tap_counts(taps: Taps) -> Expr:
    return _counts([[len(positions) for positions in lists] for lists in taps])


def _maxima(x: Expr, taps: Taps) -> tuple[Expr, Expr]:
    """Each window's maximum, and its position in the plane."""
    leading = x.shape[: x.rank - len(taps)]
    positions = np.zeros((1, 1), np.int64)
    for size, lists in zip(x.shape[len(leading) :], taps, strict=True):
        outer, inner = positions[:, None, :, None], _padded(lists)[None, :, None, :]
        both = np.where((outer < 0) | (inner < 0), -1, outer * size + inner)
        positions = both.reshape(both.shape[0] * both.shape[1], -1)
    # Padding repeats the first tap, which changes neither the maximum nor where it first is.
    positions = np.where(positions < 0, positions[:, :1], positions)
    windows = x.reshape(*leading, -1).remap(len(leading), positions).reshape(-1, *positions.shape)
    table = integers(positions).reshape(1, *positions.shape)
    return windows.reduce("max"), table.apply("gather", first_extreme(windows, 2, True), axis=2)


def _register(rank: int) -> None:
    def axes_of(x: Expr, output: Ints, kernel: Ints, stride: Ints, *rest: Ints) -> dict[str, Ints]:
        return window(x.shape[-rank:], kernel, output[-rank:], stride or kernel, *rest)

    @rule(f"max_pool{rank}d_with_indices")
    def max_pool(
        out: tuple[torch.Tensor, ...], x: Expr, kernel: Ints, stride: Ints, *rest: Ints
    ) -> tuple[Expr, Lazy]:
        axes = axes_of(x, out[0].shape, kernel, stride, *rest[:2])
        return x.pool("max", axes), lambda: _maxima(x, _sliding(axes))[1]

    @rule(f"adaptive_max_pool{rank}d")
    def adaptive_max_pool(out: object, x: Expr, output: Ints) -> tuple[Expr, Expr]:
        return _maxima(x, _adaptive(x.shape[-rank:], output))

    @rule(f"max_pool{rank}d_with_indices_backward", f"adaptive_max_pool{rank}d_backward")
    def max_pool_backward(out: torch.Tensor, gradient: Expr, x: Expr, *rest: Expr) -> Expr:
        planes = math.prod(x.shape[:-rank])
        zeros = reals(0).broadcast(x.shape).reshape(planes, -1)
        updates = gradient.widened().reshape(planes, -1)
        return zeros.apply("scatter_add", rest[-1].reshape(planes, -1), updates, axis=1)

    @rule(f"avg_pool{rank}d")
    def average_pool(
        out: torch.Tensor,
        x: Expr,
        kernel: Ints,
        stride: Ints,
        padding: Ints,
        ceil: bool,
        count_padding: bool,
        divisor: int | None,
    ) -> Expr:
        axes = axes_of(x, out.shape, kernel, stride, padding)
        if divisor:
            return x.widened().pool("sum", axes) / divisor
        return x.widened().pool("padded_mean" if count_padding else "mean", axes)

    @rule(f"avg_pool{rank}d_backward")
    def average_pool_backward(
        out: torch.Tensor,
        gradient: Expr,
        x: Expr,
        kernel: Ints,
        stride: Ints,
        padding: Ints,
        ceil: bool,
        count_padding: bool,
        divisor: int | None,
    ) -> Expr:
        axes = axes_of(x, gradient.shape, kernel, stride, padding)
        counted = axes
        if count_padding:
            sizes = [n + 2 * pad for n, pad in zip(axes["input"], axes["pad_begin"], strict=True)]
            counted = {**axes, "input": sizes, "pad_begin": [0] * rank}
        shares = gradient.widened() / (divisor or _tap_counts(_sliding(counted)))
        return _spread_back(shares, _sliding(axes), x.shape[-rank:])

    @rule(f"_adaptive_avg_pool{rank}d")
    def adaptive_average_pool(out: torch.Tensor, x: Expr, output: Ints) -> Expr:
        sizes = x.shape[-rank:]
        kernel = [size // count for size, count in zip(sizes, output, strict=True)]
        if all(size % count == 0 for size, count in zip(sizes, output, strict=True)):
            return x.widened().pool("mean", window(sizes, kernel, output, kernel))
        taps = _adaptive(sizes, output)
        return _summed(x.widened(), taps) / _tap_counts(taps)

    @rule(f"_adaptive_avg_pool{rank}d_backward")
    def adaptive_average_pool_backward(out: torch.Tensor, gradient: Expr, x: Expr) -> Expr:
        taps = _adaptive(x.shape[-rank:], gradient.shape[-rank:])
        return _spread_back(gradient.widened() / _tap_counts(taps), taps, x.shape[-rank:])


_register(2)
_register(3)
