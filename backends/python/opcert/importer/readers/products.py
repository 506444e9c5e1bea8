"""Matrix products, in floats, with quantized weights, and in integers."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from opcert.importer.errors import NoFitError, UncheckableError, need
from opcert.importer.layer import Case, make_case
from opcert.importer.match import Match, Reader
from opcert.importer.operand import Operand, derive, literal
from opcert.importer.readers.weights import (
    DYNAMIC,
    Linear,
    Weights,
    by_channel,
    dynamic_layer,
    float_weights,
    fuse,
    unquantized,
)
from opcert.tensor import Array

# Every matrix of a batch has the same line.
_MOST_MATRICES = 256


def _fully_connected(match: Match, layer: Linear) -> Case:
    channels, depth = layer.weights.w.shape
    inputs = layer.inputs() | {"x": layer.x.reshape(-1, depth)}
    keys = {"oc": channels, "bias": bool(layer.bias), "act": layer.act, **layer.keys(match)}
    return make_case("fully_connected", inputs, layer.y.reshape(-1, channels), **keys)


def _matmul(match: Match, layer: Linear, transpose_w: bool = False, **keys: Any) -> Case:
    """A vector is one row on the left, and one column on the right."""
    x, w = layer.x.with_rank(2), layer.weights.w
    rows = x.shape[-1 if keys.get("transpose_x") else -2]
    y = layer.y.reshape(*np.broadcast_shapes(x.shape[:-2], w.shape[:-2]), rows, w.shape[-2])
    w = w if transpose_w else w.swapped()
    keys |= {"w": w.shape, "transpose_w": transpose_w, **layer.keys(match)}
    return make_case("matmul", layer.inputs() | {"x": x, "w": w}, y, **keys)


def _weight_only(match: Match, layer: Linear, transpose_w: bool = False) -> Case:
    return _fully_connected(match, layer) if layer.bias else _matmul(match, layer, transpose_w)


def _integer_products(match: Match, layer: Linear) -> list[Case]:
    """One layer for each matrix of weights."""
    w = layer.weights.w
    if w.rank == 2:
        return [_fully_connected(match, layer)]
    x = layer.x.with_rank(2)
    batch = np.broadcast_shapes(x.shape[:-2], w.shape[:-2])
    x, w = x.broadcast(*batch, *x.shape[-2:]), w.broadcast(*batch, *w.shape[-2:])
    y = layer.y.reshape(*batch, -1)
    return [
        _fully_connected(
            match, replace(layer, x=x[i], weights=replace(layer.weights, w=w[i]), y=y[i])
        )
        for i in islice(np.ndindex(batch), _MOST_MATRICES)
    ]


def _columns(w: Operand) -> Operand:
    return w.with_rank(2) if w.rank == 1 else w.swapped()


def _plain_matmul(match: Match) -> list[Case]:
    step = match.step
    # The constant may be on the left.
    unquantized(match, step.name(0))
    if step[1].rank == 2:
        activation = match.next(step.result, "Relu", "Clip")
        fused = activation is not None and _quantized_all_round(match, activation.result)
        layer = fuse(match, float_weights(match, step.name(1), 1), None, epilogue=fused)
        plain = not layer.ends and layer.act == "none"
        return [_matmul(match, layer) if plain else _fully_connected(match, layer)]
    integer = step[1].rank > 2 and _quantized_all_round(match, step.result)
    if integer and (weights := _whole_batch(match)):
        layer = fuse(match, weights, None, epilogue=False)
        if layer.ends:
            return _integer_products(match, layer)
    # Only a matrix can be weight-only.
    match.borrowed.clear()
    weights = Weights(_columns(unquantized(match, step.name(1))))
    return [_matmul(match, Linear(step[0], weights, None, step.y))]


def _quantized_all_round(match: Match, result: str) -> bool:
    step, model = match.step, match.model
    sources = (model.made_by(step.name(index), "DequantizeLinear") for index in (0, 1))
    return all(sources) and model.only_use(result, "QuantizeLinear") is not None


def _whole_batch(match: Match) -> Weights | None:
    """A batch of matrices under one scale."""
    source = match.before(match.step.name(1), "DequantizeLinear")
    if (
        not source
        or source[1].size > 1
        or match.model.type_name(source.name(0)) not in ("u8", "s8")
    ):
        return None
    source.dismiss("axis", "output_dtype")
    source.only("block_size", 0)
    return by_channel(match, source[0].swapped(), source[1], source.name(2))


def _fused_matmul(match: Match) -> Case:
    step = match.step
    step.only("transBatchA", 0)
    step.only("transBatchB", 0)
    x, w, alpha = step[0], step[1], step.get("alpha", 1.0)
    turned = step.get("transB", 0) and w.rank > 1
    y = step.y
    if alpha != 1:
        match.notes.append("matmul has no alpha, so the case leaves that factor out")
        y = y.map(lambda values: values / alpha)
    layer = Linear(x, Weights(w if turned else _columns(w)), None, y)
    return _matmul(match, layer, turned, transpose_x=step.get("transA", 0) and x.rank > 1)


def _gemm(match: Match) -> Case:
    step = match.step
    alpha, beta, c = step.get("alpha", 1.0), step.get("beta", 1.0), step.optional(2)
    step.dismiss("broadcast")
    unquantized(match, step.name(0))
    channels = step.y.shape[-1]
    if c and beta != 1:
        c = c.map(lambda values: beta * values)
    by_row = c is not None and c.size > (1, *c.shape)[-1]
    bias = c.reshape(-1).broadcast(channels) if c and not by_row else None
    activation = step.get("activation")
    need(activation in (None, "Relu"), f"activation={activation} is not checked")
    if step.get("transA", 0):
        match.notes.append("its x is transposed, and the case's is not")
    if alpha == 1 and not by_row:
        weights = float_weights(match, step.name(1), 1 - step.get("transB", 0))
        layer = fuse(match, weights, bias, epilogue=activation is None)
        layer.x = layer.x.swapped() if step.get("transA") else layer.x
        layer.act = "relu" if activation else layer.act
        return _fully_connected(match, layer)
    need(not (activation and by_row), "a sum before the activation is not checked")
    x = step[0].swapped() if step.get("transA") else step[0]
    w = unquantized(match, step.name(1))
    w = w if step.get("transB") else w.swapped()
    residual = c.broadcast(*step.y.shape).reshape(-1, channels) if c and by_row else None
    return make_case(
        "fused_matmul",
        {"x": x.reshape(-1, w.shape[1]), "w": w, "bias": bias, "residual": residual},
        step.y.reshape(-1, channels),
        outtype=x.type,
        n=channels,
        alpha=alpha,
        bias=bool(bias),
        residual=by_row,
        act="relu" if activation else "none",
    )


def _qlinear_matmul(match: Match) -> list[Case]:
    step = match.step
    need(step[3].rank <= 2 or step[4].size == 1, "a batch of weights has several scales")
    layer = Linear(
        step[0], by_channel(match, _columns(step[3]), step[4], step.name(5)), None, step.y
    )
    layer.make_integer(step, 1, step, 6)
    return _integer_products(match, layer)


def _qgemm(match: Match) -> Case:
    step = match.step
    step.only("alpha", 1)
    step.only("transA", 0)
    need(step.name(7), "an integer product with a float output is not checked")
    w, c = step[3] if step.get("transB", 0) else step[3].swapped(), step.optional(6)
    need(not c or c.broadcasts_to((1, w.shape[0])), "C is not a bias")
    bias = c and c.reshape(-1).broadcast(w.shape[0])
    layer = Linear(step[0], by_channel(match, w, step[4], step.name(5)), bias, step.y)
    layer.make_integer(step, 1, step, 7)
    return _fully_connected(match, layer)


def _matmul_integer(match: Match) -> Case:
    w = match.step[1]
    found = dynamic_layer(match, w.swapped()) if w.rank == 2 else None
    if found is None:
        raise NoFitError
    x, weights, y = found
    return _matmul(match, Linear(x, weights, None, y))


def _before_quantizing(match: Match, scale: int, zero_point: int) -> Operand | None:
    """The floats from which DynamicQuantizeLinear made the first input and these two."""
    step = match.step
    source = match.model.made_by(step.name(0), "DynamicQuantizeLinear")
    if source is None or list(source.output[1:]) != [step.name(scale), step.name(zero_point)]:
        return None
    return match.model.operand(source.input[0])


def _dynamic_matmul(match: Match) -> Case:
    step = match.step
    need(step[1].rank == 2, "only one matrix of quantized weights is checked")
    if step.op == "ms.DynamicQuantizeMatMul":
        x, (scale, zero_point, bias) = step[0], (2, 3, 4)
    else:
        floats = _before_quantizing(match, 2, 4)
        if floats is None:
            raise NoFitError
        x, (scale, zero_point, bias) = floats, (3, 5, 6)
    match.notes.append(DYNAMIC)
    weights = by_channel(match, step[1].swapped(), step[scale], step.name(zero_point))
    return _weight_only(match, Linear(x, weights, step.optional(bias), step.y))


def _unpack(packed: Array, rows: int, bits: int, count: int) -> Array:
    """Each row starts at a byte, with the low bits first."""
    octets = packed.astype(np.uint8).reshape(rows, -1, 1)
    fields = octets >> np.arange(0, 8, bits, dtype=np.uint8) & (1 << bits) - 1
    return fields.reshape(rows, -1)[:, :count]


def _matmul_nbits(match: Match) -> Case:
    step = match.step
    rows, depth, block = step.get("N"), step.get("K"), step.get("block_size")
    step.only("bits", 4, 8)
    step.only("weight_prepacked", 0)
    step.only("accuracy_level", 0, 1, 2, 3, 4)
    bits, blocks = step.get("bits", 4), -(-depth // block)
    if level := {2: "f16", 3: "bf16"}.get(step.get("accuracy_level")):
        match.notes.append(f"its accuracy_level lets its kernel declare operands={level}")
    if step.get("accuracy_level") == 4:
        match.notes.append(f"{DYNAMIC} and activation_block={block}")
    w = step[1].map(lambda b: _unpack(b, rows, bits, depth), (rows, depth)).as_type(f"u{bits}")
    zeros: frozenset[int] | None = frozenset([1 << bits - 1])
    zero_point = literal(1 << bits - 1, "s32", (rows, blocks))
    if packed := step.optional(3):
        need(packed.type == "u8", "zero points that are floats are not checked")
        zero_point = packed.map(lambda z: _unpack(z, rows, bits, blocks), (rows, blocks))
        values = match.model.value(step.name(3))
        zeros = None if values is None else frozenset(_unpack(values, rows, bits, blocks).flat)
    weights = Weights(w, step[2].reshape(rows, blocks), zero_point, block, zeros)
    return _weight_only(match, Linear(step[0], weights, step.optional(5), step.y), True)


def projection(x: Operand, w: Operand, bias: Operand | None, cases: list[Case]) -> Operand:
    """x w + bias inside a larger node, whose cases gain the product."""
    y = derive(np.matmul, x, w, shape=(*x.shape[:-1], w.shape[1]))
    y = derive(np.add, y, bias) if bias else y
    inputs = {"x": x.reshape(-1, w.shape[0]), "w": w.swapped(), "bias": bias}
    keys = {"oc": w.shape[1], "bias": bool(bias)}
    cases.append(make_case("fully_connected", inputs, y.reshape(-1, w.shape[1]), **keys))
    return y


def _dequantize(q: Array, scale: Array, zero_point: Array) -> Array:
    return np.asarray(scale * (q.astype(np.int32) - zero_point))


def dynamic_projection(match: Match, cases: list[Case]) -> Operand:
    """The same inside QAttention, whose x is what DynamicQuantizeLinear was given."""
    step = match.step
    x = _before_quantizing(match, 3, 6)
    if x is None:
        raise UncheckableError("an integer product with a float output is not checked")
    match.notes.append(DYNAMIC)
    weights = by_channel(match, step[1].swapped(), step[4], step.name(7))
    left = derive(_dequantize, step[0], step[3], step[6])
    right = derive(_dequantize, step[1], step[4], step.optional(7) or literal(0, "s32"))
    product = derive(np.matmul, left, right, shape=(*x.shape[:-1], right.shape[1]))
    y = derive(np.add, step[2], product)
    cases.append(_fully_connected(match, Linear(x, weights, step[2], y)))
    return y


READERS: dict[str, Reader] = {
    "Gemm": _gemm,
    "MatMul": _plain_matmul,
    "MatMulInteger": _matmul_integer,
    "QLinearMatMul": _qlinear_matmul,
    "ms.DynamicQuantizeMatMul": _dynamic_matmul,
    "ms.FusedGemm": _gemm,
    "ms.FusedMatMul": _fused_matmul,
    "ms.MatMulIntegerToFloat": _dynamic_matmul,
    "ms.MatMulNBits": _matmul_nbits,
    "ms.QGemm": _qgemm,
}
