"""A layer's weights with their quantization, and what engines fuse round the layer."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from opcert.importer.errors import need
from opcert.importer.match import Match, Step
from opcert.importer.operand import Operand, derive, literal
from opcert.onnx_table import ACTIVATIONS

_SYMMETRIC_ZERO = {"s8": 0, "s4": 0, "u8": 128, "u4": 8}
DYNAMIC = "it quantizes x on the fly, so its kernel declares activations=int8"


@dataclass(frozen=True)
class Weights:
    w: Operand  # With the output channels first.
    scale: Operand | None = None  # [1 or channels, blocks]
    zero_point: Operand | None = None
    block: int = 0
    zeros: frozenset[int] | None = None  # The values of the zero point, if they can be read.


def quantized(match: Match, w: Operand, scale: Operand, zero_point: str, block: int = 0) -> Weights:
    """`scale` is [1 or channels, blocks], and `zero_point` names one number, or as many."""
    need(w.type in _SYMMETRIC_ZERO, f"weights of {w.type} are not checked")
    if not zero_point:
        return Weights(w, scale, literal(0, "s32", scale.shape), block, frozenset([0]))
    zero = match.model.operand(zero_point)
    if zero.size > scale.size:
        scale = scale.broadcast(zero.size, 1)
    zero = zero.reshape(*scale.shape) if zero.size > 1 else zero.reshape().broadcast(*scale.shape)
    return Weights(w, scale, zero, block, known_zeros(match, zero_point))


def by_channel(match: Match, w: Operand, scale: Operand, zero_point: str) -> Weights:
    need(scale.size in (1, w.shape[0]), "its weights' scales are not by output channel")
    return quantized(match, w, scale.reshape(-1, 1), zero_point)


def known_zeros(match: Match, name: str) -> frozenset[int] | None:
    values = match.model.value(name)
    return None if values is None else frozenset(np.unique(values.astype(np.int32)).tolist())


def unquantized(match: Match, name: str) -> Operand:
    """Weights as the floats that the node gets, with a note if the model stores them otherwise."""
    model, source = match.model, name
    while node := model.made_by(source, "Cast", "Identity", "Reshape", "Transpose"):
        source = node.input[0]
    if name in model.constants and model.made_by(source, "DequantizeLinear"):
        match.notes.append("no case has its weights' type and scales, so they are floats")
    return model.operand(name)


def float_weights(match: Match, name: str, channel_axis: int) -> Weights:
    """Sees through DequantizeLinear, also behind a Transpose. Only a matrix has channel_axis 1."""
    model, w = match.model, match.model.operand(name)

    def plain() -> Weights:
        floats = unquantized(match, name)
        return Weights(floats.swapped() if channel_axis else floats)

    turn = model.made_by(name, "Transpose")
    node = model.made_by(turn.input[0] if turn else name, "DequantizeLinear")
    if node is None:
        return plain()
    step, turning = Step(model, node), turn and Step(model, turn)
    order = list(turning.get("perm", range(w.rank)[::-1]) if turning else range(w.rank))
    order = order[::-1] if channel_axis else order
    step.dismiss("output_dtype")
    axis, block = step.get("axis", 1) % w.rank, step.get("block_size", 0)
    scales = model.shape(step.name(1))
    along_reduction = w.rank == 2 and axis == order[1]
    fits = along_reduction if block else np.prod(scales) == 1 or axis == order[0]
    if not fits or model.type_name(step.name(0)) not in _SYMMETRIC_ZERO:
        return plain()
    if turning:
        turning.dismiss(0)
        match.borrow(turning)
    match.borrow(step)
    q = step[0].transpose(*order)
    if not block:
        return by_channel(match, q, step[1], step.name(2))
    weights = quantized(match, q, step[1], step.name(2), block)
    assert weights.zero_point
    return replace(
        weights, scale=step[1].transpose(*order), zero_point=weights.zero_point.transpose(*order)
    )


@dataclass
class Linear:
    """The tensors and keys of a convolution or a product, other than its sizes."""

    x: Operand
    weights: Weights
    bias: Operand | None
    y: Operand
    act: str = "none"
    # Of an integer layer: the scales and zero points of x and y.
    ends: dict[str, Operand] = field(default_factory=dict)

    def inputs(self) -> dict[str, Operand | None]:
        w = self.weights
        tensors = {"x": self.x, "w": w.w, "bias": self.bias}
        if w.scale and w.zero_point:
            tensors |= {
                "w_scale": w.scale.as_type("f32"),
                "w_zero_point": w.zero_point.as_type("s32"),
            }
        return tensors | self.ends

    def keys(self, match: Match) -> dict[str, Any]:
        w = self.weights
        keys: dict[str, Any] = {} if w.w.constant else {"weights": "runtime"}
        if w.scale is None:
            return keys
        keys |= {"wtype": w.w.type, "per_channel": not w.block and w.scale.size > 1}
        symmetric = w.zeros == frozenset([_SYMMETRIC_ZERO[w.w.type]])
        if self.ends:
            if w.zeros and not symmetric:
                keys["wzero"] = max(w.zeros, key=lambda zero: abs(zero - _SYMMETRIC_ZERO[w.w.type]))
            return keys
        if w.zeros is None:
            match.notes.append("its zero points cannot be read, so they are taken to vary")
        return keys | {"block": w.block, "asym": "none" if symmetric else "zero_point"}

    def make_integer(self, x: Step, x_at: int, y: Step, y_at: int) -> None:
        """Each step has a scale at that input, and its zero point at the next."""
        for name, step, at in (("x", x, x_at), ("y", y, y_at)):
            need(step[at].size == 1, f"its {name} has several scales")
            zero_point = step.optional(at + 1) or literal(0, "s32")
            self.ends[f"{name}_scale"] = step[at].reshape(1).as_type("f32")
            self.ends[f"{name}_zero_point"] = zero_point.reshape(1).as_type("s32")
        need(self.x.type == self.y.type, "its input and its output differ in type")


def fuse(match: Match, weights: Weights, bias: Operand | None, epilogue: bool = True) -> Linear:
    """The node's layer with what follows it. It is integer if it is quantized all round."""
    step = match.step
    layer, last = Linear(step[0], weights, bias, step.y), step.result
    if epilogue:
        last = take_activation(match, layer, _fold_batch_norm(match, layer))
    source = match.model.made_by(step.name(0), "DequantizeLinear")
    sink = match.next(last, "QuantizeLinear")
    if source and sink and weights.scale:
        _take_quantization(match, layer, Step(match.model, source), sink)
    elif source and weights.scale:
        match.notes.append("its x is dequantized but its y stays float, so the case is weight-only")
    return layer


def _fold_batch_norm(match: Match, layer: Linear) -> str:
    norm, w = match.next(match.step.result, "BatchNormalization"), layer.weights
    if not norm or w.scale or not w.w.constant or norm.get("training_mode") or norm.output(1):
        return match.step.result
    gamma, beta, mean, variance = (norm[index] for index in range(1, 5))
    if layer.y.rank != w.w.rank or not all(part.constant for part in (gamma, beta, mean, variance)):
        return match.step.result
    match.take(norm).dismiss(0, "momentum", "is_test")
    norm.only("spatial", 1)
    eps = norm.get("epsilon", 1e-5)
    gain = derive(lambda g, v: g / np.sqrt(v + eps), gamma, variance)
    bias = layer.bias or literal(0.0, w.w.type, gain.shape)
    layer.bias = derive(lambda b, g, m, shift: (b - m) * g + shift, bias, gain, mean, beta)
    layer.weights = Weights(derive(np.multiply, w.w, gain.reshape(-1, *[1] * (w.w.rank - 1))))
    layer.y = norm.y
    return norm.result


def take_activation(match: Match, layer: Linear, last: str) -> str:
    step = match.next(last, "Relu", "Clip")
    if step is None or step.name(0) != last:
        return last
    ends = enumerate(("min", "max") if step.op == "Clip" else (), 1)
    limits = tuple(step.get(end, match.model.scalar(step.name(index))) for index, end in ends)
    if (step.op, limits) not in ACTIVATIONS:
        return last
    match.take(step)
    layer.act, layer.y = ACTIVATIONS[step.op, limits], step.y
    return step.result


def _take_quantization(match: Match, layer: Linear, source: Step, sink: Step) -> None:
    model, w = match.model, layer.weights
    types = model.type_name(source.name(0)), w.w.type, model.type_name(sink.result)
    whole = types in (("u8", "u8", "u8"), ("u8", "s8", "u8"), ("s8", "s8", "s8"))
    if w.block or not whole or source[1].size > 1 or sink[1].size > 1:
        match.notes.append("no integer case has its types and scales, so its x and y are floats")
        return
    match.borrow(source).dismiss("axis", "output_dtype")
    match.take(sink).dismiss(0, "axis", "output_dtype", "saturate")
    for step in (source, sink):
        step.only("block_size", 0)
    layer.x, layer.y = source[0], sink.y
    layer.make_integer(source, 1, sink, 1)
    if layer.bias and w.scale:
        scales = layer.ends["x_scale"], w.scale.reshape(-1)
        layer.bias = derive(lambda b, x, w: np.round(b / x / w), layer.bias, *scales).as_type("s32")


def dynamic_layer(match: Match, w: Operand) -> tuple[Operand, Weights, Operand] | None:
    """From a product of integers, x, w and y of: quantize x, multiply, cast, times both scales."""
    step, model = match.step, match.model
    source = model.made_by(step.name(0), "DynamicQuantizeLinear")
    cast = match.next(step.result, "Cast")
    rescale = cast and match.next(cast.result, "Mul")
    if not (source and cast and rescale) or step.name(2) != source.output[2]:
        return None
    node = model.made_by(rescale.other(cast.result), "Mul")
    if node is None or source.output[1] not in node.input or cast.y.type != "f32":
        return None
    scales = Step(model, node)
    scale = model.operand(scales.other(source.output[1]))
    # In a convolution the channels are not the last axis.
    along_channels = (w.shape[0], *[1] * (w.rank - 2))
    if scale.size > 1 and scale.shape[1 - w.rank :] != along_channels:
        return None
    match.take(cast).dismiss(0, "to", "saturate")
    match.take(rescale)
    match.borrow(scales)
    match.notes.append(DYNAMIC)
    return model.operand(source.input[0]), by_channel(match, w, scale, step.name(3)), rescale.y
