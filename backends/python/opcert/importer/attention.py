"""Attention, both as one node and as the products round a softmax."""

import math
from typing import Any

from opcert.importer.match import Match, need
from opcert.importer.model import Shape, UncheckableError, attribute, operand
from opcert.importer.normalization import other_operand

_NOT_ATTENTION = "not the softmax of an attention"


def _line(
    match: Match, source: str, x: Shape, value: Shape, scale: float | None, **keys: Any
) -> str:
    if scale and not math.isclose(scale, x[3] ** -0.5, rel_tol=1e-3):
        keys["scale"] = scale
    if value[1] != x[1]:
        keys["kv_heads"] = value[1]
    if value[2] != x[2]:
        keys["keys"] = value[2]
    if value[3] != x[3]:
        keys["vdim"] = value[3]
    return match.line("attention", source, x=x, **keys)


def _mask_keys(match: Match, mask: str, kind: str, queries: int) -> dict[str, str]:
    batch, heads, rows, _ = (1, 1, 1, 1, *match.model.shape(mask))[-4:]
    if heads > 1:
        return {"mask": kind, "mask_shape": "heads"}
    if rows < queries:
        return {"mask": kind, "mask_shape": "keys"}
    return {"mask": kind, "mask_shape": "batch" if batch > 1 else "queries"}


def _split_heads(shape: Shape, heads: int) -> Shape:
    return shape if len(shape) == 4 else (shape[0], heads, shape[1], shape[2] // heads)


def attention(match: Match) -> str:
    node, model = match.node, match.model
    need(node.domain != "com.microsoft", "it holds the projections as well")
    need(not attribute(node, "softcap"), "softcap is not checked")
    x = _split_heads(model.shape(node.input[0]), attribute(node, "q_num_heads"))
    value = _split_heads(model.shape(node.input[2]), attribute(node, "kv_num_heads"))
    past = model.shape(node.input[5])[2] if operand(node, 5) else 0
    keys = {}
    if attribute(node, "is_causal"):
        keys["causal"] = "bottom_right" if past else "top_left"
    if mask := operand(node, 3):
        same_type = model.element_type(mask) == model.element_type(node.input[0])
        keys |= _mask_keys(match, mask, "add" if same_type else "bool", x[2])
    value = (*value[:2], value[2] + past, value[3])
    return _line(match, node.input[0], x, value, attribute(node, "scale"), **keys)


def group_query_attention(match: Match) -> str:
    node, model = match.node, match.model
    plain = not attribute(node, "softcap") and attribute(node, "local_window_size", -1) < 0
    need(plain, "softcap and local windows are not checked")
    x = _split_heads(model.shape(node.output[0]), attribute(node, "num_heads"))
    past = model.shape(node.input[3])[2] if operand(node, 3) else 0
    value = (x[0], attribute(node, "kv_num_heads"), x[2] + past, x[3])
    return _line(match, node.input[0], x, value, attribute(node, "scale"), causal="bottom_right")


def _unscale(match: Match, name: str) -> tuple[str, float]:
    """Steps back over casts, and over products and quotients with a constant."""
    scale, model = 1.0, match.model
    while node := model.made_by(name, "Mul", "Div", "Cast"):
        factor, name_before = 1.0, node.input[0]
        if node.op_type != "Cast":
            if node.op_type == "Mul" and model.scalar(node.input[0]) is not None:
                name_before = node.input[1]
            constant = model.scalar(other_operand(node, name_before))
            if not constant:
                break
            factor = constant if node.op_type == "Mul" else 1 / constant
        match.take(node)
        scale, name = scale * factor, name_before
    return name, scale


def _weighted_values(match: Match) -> str:
    """The values that the softmax's result multiplies."""
    model, y = match.model, match.node.output[0]
    # PyTorch zeroes fully masked rows with Where(IsNaN(y), 0, y).
    guard = {node.op_type: node for node in model.consumers[y]}
    if sorted(guard) == ["IsNaN", "Where"]:
        match.nodes += guard.values()
        y = guard["Where"].output[0]
    while step := match.after(y, "Cast", "Dropout", "Identity"):
        y = step.output[0]
    product = match.after(y, "MatMul")
    if product is None or product.input[0] != y:
        raise UncheckableError(_NOT_ATTENTION)
    return product.input[1]


def spelled_attention(match: Match) -> str:
    """From the softmax: softmax(scale * q @ k + mask) @ v."""
    model = match.model
    scores, scale = _unscale(match, match.node.input[0])
    shape = model.shape(scores)
    need(len(shape) in (3, 4), _NOT_ATTENTION)
    need(attribute(match.node, "axis", -1) in (-1, len(shape) - 1), _NOT_ATTENTION)
    keys: dict[str, str] = {}
    while masking := match.before(scores, "Add", "Where"):
        # The scores are the operand that has their shape, and best a product.
        candidates = [
            n for n in masking.input[-2:] if n not in model.constants and model.shape(n) == shape
        ]
        need(candidates, _NOT_ATTENTION)
        scores = min(candidates, key=lambda name: not model.made_by(name, "MatMul", "Mul", "Div"))
        added = masking.op_type == "Add"
        mask = other_operand(masking, scores) if added else masking.input[0]
        keys = keys or _mask_keys(match, mask, "add" if added else "bool", shape[-2])
        scores, factor = _unscale(match, scores)
        scale *= factor
    product = match.before(scores, "MatMul")
    if product is None or model.constants.intersection(product.input):
        raise UncheckableError(_NOT_ATTENTION)
    scale *= _unscale(match, product.input[0])[1] * _unscale(match, product.input[1])[1]
    values = _weighted_values(match)
    x, value = ((1, *model.shape(name))[-4:] for name in (product.input[0], values))
    # Grouped heads are repeated by an Expand to [batch, kv_heads, repeats, keys, size].
    reshape = model.made_by(values, "Reshape")
    expand = reshape and model.made_by(reshape.input[0], "Expand")
    if expand and len(repeated := model.shape(expand.output[0])) == 5:
        value = (value[0], repeated[1], *value[2:])
    return _line(match, product.input[0], x, value, scale, **keys)
