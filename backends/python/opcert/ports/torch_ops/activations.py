"""Activations."""

import torch
from torch.nn import functional

from opcert.ports.torch_ops.elementwise import enter_map
from opcert.ports.torch_ops.table import Arguments, op

enter_map("relu", functional.relu, "x")
enter_map("silu", functional.silu, "x")
enter_map("sigmoid", torch.sigmoid, "x")
enter_map("tanh", torch.tanh, "x")
enter_map("softplus", functional.softplus, "x")
enter_map("hard_swish", functional.hardswish, "x")


@op
def bias_gelu(a: Arguments) -> torch.Tensor:
    return functional.gelu(a["x"] + a["bias"])


@op
def leaky_relu(a: Arguments) -> torch.Tensor:
    return functional.leaky_relu(a["x"], a.real("alpha"))


@op
def prelu(a: Arguments) -> torch.Tensor:
    """PyTorch has a slope for each channel, so each element becomes one."""
    x = a["x"]
    return functional.prelu(x.reshape(1, -1), a["slope"].expand_as(x).flatten()).view_as(x)


@op
def gelu(a: Arguments) -> torch.Tensor:
    return functional.gelu(a["x"], approximate=a.word("approximate"))


@op
def swiglu(a: Arguments) -> torch.Tensor:
    gate, up = a["x"].chunk(2, -1)
    return functional.silu(gate) * up


@op
def geglu(a: Arguments) -> torch.Tensor:
    gate, up = a["x"].chunk(2, -1)
    return functional.gelu(gate, approximate=a.word("approximate")) * up
