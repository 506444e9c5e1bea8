"""Arithmetic, comparisons and elementary functions."""

from collections.abc import Callable

import torch

from opcert.ports.torch_ops.table import Arguments, enter, op


def enter_map(name: str, function: Callable[..., torch.Tensor], *inputs: str) -> None:
    """For an op that is one function of its inputs."""
    enter(name, lambda a: function(*(a[input_name] for input_name in inputs)))


for _name in (
    *("add", "sub", "mul", "floor_divide", "remainder", "fmod", "pow", "minimum", "maximum"),
    *("not_equal", "less", "less_equal", "greater", "greater_equal"),
):
    enter_map(_name, getattr(torch, _name), "a", "b")

for _name in (
    *("neg", "abs", "exp", "log", "log1p", "sqrt", "rsqrt", "reciprocal", "sin", "cos", "erf"),
    *("floor", "ceil", "round", "trunc"),
):
    enter_map(_name, getattr(torch, _name), "x")

enter_map("equal", torch.eq, "a", "b")
enter_map("where", torch.where, "condition", "a", "b")
enter_map("clamp", torch.clamp, "x", "low", "high")


@op
def div(a: Arguments) -> torch.Tensor:
    dividend = a["a"]
    mode = None if dividend.is_floating_point() else "trunc"
    return torch.div(dividend, a["b"], rounding_mode=mode)
