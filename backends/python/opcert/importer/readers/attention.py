"""Attention and rotary embeddings that are one node."""

from dataclasses import replace
from functools import partial

import numpy as np

from opcert.importer.errors import need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader, Step
from opcert.importer.operand import Operand, concatenate, derive, literal
from opcert.importer.readers.elementwise import sum_of
from opcert.importer.readers.heads import Heads, split_heads
from opcert.importer.readers.products import dynamic_projection, projection
from opcert.tensor import Array

_FULL_CACHE = "its cache is taken to be full, since its length depends on data"


def _after_past(heads: Heads, keys: Operand | None, values: Operand | None) -> Heads:
    if not (keys and values):
        return heads
    k, v = concatenate([keys, heads.k], 2), concatenate([values, heads.v], 2)
    return replace(heads, k=k, v=v, offset=keys.shape[2])


def _attention(match: Match) -> list[Case]:
    step = match.step
    step.dismiss("qk_matmul_output_mode")
    need(step.get("scale") != 0, "scale=0 is not checked")
    q, y = (split_heads(x, step.get("q_num_heads")) for x in (step[0], step.y))
    k, v = (split_heads(step[index], step.get("kv_num_heads")) for index in (1, 2))
    if step.get("softmax_precision") in (10, 16):
        match.notes.append("its softmax is in 16 bits, so its kernel declares intermediates")
    heads = Heads(q, k, v, y, step.get("scale"), causal=step.get("is_causal", 0))
    heads.left, heads.right = step.get("left_window_size", -1), step.get("right_window_size", -1)
    heads.softcap = step.get("softcap", 0.0)
    heads = _after_past(heads, step.optional(4), step.optional(5))
    keys = heads.k.shape[2]
    if mask := step.optional(3):
        if mask.type not in ("bool", q.type):
            match.notes.append("its mask has another type than its queries, and the case has one")
        # ONNX hides the keys that a short mask does not reach.
        rest = (*mask.shape[:-1], keys - mask.shape[-1])
        hidden = literal(False if mask.type == "bool" else -np.inf, mask.type, rest)
        heads.mask = concatenate([mask, hidden], -1).with_rank(4)
    if not step.name(6):
        return [heads.case()]
    counts = match.model.value(step.name(6))
    if counts is None:
        match.notes.append(_FULL_CACHE)
        return [replace(heads, offset=keys - q.shape[2]).case()]
    cases = []
    for index, count in enumerate(counts.tolist()):
        q, k, v, y = (x[index : index + 1] for x in (heads.q, heads.k, heads.v, heads.y))
        mask = heads.mask
        mask = mask[index : index + 1] if mask and mask.shape[0] > 1 else mask
        one = replace(heads, q=q, k=k, v=v, y=y, mask=mask, offset=count - q.shape[2])
        cases.append(one.first_keys(count).case())
    return cases


def _contrib_mask(step: Step, heads: Heads, padding_at: int, bias: Operand | None) -> None:
    """ONNX Runtime adds a large negative number to the scores of padding."""
    filler = step.get("mask_filter_value", -10000.0)
    padding, heads.mask = step.optional(padding_at), bias
    heads.scale, heads.causal = step.get("scale"), step.get("unidirectional", 0)
    if padding is None:
        return
    batch, keys = heads.q.shape[0], heads.k.shape[2]
    if padding.shape == (batch,):
        padding = padding.map(lambda lengths: np.arange(keys) < lengths[:, None], (batch, keys))
    need(padding.rank in (2, 3), "this form of its padding mask is not checked")
    added = padding.reshape(batch, 1, -1, keys).map(lambda kept: np.where(kept, 0, filler))
    heads.mask = derive(np.add, heads.mask, added) if heads.mask else added.as_type(heads.q.type)


def _thirds(x: Operand, first: int, second: int) -> tuple[Operand, Operand, Operand]:
    return x[..., :first], x[..., first : first + second], x[..., first + second :]


def _projected_attention(match: Match) -> list[Case]:
    step, cases = match.step, list[Case]()
    step.only("do_rotary", 0)
    step.only("past_present_share_buffer", 0)
    step.dismiss("rotary_embedding_dim")
    if step.op == "ms.QAttention":
        packed = dynamic_projection(match, cases)
        padding_at, past, bias = 5, step.optional(8), None
    else:
        packed = projection(step[0], step[1], step.optional(2), cases)
        padding_at, past, bias = 3, step.optional(4), step.optional(5)
    widths = step.get("qkv_hidden_sizes", [packed.shape[2] // 3] * 3)
    tensors = (*_thirds(packed, *widths[:2]), step.y)
    q, k, v, y = (split_heads(x, step.get("num_heads")) for x in tensors)
    heads = _after_past(Heads(q, k, v, y), past and past[0], past and past[1])
    _contrib_mask(step, heads, padding_at, bias)
    return [*cases, heads.case()]


def _multi_head_attention(match: Match) -> list[Case]:
    step, cases = match.step, list[Case]()
    need(step.name(2), "packed keys and values are not checked")
    q, k, v = step[0], step[1], step[2]
    if bias := step.optional(3):
        parts = _thirds(bias, q.shape[2], q.shape[2])
        # Keys and values that are already in heads have their bias.
        q, k, v = (
            sum_of(x, part if x.rank == 3 else None, cases)
            for x, part in zip((q, k, v), parts, strict=True)
        )
    q, k, v, y = (split_heads(x, step.get("num_heads")) for x in (q, k, v, step.y))
    heads = _after_past(Heads(q, k, v, y), step.optional(6), step.optional(7))
    _contrib_mask(step, heads, 4, step.optional(5))
    return [*cases, heads.case()]


def _rotate(x: Array, cos: Array, sin: Array, positions: Array, interleaved: bool) -> Array:
    c, s, pairs = cos[positions][:, None], sin[positions][:, None], cos.shape[1]
    first = slice(0, 2 * pairs, 2) if interleaved else slice(pairs)
    second = slice(1, 2 * pairs, 2) if interleaved else slice(pairs, 2 * pairs)
    y = x.copy()
    y[..., first] = x[..., first] * c - x[..., second] * s
    y[..., second] = x[..., first] * s + x[..., second] * c
    return y


def _rope_case(x: Operand, tables: list[Operand], y: Operand, interleaved: bool) -> Case:
    inputs = dict(zip(("x", "cos", "sin", "positions"), [x, *tables], strict=True))
    context, pairs = tables[0].shape
    return make_case("rope", inputs, y, context=context, pairs=pairs, interleaved=interleaved)


def _group_query_attention(match: Match) -> list[Case]:
    step, cases = match.step, []
    step.only("sliding_window_cache", 0)
    step.only("k_quant_type", "NONE")
    step.only("v_quant_type", "NONE")
    step.dismiss(5, 6, "qk_output", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon")
    count, kv_count = step.get("num_heads"), step.get("kv_num_heads")
    y = split_heads(step.y, count)
    batch, _, length, depth = y.shape
    if step.name(1):
        q, k, v = step[0], step[1], step[2]
    else:
        q, k, v = _thirds(step[0], count * depth, kv_count * depth)
    q, k, v = split_heads(q, count), split_heads(k, kv_count), split_heads(v, kv_count)
    past = step[3].shape[2] if step.name(3) else 0
    interleaved = step.get("rotary_interleaved", 0)
    step.dismiss(7, 8, 9)
    if step.get("do_rotary", 0):
        positions = step.optional(9) or literal(past + np.arange(length), "s64", (batch, length))
        tables = [step[7], step[8], positions]

        def rotated(x: Operand) -> Operand:
            turned = derive(partial(_rotate, interleaved=interleaved), x, *tables, shape=x.shape)
            cases.append(_rope_case(x, tables, turned, interleaved))
            return turned

        q, k = rotated(q), rotated(k)
    heads = Heads(q, k, v, y, step.get("scale"), step.optional(10), step.get("causal", 1))
    # Its window counts the query's own key.
    heads.left = max(step.get("local_window_size", -1) - 1, -1)
    heads.softcap, heads.sinks = step.get("softcap", 0.0), step.optional(11)
    if step.get("smooth_softmax", 0) == 1 and not heads.sinks:
        heads.sinks = literal(0.0, "f32", (count,))
    if past:
        match.notes.append(_FULL_CACHE)
    return [*cases, _after_past(heads, step.optional(3), step.optional(4)).case()]


def _rotary_embedding(match: Match) -> Case:
    step = match.step
    contrib = step.op.startswith("ms.")
    cos, sin, positions = (step[2], step[3], step[1]) if contrib else (step[1], step[2], None)
    positions = positions or step.optional(3)
    step.only("scale", 1)
    step.only("is_packed_batching", 0)
    count = step.get("num_heads") or step[0].shape[-1] // (2 * cos.shape[-1])
    x, y = split_heads(step[0], count), split_heads(step.y, count)
    batch, _, length, depth = x.shape
    pairs = (step.get("rotary_embedding_dim") or depth) // 2
    if positions is None:
        # The tables have a row for each token.
        cos, sin = (
            t.broadcast(batch, length, t.shape[-1]).reshape(batch * length, -1) for t in (cos, sin)
        )
        positions = literal(np.arange(batch * length).reshape(batch, length), "s64")
    elif positions.rank < 2:
        positions = positions.map(lambda first: first + np.arange(length), (length,))
    tables = [cos[:, :pairs], sin[:, :pairs], positions.broadcast(batch, length)]
    return _rope_case(x, tables, y, step.get("interleaved", 0))


READERS: dict[str, Reader] = {
    "Attention": _attention,
    "RotaryEmbedding": _rotary_embedding,
    "ms.Attention": _projected_attention,
    "ms.GroupQueryAttention": _group_query_attention,
    "ms.MultiHeadAttention": _multi_head_attention,
    "ms.QAttention": _projected_attention,
    "ms.RotaryEmbedding": _rotary_embedding,
}
