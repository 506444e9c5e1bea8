"""Nodes that no built-in op fits, as programs over opcert's primitives."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from opcert.importer.errors import fit, need
from opcert.importer.layer import Case
from opcert.importer.match import Match, Reader, Step
from opcert.importer.operand import Shape
from opcert.importer.program import Program, Term
from opcert.importer.readers.reductions import reduced_axes
from opcert.importer.readers.window import Window, as_image

Formula = Callable[[Term, Step], Term]


def _where(condition: Term, a: Term | float, b: Term | float) -> Term:
    return condition.then("where", a, b)


def _not(x: Term) -> Term:
    return x.then("equal", 0)


def _elu(x: Term, alpha: float, inner: Term | None = None) -> Term:
    return _where(x < 0, ((inner or x).then("exp") - 1) * alpha, x)


def _shrink(x: Term, step: Step) -> Term:
    bias, limit = step.get("bias", 0.0), step.get("lambd", 0.5)
    return _where(x < -limit, x + bias, _where(x > limit, x - bias, x * 0))


def _hard_sigmoid(x: Term, step: Step) -> Term:
    line: Term = x * step.get("alpha", 0.2) + step.get("beta", 0.5)
    return line.then("clamp", range=[0.0, 1.0])


def _pooled(x: Term, shape: Shape, axes: Collection[int], of: str) -> Term:
    ones, zeros = [1] * len(shape), [0] * len(shape)
    return x.then(
        "pool",
        of=of,
        input=shape,
        kernel=[size if axis in axes else 1 for axis, size in enumerate(shape)],
        output=[1 if axis in axes else size for axis, size in enumerate(shape)],
        stride=ones,
        dilation=ones,
        pad_begin=zeros,
        pad_end=zeros,
    )


def _sum(x: Term, step: Step) -> Term:
    total = _pooled(x, step[0].as_tensor().shape, reduced_axes(step), "sum")
    return total.reshape(step.y.as_tensor().shape)


_OF_FLOATS: dict[str, Formula] = {
    "Atan": lambda x, _: x.then("atan"),
    "Celu": lambda x, step: _elu(x, step.get("alpha", 1.0), x / step.get("alpha", 1.0)),
    "Cosh": lambda x, _: (x.then("exp") + x.then("negate").then("exp")) / 2,
    "Elu": lambda x, step: _elu(x, step.get("alpha", 1.0)),
    "Expm1": lambda x, _: x.then("expm1"),
    "HardSigmoid": _hard_sigmoid,
    "Log1p": lambda x, _: x.then("log1p"),
    "Mish": lambda x, _: x * x.then("softplus").then("tanh"),
    "ReduceL1": lambda x, step: _sum(x.then("abs"), step),
    "ReduceL2": lambda x, step: _sum(x.then("square"), step).then("sqrt"),
    "ReduceLogSum": lambda x, step: _sum(x, step).then("log"),
    "ReduceSumSquare": lambda x, step: _sum(x.then("square"), step),
    "Selu": lambda x, step: _elu(x, step.get("alpha", 1.6732632)) * step.get("gamma", 1.050701),
    "Shrink": _shrink,
    "Sign": lambda x, _: _where(x < 0, -1, _where(x > 0, 1, x)),
    "Sinh": lambda x, _: (x.then("exp") - x.then("negate").then("exp")) / 2,
    "Softsign": lambda x, _: x / (x.then("abs") + 1),
    "Swish": lambda x, step: x * (x * step.get("alpha")).then("sigmoid"),
    "Tan": lambda x, _: x.then("sin") / x.then("cos"),
    "ThresholdedRelu": lambda x, step: _where(x > step.get("alpha", 1.0), x, 0),
    "ms.QuickGelu": lambda x, step: x * (x * step.get("alpha", 1.702)).then("sigmoid"),
}
_OF_BOOLS: dict[str, Callable[[Term, Term], Term]] = {
    "And": lambda a, b: _where(a, b, a),
    "Or": lambda a, b: _where(a, a, b),
    "Xor": lambda a, b: _not(a.then("equal", b)),
}


def _of_floats(formula: Formula, match: Match) -> Case:
    need(match.step[0].is_float, "it is checked in floats only")
    program = Program(match.step)
    return program.finish(formula(program.input(0), match.step))


def _of_bools(formula: Callable[[Term, Term], Term], match: Match) -> Case:
    program = Program(match.step)
    return program.finish(formula(program.input(0, "a"), program.input(1, "b")))


def _negation(match: Match) -> Case:
    program = Program(match.step)
    x = program.input(0)
    return program.finish(_not(x.then("equal", x) if match.step.op == "IsNaN" else x))


def _centred(program: Program, step: Step, index: int, name: str, along: Shape) -> Term:
    """The zero point is two inputs on, and is given the axes `along` if it is a vector."""
    x = program.input(index, name)
    zero = step.known(index + 2) if step.name(index + 2) else np.zeros(())
    zero = zero.reshape(along) if zero.ndim == 1 else zero
    return x - program.apply("indices", shape=zero.shape, values=zero.astype(int).ravel().tolist())


def _matmul_integer(match: Match) -> Case:
    step, program = match.step, Program(match.step)
    need(min(step[0].rank, step[1].rank) > 1, "an integer product of vectors is not checked")
    x, w = _centred(program, step, 0, "x", (-1, 1)), _centred(program, step, 1, "w", (-1,))
    return program.finish(x.then("matmul", w, transpose_x=0, transpose_w=0))


def _conv_integer(match: Match) -> Case:
    step, program = match.step, Program(match.step)
    image, filters, y = as_image(step[0]), as_image(step[1]), as_image(step.y)
    x = _centred(program, step, 0, "x", ()).reshape(image.shape)
    w = _centred(program, step, 1, "w", (-1, *[1] * (step[1].rank - 1))).reshape(filters.shape)
    window = Window.of(step, step[1].shape[2:])
    window.resolve(image.shape[2:])
    settings: dict[str, Any] = {
        "input": image.shape[2:],
        "output": y.shape[2:],
        "kernel": window.kernel,
        "stride": window.stride,
        "dilation": window.dilation,
        "pad_begin": window.begin,
        "pad_end": window.end,
    }
    sums = x.then("convolution", w, groups=step.get("group", 1), transposed=0, sparse=0, **settings)
    return program.finish(sums.reshape(step.y.shape))


def _parameters(program: Program, step: Step, at: int) -> list[Term]:
    """The scale at that input, and the zero point at the next."""
    zero = step.known(at + 1) if step.name(at + 1) else 0
    return [program.constant(np.reshape(x, ())) for x in (step.known(at), zero)]


def _qlinear(match: Match) -> Case:
    """ONNX Runtime's ops on quantized tensors: dequantize, compute, and quantize."""
    step, program = match.step, Program(match.step)

    def real(at: int, name: str) -> Term:
        return program.input(at, name).then("dequantize", *_parameters(program, step, at + 1), 0)

    x, y_at = real(0, "x"), 3
    if step.op in ("ms.QLinearAdd", "ms.QLinearMul"):
        y, y_at = x.then("add" if "Add" in step.op else "multiply", real(3, "other")), 6
    elif step.op == "ms.QLinearSigmoid":
        y = x.then("sigmoid")
    elif step.op == "ms.QLinearLeakyRelu":
        y = _where(x < 0, x * step.get("alpha", 0.01), x)
    elif step.op == "ms.QLinearSoftmax":
        axis = step.get("axis", -1) % step[0].rank
        fit(step.get("opset") >= 13 or axis == step[0].rank - 1)
        y = x.then("softmax", axis=axis)
    else:
        shape, first = step[0].shape, 2 - step.get("channels_last", 0)
        y = _pooled(x, shape, range(first, first + len(shape) - 2), "mean")
    return program.finish(y.then("quantize", *_parameters(program, step, y_at), type=step.y.type))


_QLINEAR = ("Add", "GlobalAveragePool", "LeakyRelu", "Mul", "Sigmoid", "Softmax")

READERS: dict[str, Reader] = {
    **{op: partial(_of_floats, formula) for op, formula in _OF_FLOATS.items()},
    **{op: partial(_of_bools, formula) for op, formula in _OF_BOOLS.items()},
    **{f"ms.QLinear{op}": _qlinear for op in _QLINEAR},
    "ConvInteger": _conv_integer,
    "IsNaN": _negation,
    "MatMulInteger": _matmul_integer,
    "Not": _negation,
}
