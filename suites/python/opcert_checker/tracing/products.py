"""Rules for matrix products and convolutions, whose operands keep their types."""

from collections.abc import Sequence

import opcert_core as core
import torch

from opcert_checker.tracing import matching
from opcert_checker.tracing.expr import Expr, window
from opcert_checker.tracing.rules import Lazy, rule

Ints = Sequence[int]


def matmul(x: Expr, w: Expr, bias: Expr | None = None) -> Expr:
    return Expr(core.matmul(x.value, w.value, bias.value if bias else None))


@rule("mm.default", "bmm.default", "_int_mm")
def _product(out: torch.Tensor, x: Expr, w: Expr) -> Expr:
    return matching.attention(x, w) or matmul(x, w)


@rule("addmm.default", "baddbmm.default")
def _product_and_sum(
    out: torch.Tensor, addend: Expr, x: Expr, w: Expr, *, beta: float, alpha: float
) -> Expr:
    if alpha == beta == 1 and addend.shape == w.shape[-1:]:
        return matmul(x, w, addend)
    product = matmul(x, w).widened()
    product = product if alpha == 1 else product * alpha
    # With beta=0, a NaN in the addend must not show.
    return product + addend.widened() * beta if beta else product


def _convolve(
    x: Expr,
    w: Expr,
    output: Ints,
    steps: tuple[Ints, Ints, Ints],
    groups: int,
    transposed: bool,
    bias: Expr | None = None,
) -> Expr:
    axes = window(x.shape[2:], w.shape[2:], output[2:], *steps)
    bias_value = bias.value if bias else None
    return Expr(core.convolve(x.value, w.value, bias_value, axes, groups, transposed))


@rule("convolution")
def _convolution(
    out: torch.Tensor,
    x: Expr,
    w: Expr,
    bias: Expr | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Expr:
    return _convolve(x, w, out.shape, (stride, padding, dilation), groups, transposed, bias)


@rule("convolution_backward")
def _convolution_backward(
    out: object,
    gradient: Expr,
    x: Expr,
    w: Expr,
    bias_sizes: object,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
    wanted: object,
) -> tuple[Lazy, Lazy, Lazy]:
    def of_weights() -> Expr:
        # The batch takes the place of the channels, and the stride that of the dilation.
        image, filters = (gradient, x) if transposed else (x, gradient)
        batch, _, *pixels = image.shape
        grouped = image.reshape(batch, groups, w.shape[1], -1).permute(2, 1, 0, 3)
        image = grouped.reshape(w.shape[1], groups * batch, *pixels)
        steps = (dilation, padding, stride)
        return _convolve(image, filters.swap(0, 1), w.shape, steps, groups, False).swap(0, 1)

    return (
        lambda: _convolve(
            gradient, w, x.shape, (stride, padding, dilation), groups, not transposed
        ),
        of_weights,
        lambda: gradient.widened().swap(0, 1).reshape(gradient.shape[1], -1).reduce("sum"),
    )
