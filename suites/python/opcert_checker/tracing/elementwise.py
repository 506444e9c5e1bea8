"""Rules for the ops that map broadcast operands to one element."""

import math
from collections.abc import Callable
from typing import Any

import torch

from opcert_checker.describing.graph import FLOATS
from opcert_checker.errors import TraceError
from opcert_checker.tracing import matching
from opcert_checker.tracing.expr import Expr, Operand, integers, reals, where
from opcert_checker.tracing.rules import rule, type_of

# Beyond this, a whole power goes through exp and log.
_LARGEST_MULTIPLIED_POWER = 8


def exp(x: Expr) -> Expr:
    return x.apply("exp")


def log(x: Expr) -> Expr:
    return x.apply("log")


def sqrt(x: Expr) -> Expr:
    return x.apply("sqrt")


def square(x: Expr) -> Expr:
    return x.apply("square") if x.is_float else x * x


def floor(x: Expr) -> Expr:
    return x.apply("floor") if x.is_float else x


def is_nan(x: Expr) -> Expr:
    """Not x != x, which is in doubt wherever x is."""
    return ~((x < math.inf) | (x > -math.inf))


def _with_sign_of(x: Expr, magnitude: Expr) -> Expr:
    return where(x < 0, -magnitude, magnitude)


def _truncated(x: Expr) -> Expr:
    return _with_sign_of(x, floor(abs(x)))


def _angle(y: Expr, x: Expr) -> Expr:
    half_turn = _with_sign_of(y, reals(math.pi))
    slope = where(y.equals(0) & x.equals(0), 0.0, (y / where(x.equals(0), 0.0, x)).apply("atan"))
    return where(x < 0, slope + half_turn, slope)


def _length(a: Expr, b: Expr) -> Expr:
    infinite = abs(a).equals(math.inf) | abs(b).equals(math.inf)
    return where(infinite, math.inf, sqrt(square(a) + square(b)))


def _cosine_of(sine: Expr) -> Expr:
    return sqrt((1 - sine) * (1 + sine))


def _softplus(x: Expr, beta: float = 1, threshold: float = 20) -> Expr:
    """As PyTorch's manual writes it, which admits log1p too."""
    return where(x * beta > threshold, x, log(1 + exp(x * beta)) / beta)


def _common(out: torch.Tensor, *operands: Any) -> str:
    """The type that PyTorch converts the operands to."""
    tensors = [x for x in operands if isinstance(x, Expr)]
    if out.dtype != torch.bool:
        return type_of(out.dtype)
    floats = [x for x in tensors if x.is_float]
    types = {x.type for x in floats if x.rank} or {x.type for x in floats}
    if len(types) == 1:
        return types.pop()
    return "f32" if types or any(isinstance(x, float) for x in operands) else "s32"


def promoted(out: torch.Tensor, *operands: Operand, round_numbers: bool = True) -> list[Expr]:
    """Ready to compute with. On the way, each may be rounded to the common type."""
    common = _common(out, *operands)
    if common not in FLOATS:
        return [x if isinstance(x, Expr) else integers(int(x)) for x in operands]
    return [
        x.to(common).widened()
        if isinstance(x, Expr)
        else reals(x).to(common if round_numbers else "f32").widened()
        for x in operands
    ]


def _register(formulas: dict[str, Callable[..., Expr]]) -> None:
    def lowering(formula: Callable[..., Expr]) -> Callable[..., Expr]:
        return lambda out, *operands: formula(*promoted(out, *operands))

    for name, formula in formulas.items():
        rule(name)(lowering(formula))


def _primitive(name: str) -> Callable[..., Expr]:
    return lambda x, *others: x.apply(name, *others)


_register(
    {
        name: _primitive(name)
        for name in (
            *("sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "atan"),
            *("erf", "sigmoid", "maximum", "minimum"),
        )
    }
)
_register(
    {
        "neg": lambda x: -x,
        "abs": abs,
        "reciprocal": lambda x: 1 / x,
        "exp2": lambda x: exp(x * math.log(2)),
        "log2": lambda x: log(x) / math.log(2),
        "log10": lambda x: log(x) / math.log(10),
        "tan": lambda x: x.apply("sin") / x.apply("cos"),
        "sinh": lambda x: (x.apply("expm1") - (-x).apply("expm1")) / 2,
        "cosh": lambda x: (exp(x) + exp(-x)) / 2,
        "asin": lambda x: 2 * (x / (1 + _cosine_of(x))).apply("atan"),
        "acos": lambda x: 2 * sqrt((1 - x) / (1 + x)).apply("atan"),
        "atan2": _angle,
        "asinh": lambda x: _with_sign_of(x, log(abs(x) + sqrt(square(x) + 1))),
        "acosh": lambda x: log(x + sqrt(x - 1) * sqrt(x + 1)),
        "atanh": lambda x: (x.apply("log1p") - (-x).apply("log1p")) / 2,
        "erfc": lambda x: 1 - x.apply("erf"),
        "hypot": _length,
        "floor": floor,
        "ceil": lambda x: -floor(-x),
        "trunc": _truncated,
        "round.default": lambda x: x.apply("round") if x.is_float else x,
        "sign": lambda x: (x > 0) - (x < 0),
        "relu": lambda x: x.clamp(0, math.inf),
        "mish": lambda x: x * _softplus(x).apply("tanh"),
        "fmax": lambda a, b: where(is_nan(a), b, where(is_nan(b), a, a.apply("maximum", b))),
        "fmin": lambda a, b: where(is_nan(a), b, where(is_nan(b), a, a.apply("minimum", b))),
        "eq": lambda a, b: a.equals(b),
        "ne": lambda a, b: ~a.equals(b),
        "lt": lambda a, b: a < b,
        "gt": lambda a, b: a > b,
        "le": lambda a, b: (a < b) | a.equals(b),
        "ge": lambda a, b: (a > b) | a.equals(b),
        "isnan": is_nan,
        "isinf": lambda x: abs(x).equals(math.inf),
        "logical_not": lambda x: ~x,
        "logical_and": lambda a, b: a & b,
        "logical_or": lambda a, b: a | b,
        "logical_xor": lambda a, b: ~a.truth().equals(b.truth()),
    }
)


def _register_bitwise(name: str, formula: Callable[..., Expr]) -> None:
    @rule(f"bitwise_{name}")
    def lowering(out: torch.Tensor, *operands: Operand) -> Expr:
        if out.dtype != torch.bool:
            raise TraceError("programs have no operations on the bits of integers")
        return formula(*promoted(out, *operands))


_register_bitwise("not", lambda x: ~x)
_register_bitwise("and", lambda a, b: a & b)
_register_bitwise("or", lambda a, b: a | b)
_register_bitwise("xor", lambda a, b: ~a.equals(b))


@rule("clone", "_to_copy", "lift_fresh_copy")
def _copy(out: torch.Tensor, x: Expr) -> Expr:
    return x


@rule("full", "full_like", "new_full", "scalar_tensor")
def _full(out: torch.Tensor, *arguments: Any) -> Expr:
    return reals(arguments[-1])


@rule("copy")
def _copy_from(out: torch.Tensor, x: Expr, source: Expr, non_blocking: bool) -> Expr:
    return source


@rule("add.Tensor", "add.Scalar")
def _add(out: torch.Tensor, a: Operand, b: Operand, factor: float = 1, *, alpha: float = 1) -> Expr:
    a, b = promoted(out, a, b)
    return a + (b if alpha * factor == 1 else b * (alpha * factor))


@rule("sub.Tensor", "sub.Scalar")
def _sub(out: torch.Tensor, a: Operand, b: Operand, factor: float = 1, *, alpha: float = 1) -> Expr:
    a, b = promoted(out, a, b)
    return a - (b if alpha * factor == 1 else b * (alpha * factor))


@rule("mul")
def _multiply(out: torch.Tensor, a: Operand, b: Operand) -> Expr:
    a, b = promoted(out, a, b, round_numbers=False)
    return matching.normalization(a, b) or matching.normalization(b, a) or a * b


def _quotient(a: Expr, b: Expr, mode: str) -> Expr:
    if a.is_float:
        return floor(a / b) if mode == "floor" else _truncated(a / b)
    # Half a step keeps a whole quotient away from the rounding of the division.
    if mode == "floor":
        return floor((a + _with_sign_of(b, reals(0.5))) / b).to("s32")
    return ((a + _with_sign_of(a, reals(0.5))) / b).to("s32")


@rule("div")
def _divide(out: torch.Tensor, a: Operand, b: Operand, *, rounding_mode: str | None = None) -> Expr:
    a, b = promoted(out, a, b, round_numbers=rounding_mode is not None)
    if rounding_mode:
        return _quotient(a, b, rounding_mode)
    return matching.softmax(a, b) or matching.normalization(a, b, dividing=True) or a / b


_register(
    {
        "floor_divide": lambda a, b: _quotient(a, b, "floor"),
        "remainder": lambda a, b: a - _quotient(a, b, "floor") * b,
        "fmod": lambda a, b: a - _quotient(a, b, "trunc") * b,
    }
)


@rule("round.decimals")
def _round(out: torch.Tensor, x: Expr, *, decimals: int) -> Expr:
    return (x.widened() * 10.0**decimals).apply("round") / 10.0**decimals


def power(x: Expr, exponent: float) -> Expr:
    if exponent in (0.5, -0.5):
        return x.apply("sqrt" if exponent > 0 else "rsqrt")
    if exponent != int(exponent):
        return exp(log(x) * exponent)
    if exponent <= 0:
        return 1 / power(x, -exponent) if exponent else x.beside(1)
    if exponent > _LARGEST_MULTIPLIED_POWER and x.is_float:
        magnitude = exp(log(abs(x)) * exponent)
        return _with_sign_of(x, magnitude) if exponent % 2 else magnitude
    if exponent % 2:
        return x if exponent == 1 else x * power(x, exponent - 1)
    return square(power(x, exponent // 2))


@rule("pow")
def _pow(out: torch.Tensor, base: Operand, exponent: Operand) -> Expr:
    x, y = promoted(out, base, exponent)
    if not isinstance(exponent, Expr) and math.isfinite(exponent):
        return power(x, exponent)
    if not x.is_float:
        raise TraceError("an integer has no power that is a tensor")
    if not isinstance(base, Expr) and base > 0:
        return exp(y * math.log(base))
    magnitude = exp(log(abs(x)) * y)
    odd = ~(floor(y / 2) * 2).equals(y)
    negative = where(floor(y).equals(y), where(odd, -magnitude, magnitude), math.nan)
    return where(y.equals(0) | x.equals(1), 1.0, where(x < 0, negative, magnitude))


@rule("where.self")
def _where(out: torch.Tensor, condition: Expr, a: Expr, b: Expr) -> Expr:
    return where(condition, a.to(type_of(out.dtype)), b.to(type_of(out.dtype)))


@rule("clamp", "hardtanh")
def _clamp(out: torch.Tensor, x: Expr, low: Operand | None, high: Operand | None = None) -> Expr:
    (x,) = promoted(out, x)
    if not isinstance(low, Expr) and not isinstance(high, Expr) and x.is_float:
        ends = -math.inf if low is None else low, math.inf if high is None else high
        if ends[0] <= ends[1]:
            return x.clamp(*ends)
    for primitive, limit in (("maximum", low), ("minimum", high)):
        x = x if limit is None else x.apply(primitive, *promoted(out, limit))
    return x


@rule("clamp_min")
def _clamp_min(out: torch.Tensor, x: Expr, low: Operand) -> Expr:
    return _clamp(out, x, low)


@rule("clamp_max")
def _clamp_max(out: torch.Tensor, x: Expr, high: Operand) -> Expr:
    return _clamp(out, x, None, high)


@rule("softplus")
def _softplus_rule(out: torch.Tensor, x: Expr, beta: float, threshold: float) -> Expr:
    return _softplus(x.widened(), beta, threshold)


@rule("elu")
def _elu(out: torch.Tensor, x: Expr, alpha: float, scale: float, input_scale: float) -> Expr:
    """As PyTorch's manual writes it, which admits expm1 too."""
    x = x.widened()
    return where(x > 0, x * scale, (exp(x * input_scale) - 1) * (alpha * scale))
