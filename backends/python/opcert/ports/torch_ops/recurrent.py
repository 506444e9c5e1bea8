"""Recurrent ops. PyTorch has the plain cells; the scans run step by step, as their papers state."""

import torch
from torch.nn import functional

from opcert.ports.torch_ops.table import Arguments, op

Pair = tuple[torch.Tensor, torch.Tensor]


def or_zeros(a: Arguments, name: str, *shape: int) -> torch.Tensor:
    given = a.optional(name)
    return torch.zeros(shape, dtype=a.real_type) if given is None else given


@op
def causal_conv1d(a: Arguments) -> Pair:
    x, kept = a["x"], a.integer("kept")
    batch, dim, length = x.shape
    history = torch.cat([or_zeros(a, "state", batch, dim, kept), x], -1)
    y = functional.conv1d(history, a["weight"].unsqueeze(1), a.optional("bias"), groups=dim)
    y = y[..., -length:]
    return functional.silu(y) if a.integer("silu") else y, history[..., -kept:]


@op
def selective_scan(a: Arguments) -> Pair:
    u = a["u"]
    batch, dim, _ = u.shape
    b, c = (a[name].repeat_interleave(dim // a.integer("groups"), 1) for name in "bc")
    delta = a["delta"] + or_zeros(a, "delta_bias", dim)[:, None]
    if a.integer("softplus"):
        delta = functional.softplus(delta)
    decays = torch.einsum("bdl,dn->lbdn", delta, a["a"]).exp()
    terms = torch.einsum("bdl,bdnl,bdl->lbdn", delta, b, u)
    h = or_zeros(a, "state", batch, dim, a.integer("states"))
    states = []
    for decay, term in zip(decays, terms, strict=True):
        h = torch.addcmul(term, decay, h)
        states.append(h)
    y = torch.einsum("lbdn,bdnl->bdl", torch.stack(states), c) + or_zeros(a, "d", dim)[:, None] * u
    return y * functional.silu(a["z"]) if "z" in a.call else y, h


@op
def gated_delta_rule(a: Arguments) -> Pair:
    v, decays, beta = a["v"], a["g"].exp(), a["beta"]
    batch, length, heads, width = v.shape
    depth = a.integer("depth")
    q, k = (a[name].repeat_interleave(heads // a.integer("heads"), 2) for name in "qk")
    if a.integer("l2norm"):
        q, k = (x * torch.rsqrt(x.square().sum(-1, keepdim=True) + 1e-6) for x in (q, k))
    q = q * (a.real("scale") or depth**-0.5)
    state = or_zeros(a, "state", batch, heads, depth, width)
    y = torch.empty_like(v)
    for t in range(length):
        key = k[:, t, :, :, None]
        state = state * decays[:, t, :, None, None]
        update = (v[:, t] - (key * state).sum(-2)) * beta[:, t, :, None]
        state = state + key * update[:, :, None]
        y[:, t] = (q[:, t, :, :, None] * state).sum(-2)
    return y, state


def cell_weights(a: Arguments, order: list[int]) -> list[torch.Tensor]:
    """w, r and their biases, with the gates in this order."""
    biases = or_zeros(a, "bias", 2 * len(a["w"])).chunk(2)
    return [
        torch.cat([each.chunk(len(order))[gate] for gate in order])
        for each in (a["w"], a["r"], *biases)
    ]


def clipped(a: Arguments, x: torch.Tensor) -> torch.Tensor:
    return x.clamp(-a.real("clip"), a.real("clip")) if a.real("clip") else x


@op
def lstm_cell(a: Arguments) -> Pair:
    x, h, c = a["x"], a["h"], a["c"]
    w, r, w_bias, r_bias = cell_weights(a, [0, 2, 3, 1])
    if "peephole" not in a.call and not a.real("clip"):
        new_h, new_c = torch.lstm_cell(x, (h, c), w, r, w_bias, r_bias)
        return new_h, new_c
    i, f, g, o = (functional.linear(x, w, w_bias) + functional.linear(h, r, r_bias)).chunk(4, 1)
    to_i, to_o, to_f = or_zeros(a, "peephole", 3 * c.shape[1]).chunk(3)
    kept = clipped(a, f + to_f * c).sigmoid() * c
    new_c = kept + clipped(a, i + to_i * c).sigmoid() * clipped(a, g).tanh()
    return clipped(a, o + to_o * new_c).sigmoid() * new_c.tanh(), new_c


@op
def gru_cell(a: Arguments) -> torch.Tensor:
    x, h = a["x"], a["h"]
    w, r, w_bias, r_bias = cell_weights(a, [1, 0, 2])
    if a.integer("linear_before_reset") and not a.real("clip"):
        return torch.gru_cell(x, h, w, r, w_bias, r_bias)
    of_x = functional.linear(x, w, w_bias).chunk(3, 1)
    of_h = functional.linear(h, r, r_bias).chunk(3, 1)
    reset, update = (clipped(a, of_x[gate] + of_h[gate]).sigmoid() for gate in (0, 1))
    if a.integer("linear_before_reset"):
        recalled = reset * of_h[2]
    else:
        recalled = functional.linear(reset * h, r.chunk(3)[2], r_bias.chunk(3)[2])
    return torch.lerp(clipped(a, of_x[2] + recalled).tanh(), h, update)
