"""Backward ops, as autograd gives them for PyTorch's forward ops."""

import math
from collections.abc import Callable, Sequence

import torch
from torch.nn import functional

from opcert.ports.torch_ops.table import Arguments, op

Gradients = Sequence[torch.Tensor]


def _backward(
    a: Arguments, forward: Callable[..., torch.Tensor], *inputs: torch.Tensor
) -> Gradients:
    leaves = [tensor.requires_grad_() for tensor in inputs]
    y = forward(*leaves)
    return torch.autograd.grad(y, leaves, a["dy"].reshape(y.shape))


def _padded(a: Arguments, x: torch.Tensor, value: float = 0) -> torch.Tensor:
    top, left, bottom, right = a.ints("pad")
    return functional.pad(x, (left, right, top, bottom), value=value)


def _to_last_window(a: Arguments, x: torch.Tensor, value: float = 0) -> torch.Tensor:
    """Pads or cuts a padded input, so that it ends where its last window does."""
    windows = zip(a["dy"].shape[2:], a.ints("k"), a.ints("stride"), a.ints("dilation"), strict=True)
    rows, columns = ((n - 1) * stride + (k - 1) * step + 1 for n, k, stride, step in windows)
    return functional.pad(x, (0, columns - x.shape[3], 0, rows - x.shape[2]), value=value)


def _pools_itself(a: Arguments) -> bool:
    """PyTorch's pools take the same padding on both sides, of at most half the kernel."""
    pad = a.ints("pad")
    return pad[:2] == pad[2:] and all(2 * p <= k for p, k in zip(pad, a.ints("k"), strict=False))


@op
def conv2d_backward(a: Arguments) -> Gradients:
    pad = a.ints("pad")
    even = pad[:2] == pad[2:]

    def forward(x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        x, padding = (x, pad[:2]) if even else (_padded(a, x), (0, 0))
        stride, dilation = a.ints("stride"), a.ints("dilation")
        return functional.conv2d(x, w, bias, stride, padding, dilation, a.integer("groups"))

    return _backward(a, forward, a["x"], a["w"], torch.zeros(a.integer("oc"), dtype=a.real_type))


@op
def maxpool2d_backward(a: Arguments) -> Gradients:
    k, stride, dilation = a.ints("k"), a.ints("stride"), a.ints("dilation")

    def forward(x: torch.Tensor) -> torch.Tensor:
        if _pools_itself(a):
            ceil = bool(a.integer("ceil"))
            return torch.max_pool2d(x, k, stride, a.ints("pad")[:2], dilation, ceil)
        x = _to_last_window(a, _padded(a, x, -math.inf), -math.inf)
        return torch.max_pool2d(x, k, stride, 0, dilation)

    return _backward(a, forward, a["x"])


@op
def avgpool2d_backward(a: Arguments) -> Gradients:
    k, stride, dilation = a.ints("k"), a.ints("stride"), a.ints("dilation")
    count_pad = bool(a.integer("count_pad"))

    def sums(x: torch.Tensor, padding: float) -> torch.Tensor:
        ones = x.new_ones(x.shape[1], 1, *k)
        x = _to_last_window(a, _padded(a, x, padding))
        return functional.conv2d(x, ones, None, stride, 0, dilation, x.shape[1])

    def forward(x: torch.Tensor) -> torch.Tensor:
        if _pools_itself(a) and dilation == (1, 1):
            ceil = bool(a.integer("ceil"))
            return functional.avg_pool2d(x, k, stride, a.ints("pad")[:2], ceil, count_pad)
        return sums(x, 0) / sums(torch.ones_like(x), count_pad)

    return _backward(a, forward, a["x"])


@op
def layer_norm_backward(a: Arguments) -> Gradients:
    def forward(x: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(x, gamma.shape, gamma, beta, a.real("eps"))

    return _backward(a, forward, a["x"], a["gamma"], torch.zeros_like(a["gamma"]))


@op
def rms_norm_backward(a: Arguments) -> Gradients:
    def forward(x: torch.Tensor, gamma: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(x, list(gamma.shape), gamma, a.real("eps"))

    return _backward(a, forward, a["x"], a["gamma"])


@op
def group_norm_backward(a: Arguments) -> Gradients:
    def forward(x: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor) -> torch.Tensor:
        return torch.group_norm(x, a.integer("groups"), gamma, beta, a.real("eps"))

    return _backward(a, forward, a["x"], a["gamma"], torch.zeros_like(a["gamma"]))


@op
def matmul_backward(a: Arguments) -> Gradients:
    return _backward(a, torch.matmul, a["x"], a["w"])


@op
def softmax_backward(a: Arguments) -> Gradients:
    return _backward(a, lambda x: torch.softmax(x, a.integer("axis")), a["x"])


@op
def attention_backward(a: Arguments) -> Gradients:
    mask, causal = a.optional("mask"), a.word("causal")
    by_flag = mask is None and causal == "top_left"
    if causal != "none" and not by_flag:
        queries, keys = a.integer("queries"), a.integer("keys")
        ahead = 0 if causal == "top_left" else keys - queries
        seen = torch.ones(queries, keys, dtype=torch.bool).tril(ahead)
        mask = seen if mask is None else mask & seen

    def forward(x: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        return functional.scaled_dot_product_attention(
            x, key, value, mask, is_causal=by_flag, scale=a.real("scale"), enable_gqa=True
        )

    return _backward(a, forward, a["x"], a["key"], a["value"])


@op
def gelu_backward(a: Arguments) -> Gradients:
    return _backward(a, lambda x: functional.gelu(x, approximate=a.word("approximate")), a["x"])


@op
def swiglu_backward(a: Arguments) -> Gradients:
    def forward(x: torch.Tensor) -> torch.Tensor:
        gate, up = x.chunk(2, -1)
        return functional.silu(gate) * up

    return _backward(a, forward, a["x"])


@op
def cross_entropy_backward(a: Arguments) -> Gradients:
    def forward(logits: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(
            logits,
            a["target"],
            ignore_index=a.integer("ignore_index"),
            reduction=a.word("reduction"),
            label_smoothing=a.real("label_smoothing"),
        )

    return _backward(a, forward, a["logits"])
