"""Reductions, losses and norms."""

from collections.abc import Callable

import torch
from torch.nn import functional

from opcert.ports.torch_ops.table import Arguments, enter, op


def enter_reduction(name: str, function: Callable[..., torch.Tensor]) -> None:
    enter(name, lambda a: function(a["x"], a.integer("axis"), keepdim=True))


enter_reduction("sum", torch.sum)
enter_reduction("mean", torch.mean)
enter_reduction("max", torch.amax)
enter_reduction("min", torch.amin)
enter_reduction("prod", torch.prod)
enter_reduction("logsumexp", torch.logsumexp)


@op
def variance(a: Arguments) -> torch.Tensor:
    return torch.var(a["x"], a.integer("axis"), correction=a.integer("correction"), keepdim=True)


@op
def cumsum(a: Arguments) -> torch.Tensor:
    axis = a.integer("axis")
    turned = [axis] if a.integer("reverse") else []
    sums = a["x"].flip(turned).cumsum(axis)
    if a.integer("exclusive"):
        sums = sums.roll(1, axis)
        sums.select(axis, 0).zero_()
    return sums.flip(turned)


@op
def softmax(a: Arguments) -> torch.Tensor:
    return functional.softmax(a["x"], a.integer("axis"))


@op
def log_softmax(a: Arguments) -> torch.Tensor:
    return functional.log_softmax(a["x"], a.integer("axis"))


@op
def cross_entropy(a: Arguments) -> torch.Tensor:
    return functional.cross_entropy(
        a["logits"],
        a["target"].long(),
        ignore_index=a.integer("ignore_index"),
        reduction=a.word("reduction"),
        label_smoothing=a.real("label_smoothing"),
    )


@op
def l2_norm(a: Arguments) -> torch.Tensor:
    x, axis, eps = a["x"], a.integer("axis"), a.real("eps")
    if a.word("eps_by") == "max":
        return functional.normalize(x, dim=axis, eps=eps)
    return x * torch.rsqrt(x.square().sum(axis, keepdim=True) + eps)


@op
def group_norm(a: Arguments) -> torch.Tensor:
    """Unlike the functional form, this takes one value for a group."""
    gamma, beta = a.optional("gamma"), a.optional("beta")
    return torch.group_norm(a["x"], a.integer("groups"), gamma, beta, a.real("eps"))


@op
def layer_norm(a: Arguments) -> torch.Tensor:
    x, gamma, beta = a["x"], a.optional("gamma"), a.optional("beta")
    return functional.layer_norm(x, x.shape[a.integer("axis") :], gamma, beta, a.real("eps"))


@op
def rms_norm(a: Arguments) -> torch.Tensor:
    x = a["x"]
    return functional.rms_norm(x, x.shape[a.integer("axis") :], a.optional("gamma"), a.real("eps"))


def _rms_norm(a: Arguments, x: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, x.shape[-1:], a["gamma"], a.real("eps"))


@op
def add_rms_norm(a: Arguments) -> tuple[torch.Tensor, torch.Tensor]:
    total = a["x"] + a["residual"]
    return _rms_norm(a, total), total


@op
def gated_rms_norm(a: Arguments) -> torch.Tensor:
    gate = functional.silu(a["gate"])
    return _rms_norm(a, a["x"] * gate) if a.integer("gate_first") else _rms_norm(a, a["x"]) * gate


def normalize_batch(
    a: Arguments, mean: torch.Tensor, variance: torch.Tensor, training: bool, weight: float
) -> torch.Tensor:
    """Unlike the functional form, this takes one value for a channel, and an eps of 0."""
    return torch.batch_norm(
        a["x"], a["gamma"], a["beta"], mean, variance, training, weight, a.real("eps"), False
    )


@op
def batch_norm(a: Arguments) -> torch.Tensor:
    return normalize_batch(a, a["mean"], a["variance"], False, 0)


@op
def batch_norm_training(a: Arguments) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """PyTorch's momentum weighs the batch, and it keeps only the sample variance."""
    mean, variance, momentum = a["mean"].clone(), a["variance"].clone(), a.real("momentum")
    y = normalize_batch(a, mean, variance, True, 1 - momentum)
    if not a.integer("unbiased"):
        variance = a["variance"] * momentum + a["x"].var((0, 2), correction=0) * (1 - momentum)
    return y, mean, variance
