"""Rules for sums, extremes, scans and selection."""

import math
from collections.abc import Callable, Sequence

import opcert_core as core
import torch

from opcert_checker.errors import TraceError
from opcert_checker.tracing.elementwise import exp, log, promoted, sqrt, square
from opcert_checker.tracing.expr import Expr, where
from opcert_checker.tracing.rules import Lazy, rule

Axes = int | Sequence[int] | None


def along(x: Expr, axes: Axes) -> tuple[Expr, int]:
    """With the axes as one, and where that is. As in PyTorch, none means all."""
    if x.rank == 0:
        return x.reshape(1), 0
    listed = [axes] if isinstance(axes, int) else axes or range(x.rank)
    return x.merged(sorted(axis % x.rank for axis in listed))


def _least(x: Expr, axis: int) -> Expr:
    return -(-x).reduce("max", axis)


def _product(x: Expr, axis: int) -> Expr:
    return x.apply("cumprod", axis=axis).narrow(axis, x.shape[axis] - 1, x.shape[axis])


def log_sum_exp(x: Expr, axis: int) -> Expr:
    largest = torch.finfo(torch.float32).max
    # A row of infinities has no finite maximum to subtract.
    shift = x.reduce("max", axis).clamp(-largest, largest)
    return shift + log(exp(x - shift).reduce("sum", axis))


def _register(formula: Callable[[Expr, int], Expr], *names: str) -> None:
    @rule(*names)
    def lowering(out: torch.Tensor, x: Expr, axes: Axes = None, keep: bool = False) -> Expr:
        return formula(*along(x if out.dtype == torch.bool else promoted(out, x)[0], axes))


_register(lambda x, axis: x.reduce("sum", axis), "sum")
_register(lambda x, axis: x.reduce("mean", axis), "mean")
_register(lambda x, axis: x.reduce("max", axis), "amax", "max.default")
_register(_least, "amin", "min.default")
_register(_product, "prod")
_register(log_sum_exp, "logsumexp")
_register(lambda x, axis: x.truth().reduce("max", axis), "any")
_register(lambda x, axis: ~(~x).reduce("max", axis), "all")


def moments(x: Expr, axis: int, correction: float = 0) -> tuple[Expr, Expr]:
    mean = x.reduce("mean", axis)
    count = max(x.shape[axis] - correction, 0)
    return square(x - mean).reduce("sum", axis) / count, mean


def _register_moments(name: str, finish: Callable[[Expr, Expr], Expr | tuple[Expr, Expr]]) -> None:
    @rule(f"{name}.correction")
    def lowering(
        out: object, x: Expr, axes: Axes, *, correction: float | None, keepdim: bool
    ) -> Expr | tuple[Expr, Expr]:
        return finish(*moments(*along(x.widened(), axes), 1 if correction is None else correction))


_register_moments("var", lambda variance, mean: variance)
_register_moments("std", lambda variance, mean: sqrt(variance))
_register_moments("var_mean", lambda variance, mean: (variance, mean))
_register_moments("std_mean", lambda variance, mean: (sqrt(variance), mean))


def select(
    x: Expr, axis: int, k: int, largest: bool, ordered: bool = True, stable: bool = True
) -> tuple[Expr, Expr]:
    values, indices = core.top_k(x.value, axis, k, largest, ordered, stable)
    return Expr(values), Expr(indices)


def first_extreme(x: Expr, axis: int, largest: bool) -> Expr:
    """A NaN wins either way, and so the least is the greatest of the negated."""
    return select(x if largest else -x, axis, 1, largest=True)[1]


def _register_extreme(name: str, largest: bool) -> None:
    @rule(f"arg{name}")
    def position(out: torch.Tensor, x: Expr, axis: int | None, keep: bool) -> Expr:
        return first_extreme(*along(x, axis), largest)

    @rule(f"{name}.dim")
    def both(out: object, x: Expr, axis: int, keep: bool) -> tuple[Expr, Lazy]:
        x, axis = along(x, axis)
        extreme = x.reduce("max", axis) if largest else _least(x, axis)
        return extreme, first_extreme(x, axis, largest)


_register_extreme("max", largest=True)
_register_extreme("min", largest=False)


@rule("topk")
def _top_k(
    out: object, x: Expr, k: int, axis: int, largest: bool, ordered: bool
) -> tuple[Expr, Expr]:
    return select(*along(x, axis), k, largest, ordered, stable=False)


@rule("sort")
def _sort(
    out: object,
    x: Expr,
    axis: int = -1,
    largest: bool = False,
    *,
    stable: bool | None = None,
    dim: int | None = None,
    descending: bool = False,
) -> tuple[Expr, Expr]:
    x, axis = along(x, axis if dim is None else dim)
    return select(x, axis, x.shape[axis], largest or descending, stable=bool(stable))


def _register_scan(name: str) -> None:
    @rule(name)
    def lowering(out: torch.Tensor, x: Expr, axis: int) -> Expr:
        x, axis = along(promoted(out, x)[0], axis)
        return x.apply(name, axis=axis)


_register_scan("cumsum")
_register_scan("cumprod")


def _register_running_extreme(name: str, sign: Callable[[Expr], Expr]) -> None:
    def positions() -> Expr:
        raise TraceError(f"the indices of {name} have no rule")

    @rule(name)
    def lowering(out: object, x: Expr, axis: int) -> tuple[Expr, Lazy]:
        x, axis = along(x, axis)
        return sign(sign(x).apply("cummax", axis=axis)), positions


_register_running_extreme("cummax", lambda x: x)
_register_running_extreme("cummin", lambda x: -x)


@rule("_softmax")
def _softmax(out: torch.Tensor, x: Expr, axis: int, half_to_float: bool) -> Expr:
    x, axis = along(x.widened(), axis)
    return x.apply("softmax", axis=axis)


@rule("_safe_softmax")
def _safe_softmax(out: torch.Tensor, x: Expr, axis: int, dtype: object = None) -> Expr:
    """Of scaled_dot_product_attention: a row that sees no key gives zeros."""
    x, axis = along(x.widened(), axis)
    return where(x.reduce("max", axis).equals(-math.inf), 0.0, x.apply("softmax", axis=axis))


@rule("_log_softmax")
def _log_softmax(out: torch.Tensor, x: Expr, axis: int, half_to_float: bool) -> Expr:
    """The form that rounds most, so that it admits the other."""
    x, axis = along(x.widened(), axis)
    return x - log_sum_exp(x, axis)
