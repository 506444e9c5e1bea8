"""Movement."""

import torch
from torch.nn import functional

from opcert.ports.torch_ops.table import DTYPES, Arguments, op


def _positions(a: Arguments) -> torch.Tensor:
    """PyTorch's gather and scatter take no negative index."""
    return a["indices"].long() % a["x"].size(a.integer("axis"))


@op
def gather(a: Arguments) -> torch.Tensor:
    return a["x"][(slice(None),) * a.integer("axis") + (a["indices"],)]


@op
def gather_elements(a: Arguments) -> torch.Tensor:
    return a["x"].gather(a.integer("axis"), _positions(a))


@op
def embedding(a: Arguments) -> torch.Tensor:
    return functional.embedding(a["ids"], a["table"])


@op
def scatter_add(a: Arguments) -> torch.Tensor:
    return a["x"].scatter_add(a.integer("axis"), _positions(a), a["updates"])


@op
def concat(a: Arguments) -> torch.Tensor:
    return torch.cat([a["x"], a["tail"]], a.integer("axis"))


@op
def pad(a: Arguments) -> torch.Tensor:
    x, mode = a["x"], a.word("mode")
    amounts = [a.integer(side) for side in ("left", "right", "top", "bottom", "front", "back")]
    if mode == "constant":
        value = a.real("value")
        if not x.is_floating_point():
            limits = torch.iinfo(DTYPES[a.call.inputs["x"].type])
            value = min(max(round(value), limits.min), limits.max)
        return functional.pad(x, amounts, value=value)
    sizes = [size for size in x.shape[:-4:-1] for _ in "12"]
    if mode == "wrap" and any(amount > size for amount, size in zip(amounts, sizes, strict=True)):
        # PyTorch wraps at most once.
        for axis, before, after in zip((-1, -2, -3), amounts[::2], amounts[1::2], strict=True):
            x = x.index_select(axis, torch.arange(-before, x.size(axis) + after) % x.size(axis))
        return x
    volumes = x.reshape(-1, *x.shape[-3:])
    y = functional.pad(volumes, amounts, {"edge": "replicate", "wrap": "circular"}.get(mode, mode))
    return y.reshape(*x.shape[:-3], *y.shape[1:])


@op
def slice_(a: Arguments) -> torch.Tensor:
    """Python's slices, but that ONNX starts a backward one at 0 where they would be empty."""
    x, axis = a["x"], a.integer("axis")
    start = max(a.integer("start"), -x.size(axis))
    positions = range(x.size(axis))[start : a.integer("end") : a.integer("step")]
    if positions.step < 0:
        return x.index_select(axis, torch.tensor(positions, device=x.device))
    return x[(slice(None),) * axis + (slice(positions.start, positions.stop, positions.step),)]


@op
def transpose(a: Arguments) -> torch.Tensor:
    x = a["x"]
    return x.permute(*range(x.dim() - 4), *(axis - 4 for axis in a.ints("perm")))


@op
def strided_copy(a: Arguments) -> torch.Tensor:
    return a["x"].clone()
