"""Normalizations and activations, as the arithmetic that exporters spell them in."""

import math

from opcert.importer.errors import NoFitError, fit
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader, Step
from opcert.importer.model import Model
from opcert.importer.operand import Operand
from opcert.importer.readers.normalization import is_affine, norm_case
from opcert.importer.readers.reductions import reduced_axes


def found(step: Step | None) -> Step:
    """The step, which the pattern cannot do without."""
    if step is None:
        raise NoFitError
    return step


def _is_near(model: Model, name: str, number: float) -> bool:
    value = model.scalar(name)
    exact = model.type_name(name) == "f32"
    return value is not None and math.isclose(value, number, rel_tol=1e-6 if exact else 4e-3)


def _uncast(model: Model, name: str) -> str:
    cast = model.made_by(name, "Cast")
    return cast.input[0] if cast and model.operand(cast.input[0]).is_float else name


def _norm(match: Match) -> Case:
    """From the mean of squares: d / sqrt(mean(d * d) + eps), where d is x or x - mean(x)."""
    model, step = match.model, match.step
    axes, rank = reduced_axes(step), step[0].rank
    fit(axes and axes == list(range(axes[0], rank)) and step.y.rank == rank)
    square = found(match.before(step.name(0), "Pow", "Mul"))
    deviation, second = square.name(0), square.name(1)
    fit(model.scalar(second) == 2 if square.op == "Pow" else second == deviation)
    add = found(match.after(step.result, "Add"))
    eps = model.scalar(add.other(step.result))
    root = found(match.after(add.result, "Sqrt"))
    divisor = root.result
    root.dismiss(0)
    last = found(match.after(divisor, "Div", "Reciprocal"))
    fit(last.op == "Reciprocal" or last.name(1) == divisor)
    if model.scalar(last.name(0)) == 1 or last.op == "Reciprocal":
        divisor = last.result
        last = found(match.after(divisor, "Mul"))
    fit(eps is not None and _uncast(model, last.other(divisor)) == _uncast(model, deviation))
    fit(last.y.shape == step[0].shape)

    op, x = "rms_norm", deviation
    sub = model.made_by(_uncast(model, x), "Sub")
    node = sub and model.made_by(sub.input[1], "ReduceMean")
    if sub and node and node.input[0] == sub.input[0]:
        mean = Step(model, node)
        if reduced_axes(mean) == axes and mean.y.rank == rank:
            match.borrow(Step(model, sub)).dismiss(0, 1)
            match.borrow(mean)
            op, x = "layer_norm", sub.input[0]
    y = last.result
    narrow = model.type_name(_uncast(model, x))
    if (cast := match.next(y, "Cast")) and cast.y.type == narrow:
        match.take(cast).dismiss(0, "to", "saturate")
        x, y = _uncast(model, x), cast.result
    shape = step[0].shape[axes[0] :]

    def take_constant(op: str) -> Operand | None:
        nonlocal y
        user = match.next(y, op)
        part = user and model.operand(user.other(y))
        if not (user and part and part.constant and part.rank <= rank and is_affine(part, shape)):
            return None
        y = match.take(user).result
        return part

    gamma = take_constant("Mul")
    beta = take_constant("Add") if gamma and op == "layer_norm" else None
    return norm_case(op, model.operand(x), model.operand(y), axes[0], eps or 0.0, gamma, beta)


def _gelu(match: Match) -> Case:
    """From the error function: x * (1 + erf(x / sqrt(2))) / 2, with its factors in any order."""
    model, step = match.model, match.step
    inner = found(match.before(step.name(0), "Div", "Mul"))
    x = inner.name(0)
    fit(_is_near(model, inner.name(1), 2**0.5 if inner.op == "Div" else 0.5**0.5))
    add = found(match.after(step.result, "Add"))
    fit(model.scalar(add.other(step.result)) == 1)
    last = found(match.after(add.result, "Mul"))
    factor = last.other(add.result)
    if factor == x or model.scalar(factor) == 0.5:
        product, last = last.result, found(match.after(last.result, "Mul"))
        other = last.other(product)
        fit(model.scalar(other) == 0.5 if factor == x else other == x)
    else:
        half = found(match.before(factor, "Mul"))
        fit(x in half.node.input and model.scalar(half.other(x)) == 0.5)
    fit(last.y.shape == model.shape(x))
    return make_case("gelu", {"x": model.operand(x)}, last.y)


def _silu(match: Match) -> Case:
    step = match.step
    product = found(match.after(step.result, "Mul"))
    fit(product.other(step.result) == step.name(0))
    return make_case("silu", {"x": step[0]}, product.y)


def _rsqrt(match: Match) -> Case:
    reciprocal = found(match.after(match.step.result, "Reciprocal"))
    reciprocal.dismiss(0)
    return make_case("rsqrt", {"x": match.step[0]}, reciprocal.y)


READERS: dict[str, Reader] = {"Erf": _gelu, "ReduceMean": _norm, "Sigmoid": _silu, "Sqrt": _rsqrt}
