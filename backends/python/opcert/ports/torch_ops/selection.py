"""Selection."""

from collections.abc import Callable

import torch

from opcert.ports.torch_ops.table import Arguments, op

Pair = tuple[torch.Tensor, torch.Tensor]


def _position(a: Arguments, find: Callable[..., torch.Tensor]) -> torch.Tensor:
    x, axis = a["x"], a.integer("axis")
    if a.word("ties") == "last":
        return x.size(axis) - 1 - find(x.flip(axis), axis, keepdim=True)
    return find(x, axis, keepdim=True)


@op
def argmax(a: Arguments) -> torch.Tensor:
    return _position(a, torch.argmax)


@op
def argmin(a: Arguments) -> torch.Tensor:
    return _position(a, torch.argmin)


@op
def top_k(a: Arguments) -> Pair:
    axis, k, largest = a.integer("axis"), a.integer("k"), bool(a.integer("largest"))
    if not a.integer("stable"):
        return torch.topk(a["x"], k, axis, largest, sorted=bool(a.integer("sorted")))
    values, indices = torch.sort(a["x"], dim=axis, descending=largest, stable=True)
    return values.narrow(axis, 0, k), indices.narrow(axis, 0, k)


@op
def sort(a: Arguments) -> Pair:
    descending, stable = bool(a.integer("descending")), bool(a.integer("stable"))
    return torch.sort(a["x"], dim=a.integer("axis"), descending=descending, stable=stable)


@op
def top_p(a: Arguments) -> Pair:
    """From the least likely token upwards, as transformers and vLLM count."""
    logits = a["logits"] / a.real("temperature")
    rising, order = logits.sort()
    unlikely = rising.softmax(-1).cumsum(-1) <= 1 - a["p"]
    unlikely[..., -1] = False
    dropped = unlikely.scatter(-1, order, unlikely)
    return logits.masked_fill(dropped, -torch.inf).softmax(-1), ~dropped


@op
def sample(a: Arguments) -> torch.Tensor:
    sums = (a["logits"] / a.real("temperature")).softmax(-1).cumsum(-1)
    return torch.searchsorted(sums / sums[..., -1:], a["uniform"], right=True)
