"""Normalizations, both as one node and as the arithmetic that exporters spell them in."""

import math

from onnx import NodeProto

from opcert.importer.linear import pool
from opcert.importer.match import Match, need
from opcert.importer.model import Model, UncheckableError, attribute, operand

_NOT_A_NORM = "no such op in opcert"


def other_operand(node: NodeProto, name: str) -> str:
    return node.input[1] if node.input[0] == name else node.input[0]


def group_norm(match: Match) -> str:
    x = match.node.input[0]
    groups = attribute(match.node, "num_groups") or match.model.shape(x)[1]
    return match.line("group_norm", x, groups=groups, eps=attribute(match.node, "epsilon", 1e-5))


def trailing_norm(match: Match) -> str:
    node = match.node
    op = "rms_norm" if "RMS" in node.op_type or "Simplified" in node.op_type else "layer_norm"
    eps = attribute(node, "epsilon", 1e-12 if node.op_type.startswith("Skip") else 1e-5)
    return match.line(op, node.input[0], axis=attribute(node, "axis", -1), eps=eps)


def _reduced_axes(model: Model, node: NodeProto) -> list[int]:
    rank = len(model.shape(node.input[0]))
    axes = attribute(node, "axes", model.values.get(operand(node, 1), ()))
    return sorted(int(axis) % rank for axis in axes)


def spelled_norm(match: Match) -> str:
    """From the mean of squares: d / sqrt(mean(d * d) + eps), where d is x or x - mean(x)."""
    model, node = match.model, match.node
    axes, rank = _reduced_axes(model, node), len(model.shape(node.input[0]))
    square = match.before(node.input[0], "Pow", "Mul")
    add = match.after(node.output[0], "Add")
    root = add and match.after(add.output[0], "Sqrt")
    if not (square and add and root and axes and axes == list(range(axes[0], rank))):
        raise UncheckableError(_NOT_A_NORM)
    deviation = square.input[0]
    eps = model.scalar(other_operand(add, node.output[0]))
    squared = (
        model.scalar(square.input[1]) == 2
        if square.op_type == "Pow"
        else square.input[1] == deviation
    )
    last = match.after(root.output[0], "Div", "Reciprocal")
    if last and (last.op_type == "Reciprocal" or model.scalar(last.input[0]) == 1):
        last = match.after(last.output[0], "Mul")
    if not (squared and last and eps is not None):
        raise UncheckableError(_NOT_A_NORM)

    def uncast(name: str) -> str:
        cast = model.made_by(name, "Cast")
        return cast.input[0] if cast else name

    need(uncast(deviation) in map(uncast, last.input), _NOT_A_NORM)
    op, x = "rms_norm", uncast(deviation)
    sub = model.made_by(x, "Sub")
    mean = sub and model.made_by(sub.input[1], "ReduceMean")
    if sub and mean and mean.input[0] == sub.input[0] and _reduced_axes(model, mean) == axes:
        match.nodes += [sub, mean]
        op, x = "layer_norm", uncast(sub.input[0])
    affine = _take_affine(match, last.output[0], op == "layer_norm")
    return match.line(op, x, axis=axes[0] - rank, eps=eps, affine=affine)


def _take_affine(match: Match, y: str, shifted: bool) -> bool:
    def take_with_constant(value: str, op: str) -> NodeProto | None:
        node = match.model.only_use(value, op)
        fits = node and other_operand(node, value) in match.model.constants
        return match.take(node) if fits else None

    if cast := match.after(y, "Cast"):
        y = cast.output[0]
    scale = take_with_constant(y, "Mul")
    if scale and shifted:
        take_with_constant(scale.output[0], "Add")
    return scale is not None


def spatial_mean(match: Match) -> str:
    need(_reduced_axes(match.model, match.node) == [2, 3], _NOT_A_NORM)
    return pool(match)


def softmax(match: Match) -> str:
    x = match.node.input[0]
    if match.model.opsets.get("", 0) >= 13:
        return match.line("softmax", x, axis=attribute(match.node, "axis", -1))
    # It used to flatten x to a matrix.
    shape, axis = match.model.shape(x), attribute(match.node, "axis", 1)
    return match.line("softmax", x, x=(*shape[:axis], math.prod(shape[axis:])))
