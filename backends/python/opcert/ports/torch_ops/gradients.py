"""Backward ops, as autograd gives them for PyTorch's forward ops."""

import math

import torch
from torch.nn import functional

from opcert.ports.torch_ops.attention import dense_attention
from opcert.ports.torch_ops.table import Arguments, Differentiated, gradient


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


@gradient
def conv2d_backward(a: Arguments) -> Differentiated:
    pad = a.ints("pad")
    even = pad[:2] == pad[2:]

    def forward(x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        x, padding = (x, pad[:2]) if even else (_padded(a, x), (0, 0))
        stride, dilation = a.ints("stride"), a.ints("dilation")
        return functional.conv2d(x, w, bias, stride, padding, dilation, a.integer("groups"))

    return forward, [a["x"], a["w"], torch.zeros(a.integer("oc"), dtype=a.real_type)]


@gradient
def maxpool2d_backward(a: Arguments) -> Differentiated:
    k, stride, dilation = a.ints("k"), a.ints("stride"), a.ints("dilation")

    def forward(x: torch.Tensor) -> torch.Tensor:
        if _pools_itself(a):
            ceil = bool(a.integer("ceil"))
            return torch.max_pool2d(x, k, stride, a.ints("pad")[:2], dilation, ceil)
        x = _to_last_window(a, _padded(a, x, -math.inf), -math.inf)
        return torch.max_pool2d(x, k, stride, 0, dilation)

    return forward, [a["x"]]


@gradient
def avgpool2d_backward(a: Arguments) -> Differentiated:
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

    return forward, [a["x"]]


@gradient
def layer_norm_backward(a: Arguments) -> Differentiated:
    def forward(x: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(x, gamma.shape, gamma, beta, a.real("eps"))

    return forward, [a["x"], a["gamma"], torch.zeros_like(a["gamma"])]


@gradient
def rms_norm_backward(a: Arguments) -> Differentiated:
    def forward(x: torch.Tensor, gamma: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(x, list(gamma.shape), gamma, a.real("eps"))

    return forward, [a["x"], a["gamma"]]


@gradient
def group_norm_backward(a: Arguments) -> Differentiated:
    def forward(x: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor) -> torch.Tensor:
        return torch.group_norm(x, a.integer("groups"), gamma, beta, a.real("eps"))

    return forward, [a["x"], a["gamma"], torch.zeros_like(a["gamma"])]


@gradient
def matmul_backward(a: Arguments) -> Differentiated:
    return torch.matmul, [a["x"], a["w"]]


@gradient
def softmax_backward(a: Arguments) -> Differentiated:
    return lambda x: torch.softmax(x, a.integer("axis")), [a["x"]]


@gradient
def attention_backward(a: Arguments) -> Differentiated:
    return dense_attention(a), [a["x"], a["key"], a["value"]]


@gradient
def gelu_backward(a: Arguments) -> Differentiated:
    return lambda x: functional.gelu(x, approximate=a.word("approximate")), [a["x"]]


@gradient
def swiglu_backward(a: Arguments) -> Differentiated:
    def forward(x: torch.Tensor) -> torch.Tensor:
        gate, up = x.chunk(2, -1)
        return functional.silu(gate) * up

    return forward, [a["x"]]


@gradient
def cross_entropy_backward(a: Arguments) -> Differentiated:
    def forward(logits: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(
            logits,
            a["target"].long(),
            ignore_index=a.integer("ignore_index"),
            reduction=a.word("reduction"),
            label_smoothing=a.real("label_smoothing"),
        )

    return forward, [a["logits"]]
