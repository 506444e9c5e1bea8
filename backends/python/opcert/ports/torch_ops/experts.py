"""Mixtures of experts, one expert at a time as model code runs them."""

import torch
from torch.nn import functional

from opcert.ports.torch_ops.table import Arguments, dense, op


@op
def route_experts(a: Arguments) -> tuple[torch.Tensor, torch.Tensor]:
    logits, bias = a["logits"], a.optional("bias")
    scores = logits.softmax(-1) if a.word("scoring") == "softmax" else logits.sigmoid()
    members = (scores if bias is None else scores + bias).unflatten(1, (a.integer("groups"), -1))
    groups = members.topk(1 if a.word("group_score") == "max" else 2).values.sum(-1)
    best = groups.topk(a.integer("kept_groups")).indices
    dropped = torch.ones_like(groups, dtype=torch.bool).scatter(1, best, False)
    merits = members.masked_fill(dropped[..., None], -torch.inf).flatten(1)
    ids = merits.topk(a.integer("k"), sorted=False).indices
    weights = scores.gather(1, ids)
    if a.integer("renormalize"):
        weights /= weights.sum(-1, keepdim=True)
    return weights * a.real("scale"), ids


@op
def grouped_matmul(a: Arguments) -> torch.Tensor:
    if not a.widened_to:
        return torch._grouped_mm(a["x"], a["w"].mT, dense(a["offsets"][1:]))
    # That takes neither f64 nor rows of any length.
    groups = a["x"].tensor_split(a["offsets"][1:-1])
    return torch.cat([functional.linear(x, w) for x, w in zip(groups, a["w"], strict=True)])


@op
def matmul_by_id(a: Arguments) -> torch.Tensor:
    x, w, ids = a["x"].repeat(1, a.integer("uses"), 1), a["w"], a["ids"]
    y = x.new_empty(*ids.shape, w.size(1))
    for expert in ids.unique():
        y[ids == expert] = functional.linear(x[ids == expert], w[expert])
    return y


@op
def fused_moe(a: Arguments) -> torch.Tensor:
    x, ids, weights = a["x"], a["ids"], a["shares"]
    w_gate_up, w_down = a["w_gate_up"], a["w_down"]
    y = torch.zeros_like(x)
    for expert in ids.unique():
        tokens, slots = torch.where(ids == expert)
        gate, up = functional.linear(x[tokens], w_gate_up[expert]).chunk(2, -1)
        gate = functional.silu(gate) if a.word("activation") == "silu" else functional.gelu(gate)
        out = functional.linear(gate * up, w_down[expert])
        y.index_add_(0, tokens, out * weights[tokens, slots, None])
    return y
