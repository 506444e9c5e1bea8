"""Attention as the products round a softmax: softmax(scale * q @ k + mask) @ v."""

import numpy as np

from opcert.importer.errors import fit
from opcert.importer.layer import Case
from opcert.importer.match import Match, Reader, Step
from opcert.importer.model import Model
from opcert.importer.node import kind
from opcert.importer.operand import Operand, Shape, derive
from opcert.importer.readers.heads import Heads
from opcert.importer.readers.reductions import softmax_axis
from opcert.importer.readers.spelled import found

_PRODUCTS = ("MatMul", "ms.FusedMatMul")
# A score this low hides its key.
_HIDDEN = -1e4


def _unscale(match: Match, name: str, *also: str) -> tuple[str, float]:
    """Steps back over products and quotients with a constant, and over the ops in `also`."""
    scale, model = 1.0, match.model
    while node := model.made_by(name, "Mul", "Div", *also):
        step = Step(model, node)
        source = step.name(0)
        if step.op in also:
            step.dismiss("to", "saturate")
        else:
            if step.op == "Mul" and model.scalar(source) is not None:
                source = step.name(1)
            constant = model.scalar(step.other(source))
            if not constant or model.shape(source) != step.y.shape:
                break
            scale *= constant if step.op == "Mul" else 1 / constant
        match.borrow(step)
        name = source
    return name, scale


def _are_scores(model: Model, name: str, shape: Shape, reach: int = 8) -> bool:
    node = model.made_by(name, "Add", "Cast", "Div", "Mul", "Where", *_PRODUCTS)
    if node is None or not reach or name in model.constants or model.shape(name) != shape:
        return False
    return kind(node) in _PRODUCTS or any(
        _are_scores(model, source, shape, reach - 1) for source in node.input[-2:]
    )


def _scores(match: Match) -> tuple[Step, float, Operand | None]:
    """The first product, the factor of its result, and all masks as one."""
    model, shape = match.model, match.step[0].shape
    name, scale = _unscale(match, match.step.name(0), "Cast")
    masks = []
    while step := match.before(name, "Add", "Where"):
        step.dismiss(0, 1, 2)
        choices = step.node.input[-2:]
        name = next((choice for choice in choices if _are_scores(model, choice, shape)), "")
        fit(name)
        other = choices[1] if choices[0] == name else choices[0]
        if step.op == "Add":
            masks.append(model.operand(other).map(lambda x, by=scale: x * by))  # type: ignore[misc]
        else:
            fit(scale > 0 and (model.scalar(other) or 0) <= _HIDDEN)
            masks.append(step[0] if choices[0] == name else step[0].map(np.logical_not))
        name, factor = _unscale(match, name, "Cast")
        scale *= factor
    if len(masks) > 1:
        terms = [
            mask.map(lambda x: np.where(x, 0, -np.inf)) if mask.type == "bool" else mask
            for mask in masks
        ]
        masks = [derive(lambda *all_: sum(all_), *terms).as_type("f32")]
    return found(match.before(name, *_PRODUCTS)), scale, masks[0] if masks else None


def _weighted_sum(match: Match) -> Step:
    """The product that the softmax's result goes into."""
    model, y = match.model, match.step.result
    # PyTorch zeroes fully masked rows with Where(IsNaN(y), 0, y).
    guard = {kind(node): Step(model, node) for node in model.users(y)}
    if sorted(guard) == ["IsNaN", "Where"] and y not in model.outputs:
        test, choice = match.take(guard["IsNaN"]), match.take(guard["Where"])
        fit((choice.name(0), choice.name(2)) == (test.result, test.name(0)))
        fit(model.scalar(choice.name(1)) == 0)
        y = choice.result
    while step := match.after(y, "Cast", "Dropout", "Identity"):
        fit(not step.name(2) or model.scalar(step.name(2)) == 0)
        step.dismiss(0, 1, "to", "saturate", "ratio", "seed")
        y = step.result
    product = found(match.after(y, "MatMul"))
    fit(product.name(0) == y != product.name(1))
    return product


def _repeats(model: Model, name: str, shape: Shape) -> int:
    """Grouped heads are repeated by an Expand to [batch, kv_heads, repeats, keys, size]."""
    while node := model.made_by(name, "Reshape", "Transpose", "Identity"):
        name = node.input[0]
    expand = model.made_by(name, "Expand")
    if expand is None or len(wide := model.shape(name)) != 5:
        return 1
    narrow = (*wide[:2], 1, *wide[3:])
    repeated = (wide[0], wide[1] * wide[2], *wide[3:]) == shape
    return wide[2] if repeated and model.shape(expand.input[0]) == narrow else 1


def _attention(match: Match) -> Case:
    model, shape = match.model, match.step[0].shape
    fit(len(shape) in (3, 4) and softmax_axis(match.step) == len(shape) - 1)
    product, scale, mask = _scores(match)
    fit(not model.constants.intersection(product.node.input))
    for name in ("transA", "transBatchA", "transBatchB"):
        product.only(name, 0)
    (queries, q_scale), (keys, k_scale) = (_unscale(match, product.name(i)) for i in (0, 1))
    scale *= q_scale * k_scale * product.get("alpha", 1.0)
    last = _weighted_sum(match)
    q, k, v, y = (
        x.with_rank(4) for x in (model.operand(queries), model.operand(keys), last[1], last.y)
    )
    k = k if product.get("transB", 0) else k.swapped()
    fit(min(product[0].rank, product[1].rank, last[1].rank) > 1 and q.shape[:3] == y.shape[:3])
    kv_heads = max(k.shape[1], v.shape[1])
    k, v = (x.broadcast(q.shape[0], kv_heads, *x.shape[2:]) for x in (k, v))
    repeats = _repeats(model, keys, k.shape)
    if repeats == _repeats(model, last.name(1), v.shape):
        k, v = k[:, ::repeats], v[:, ::repeats]
    return Heads(q, k, v, y, scale, mask).case()


READERS: dict[str, Reader] = {"Softmax": _attention}
