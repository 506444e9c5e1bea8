"""Attention and what surrounds it, through scaled_dot_product_attention and ONNX's RoPE."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise

import torch
from torch.nn import functional

from opcert.ports.torch_ops.table import Arguments, dense, op

State = tuple[torch.Tensor, torch.Tensor]


def _decided(condition: bool) -> bool:
    """Under PyTorch 2.11's compiler, only a branch turns a test of sizes into a plain bool."""
    return True if condition else False  # noqa: SIM210


def dense_attention(a: Arguments) -> Callable[..., torch.Tensor]:
    """A function of queries, keys and values. It leaves causality to the kernel if it can."""
    mask, causal = a.optional("mask"), a.word("causal")
    queries, keys = a["x"].size(2), a["key"].size(2)
    square = _decided(queries == keys)
    by_flag = mask is None and (causal == "top_left" or (causal != "none" and square))
    eager_cuda = a["x"].is_cuda and a.compiler is None
    if causal == "bottom_right" and mask is None and queries < keys and eager_cuda:
        # It takes seconds to import, breaks a graph, and on the CPU stands for the mask below.
        from torch.nn.attention.bias import causal_lower_right

        mask = causal_lower_right(queries, keys)
    elif causal != "none" and not by_flag:
        ahead = 0 if causal == "top_left" else keys - queries
        seen = torch.ones(queries, keys, dtype=torch.bool).tril(ahead)
        if mask is None:
            mask = seen
        else:
            mask = mask.masked_fill(~seen, False if mask.dtype == torch.bool else -math.inf)

    def attend(x: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        grouped = _decided(x.size(1) != key.size(1))
        return functional.scaled_dot_product_attention(
            x, key, value, mask, is_causal=by_flag, scale=a.real("scale"), enable_gqa=grouped
        )

    return attend


@op
def attention(a: Arguments) -> torch.Tensor:
    return dense_attention(a)(a["x"], a["key"], a["value"])


def _bias(a: Arguments, heads: int, queries: int, keys: int) -> torch.Tensor:
    """What is added to the scores, as [head, query, key]. The sink is one more key."""
    causal = a.call.op == "paged_decode" or a.integer("causal")
    left, right = a.integer("window_left"), 0 if causal else a.integer("window_right")
    seen = torch.ones(queries, keys, dtype=torch.bool)
    if left >= 0:
        seen = seen.triu(keys - queries - left)
    if right >= 0:
        seen = seen.tril(keys - queries + right)
    bias = torch.zeros(heads, queries, keys + 1, dtype=a.widened_to or torch.float32)
    if (slopes := a.optional("slopes")) is not None:
        distance = torch.arange(keys - queries, keys)[:, None] - torch.arange(keys)
        bias[..., :keys] = -slopes[:, None, None] * distance.abs()
    bias[..., :keys].masked_fill_(~seen, -math.inf)
    sinks = a.optional("sinks")
    bias[..., keys] = -math.inf if sinks is None else sinks[:, None]
    return bias


def _attend(a: Arguments, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> State:
    """One sequence as [token, head, feature]. Its lse is [head, token]."""
    queries, heads, depth = q.shape
    if queries == 0:
        return q.new_zeros(0, heads, v.shape[-1]), q.new_zeros(heads, 0)
    bias = _bias(a, heads, queries, len(k))
    scale = a.real("scale") or depth**-0.5
    k, v = (functional.pad(x, (0, 0, 0, 0, 0, 1)) for x in (k, v))
    q, k, v = (x.transpose(0, 1) for x in (q, k, v))
    scores = q @ k.repeat_interleave(heads // len(k), 0).mT * scale
    if cap := a.real("softcap"):
        # It has no cap, so it gets whole scores as its mask.
        scores = cap * torch.tanh(scores / cap)
        q, mask = torch.zeros_like(q), scores + bias
    else:
        mask = bias
    y = functional.scaled_dot_product_attention(
        q[None], k[None], v[None], mask[None], scale=scale, enable_gqa=True
    )
    return y[0].transpose(0, 1), (scores + bias).logsumexp(-1)


def _packed(states: Iterable[State]) -> State:
    ys, lses = zip(*states, strict=True)
    return torch.cat(ys), torch.cat(lses, dim=1)


def _parts(x: torch.Tensor, offsets: torch.Tensor) -> list[torch.Tensor]:
    return [x[start:end] for start, end in pairwise(offsets.tolist())]


def _cached(a: Arguments, name: str) -> list[torch.Tensor]:
    """Each sequence's keys or values."""
    cache, scale = a[f"{name}_cache"].to(a.real_type), a.optional(f"{name}_scale")
    if scale is not None:
        cache = cache * scale[:, None]
    rows = zip(a["page_table"], a["lengths"].tolist(), strict=True)
    return [cache[pages].flatten(0, 1)[:length] for pages, length in rows]


def _each(a: Arguments, *sequences: Iterable[torch.Tensor]) -> list[State]:
    return [_attend(a, q, k, v) for q, k, v in zip(*sequences, strict=True)]


def _flash_on_cpu(a: Arguments) -> State:
    """The kernel has no window and no slopes, so those come as its mask."""
    q, k, v = (a[name].transpose(1, 2) for name in "qkv")
    mask = _bias(a, q.size(1), q.size(2), k.size(2))[None, ..., :-1]
    y, lse = torch._scaled_dot_product_flash_attention_for_cpu(
        q, k, v, attn_mask=mask, scale=a.real("scale") or None
    )
    return y.transpose(1, 2), lse


def _flash_on_cuda(a: Arguments) -> State:
    offsets = [dense(a[name]) if name in a.call else None for name in ("q_offsets", "k_offsets")]
    longest = [
        a[name].size(1) if starts is None else int(starts.diff().max())
        for name, starts in zip("qk", offsets, strict=True)
    ]
    y, lse, *_ = torch.ops.aten._flash_attention_forward(
        *(a[name] for name in "qkv"),
        *offsets,
        *longest,
        dropout_p=0.0,
        is_causal=bool(a.integer("causal")),
        return_debug_mask=False,
        scale=a.real("scale") or None,
        window_size_left=a.integer("window_left"),
        window_size_right=a.integer("window_right"),
    )
    # It marks a query without keys by +infinity.
    return y, lse.masked_fill(lse.isposinf(), -math.inf)


@op
def flash_attention(a: Arguments) -> State:
    if not a.widened_to:
        return _flash_on_cuda(a) if a["q"].is_cuda else _flash_on_cpu(a)
    ys, lses = zip(*_each(a, a["q"], a["k"], a["v"]), strict=True)
    return torch.stack(ys), torch.stack(lses)


@op
def ragged_attention(a: Arguments) -> State:
    if not a.widened_to:
        return _flash_on_cuda(a)
    keys, values = (_parts(a[name], a["k_offsets"]) for name in "kv")
    return _packed(_each(a, _parts(a["q"], a["q_offsets"]), keys, values))


@op
def paged_prefill(a: Arguments) -> State:
    return _packed(_each(a, _parts(a["q"], a["q_offsets"]), _cached(a, "k"), _cached(a, "v")))


@op
def paged_decode(a: Arguments) -> State:
    y, lse = _packed(_each(a, a["q"][:, None], _cached(a, "k"), _cached(a, "v")))
    return y, lse.T


@op
def cache_append(a: Arguments) -> list[torch.Tensor]:
    slots = a["slots"]
    kinds = {"s8": torch.int8, "e4m3fn": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2}
    kind = kinds.get(a.call.outputs[0].type)
    caches = []
    for name in "kv":
        cache, rows, scale = a[f"{name}_cache"], a[name], a.optional(f"{name}_scale")
        if scale is not None:
            rows = rows / scale[:, None]
        if kind == torch.int8:
            rows = rows.round().clamp(-128, 127).long()
        elif kind is not None:
            rows = rows.clamp(torch.finfo(kind).min, torch.finfo(kind).max)
        written = cache.flatten(0, 1).index_copy(0, slots[slots >= 0], rows[slots >= 0])
        caches.append(written.view_as(cache))
    return caches


@op
def merge_states(a: Arguments) -> State:
    scores = a["part_lse"]
    lse = scores.logsumexp(1)
    weights = scores.softmax(1).masked_fill(lse.isneginf()[:, None], 0)
    return torch.einsum("tph,tphd->thd", weights, a["part_y"]), lse


def _rotate(
    a: Arguments, x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, positions: torch.Tensor
) -> torch.Tensor:
    rotated: torch.Tensor = torch.onnx.ops.rotary_embedding(
        x,
        cos,
        sin,
        positions,
        interleaved=bool(a.integer("interleaved")),
        rotary_embedding_dim=2 * a.integer("pairs"),
    )
    return rotated


@op
def rope(a: Arguments) -> torch.Tensor:
    return _rotate(a, a["x"], a["cos"], a["sin"], a["positions"])


@op
def rope_from_base(a: Arguments) -> torch.Tensor:
    x, pairs = a["x"], a.integer("pairs")
    frequencies = a.real("base") ** (-torch.arange(pairs, dtype=a.real_type) / pairs)
    if (factors := a.optional("freq_factors")) is not None:
        frequencies = frequencies / factors
    angles = torch.outer(a["positions"].to(a.real_type) * a.real("freq_scale"), frequencies)
    turns = torch.polar(torch.full_like(angles, a.real("attn_factor")), angles)
    tokens = torch.arange(len(x))[None]
    return _rotate(a, x.transpose(0, 1)[None], turns.real, turns.imag, tokens)[0].transpose(0, 1)
