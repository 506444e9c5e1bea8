"""Between the harness's tensors and PyTorch's."""

import numpy as np
import torch

import opcert
from opcert.ports.torch_ops.table import DTYPES


def widened(tensor: opcert.Tensor, real_type: torch.dtype) -> torch.Tensor:
    values = torch.from_numpy(np.array(tensor.array))
    if values.is_floating_point():
        return values.to(real_type)
    return values if values.dtype == torch.bool else values.long()


def as_stored(tensor: opcert.Tensor, device: torch.device) -> torch.Tensor:
    """With its own type and strides. On the CPU it is the guarded memory itself."""
    if tensor.type in ("u4", "s4"):  # Each kernel packs these in its own way.
        return torch.from_numpy(tensor.array).to(device)
    stored = np.moveaxis(tensor.stored, -1, 1) if tensor.layout == "nhwc" else tensor.stored
    strides = [step // stored.itemsize for step in stored.strides]
    # Each wait for a card costs a switch between its processes.
    memory = torch.from_numpy(tensor.buffer).to(device, non_blocking=True).view(DTYPES[tensor.type])
    return memory.as_strided(tensor.shape, strides)


def as_output(result: torch.Tensor, output: opcert.Tensor) -> opcert.Array:
    result = result.detach().cpu()
    values = np.atleast_1d((result.float() if result.dtype == torch.bfloat16 else result).numpy())
    return values if output.is_float else values.astype(output.array.dtype)
