"""Activations."""

import torch
from torch.nn import functional

from opcert.ports.torch_ops.table import Arguments, op


@op
def bias_gelu(a: Arguments) -> torch.Tensor:
    return functional.gelu(a["x"] + a["bias"])
