"""Finds a softmax, a norm or attention that a reference spells out.

Their own primitives admit the rewrites that kernels make, such as an online softmax, which a
literal reading would not. Each function takes the last step's operands, and may give None.
"""

import math

from opcert_core import Value

from opcert_checker.describing.graph import moved_from, stored_type
from opcert_checker.tracing.expr import Expr, reals, where


def _peeled(value: Value, types: set[str] | None = None) -> Value:
    """Without reshapes and casts. `types` gets those passed; with none, only f32 is passed."""
    while value.is_identity and (
        types is not None or value.operands[0].type == "f32" == value.type
    ):
        if types is not None:
            types.add(value.type)
        value = value.operands[0]
    return value


def _parts(value: Value, primitive: str) -> list[Value]:
    """The operands, if the value is that primitive in f32."""
    value = _peeled(value)
    return value.operands if value.type == "f32" and value.primitive == primitive else []


def _number(value: Value) -> float | None:
    source = moved_from(value)
    if math.prod(source.shape) > 1 or source.primitive != "constant":
        return None
    return float(source.settings["values"][0])


def _same(a: Value, b: Value, depth: int = 4) -> bool:
    if a.shape != b.shape:
        return False
    a, b = _peeled(a), _peeled(b)
    if a.identity == b.identity:
        return True
    if depth == 0 or (a.primitive, a.settings) != (b.primitive, b.settings):
        return False
    return all(_same(x, y, depth - 1) for x, y in zip(a.operands, b.operands, strict=False))


def _reduced(value: Value, kind: str, shape: tuple[int, ...], axis: int) -> Value | None:
    """What this is the sum, mean or max of, along that axis of that shape, with the axis kept."""
    parts = _parts(value, "pool")
    if not parts or parts[0].shape != shape or _peeled(value).settings["of"] != kind:
        return None
    kept = tuple(1 if a == axis % len(shape) else size for a, size in enumerate(shape))
    kernel = [size // one for size, one in zip(shape, kept, strict=True)]
    whole = _peeled(value).shape == kept and _peeled(value).settings["kernel"] == kernel
    return parts[0] if whole and value.shape == kept else None


def _less_its(kind: str, value: Value, axis: int) -> Value | None:
    """x, if this is x less its own mean or max."""
    parts = _parts(value, "subtract")
    if not parts or parts[0].shape != value.shape:
        return None
    of = _reduced(parts[1], kind, value.shape, axis)
    return parts[0] if of and _same(of, parts[0]) else None


def softmax(numerator: Expr, denominator: Expr) -> Expr | None:
    """Only with the maximum subtracted: the plain form overflows, and the primitive does not."""
    shifted = _parts(numerator.value, "exp")
    for axis in range(numerator.rank) if shifted and shifted[0].shape == numerator.shape else ():
        summed = _reduced(denominator.value, "sum", numerator.shape, axis)
        if summed and _same(summed, numerator.value) and (x := _less_its("max", shifted[0], axis)):
            return Expr(x).apply("softmax", axis=axis)
    return None


def _mean_square_of(value: Value, shape: tuple[int, ...]) -> Value | None:
    squares = _reduced(value, "mean", shape, -1)
    parts = _parts(value, "divide")
    if parts and _number(parts[1]) == shape[-1] and value.shape == (*shape[:-1], 1):
        squares = _reduced(parts[0], "sum", shape, -1)
    factors = (_parts(squares, "square") or _parts(squares, "multiply")) if squares else []
    return factors[0] if factors and _same(factors[0], factors[-1]) else None


def normalization(x: Expr, factor: Expr, dividing: bool = False) -> Expr | None:
    if x.rank == 0 or factor.shape != (*x.shape[:-1], 1):
        return None
    root = _parts(factor.value, "sqrt" if dividing else "rsqrt")
    terms = _parts(root[0], "add") if root else []
    eps = _number(terms[1]) if terms else None
    if eps is None or eps < 0:
        return None
    of = _mean_square_of(terms[0], x.shape)
    if not of or not _same(of, x.value):
        return None
    centred = _less_its("mean", x.value, -1)
    if centred:
        return Expr(centred).apply("standardize", eps=[eps])
    return x.apply("rms_normalize", eps=[eps])


class _Scores:
    """Reads scale * query * key' + mask from the outside in."""

    def __init__(self, value: Value) -> None:
        self.scale = 1.0
        self.addend: Expr | None = None
        self.hidden: Expr | None = None
        self.type = "f32"  # The narrowest on the way.
        self.roundings = 0  # To that type, before the mask.
        self._rounded = False
        self._shape = value.shape
        self.product: Value | None = value
        while self.product and self.product.primitive != "matmul":
            self.product = self._inner(self.product)
        if self.product:
            self._note_type(self.product)
            self.roundings += self._rounded

    def _note_type(self, value: Value) -> None:
        if value.type != "f32":
            self.type, self._rounded = min(self.type, value.type), True

    def _spread(self, value: Value, over: Value) -> Expr:
        return Expr(value).broadcast(over.shape).reshape(*self._shape)

    def _inner(self, value: Value) -> Value | None:
        self._note_type(value)
        primitive, parts = value.primitive, value.operands
        if value.is_identity:
            return parts[0]
        full = [part for part in parts if part.shape == value.shape and _number(part) is None]
        if primitive in ("multiply", "divide") and len(full) == 1:
            factor = _number(parts[1]) or (_number(parts[0]) if primitive == "multiply" else None)
            if not factor or not 0 < factor < math.inf:
                return None
            self.scale *= factor if primitive == "multiply" else 1 / factor
            # Before and after a power of two, a rounding is the same one.
            if math.frexp(factor)[0] != 0.5:
                self.roundings, self._rounded = self.roundings + self._rounded, False
            return full[0]
        if primitive == "add" and parts[0].shape == value.shape and not self.addend:
            addend = self._spread(parts[1], value)
            self.addend = addend if self.scale == 1 else addend * self.scale
            return parts[0]
        if primitive == "where" and not self.hidden:
            for side in (1, 2):
                if _number(parts[side]) == -math.inf and parts[3 - side].shape == value.shape:
                    condition = self._spread(parts[0], value)
                    self.hidden = condition if side == 1 else ~condition
                    return parts[3 - side]
        return None

    def mask(self) -> Expr | None:
        if self.hidden and self.addend:
            return where(self.hidden, reals(-math.inf), self.addend)
        return ~self.hidden if self.hidden else self.addend


def attention(weights: Expr, values: Expr) -> Expr | None:
    narrowed: set[str] = set()
    source = _peeled(weights.value, narrowed)
    fused = source.primitive == "where" and _is_row_guard(source)
    source = source.operands[2] if fused else source
    if source.primitive != "softmax" or source.settings["axis"] != len(source.shape) - 1:
        return None
    scores = _Scores(source.operands[0])
    if not scores.product or len(scores.product.operands) > 2:
        return None
    if weights.shape != scores.product.shape or weights.shape[-1] != source.shape[-1]:
        return None
    # The kernels behind scaled_dot_product_attention narrow the weights to the values' type.
    narrowed.add(stored_type(values.value) if fused else "f32")
    # A product's operands are wrapped in the narrowing that `operands` declares.
    query, key = (Expr(operand.operands[0]) for operand in scores.product.operands)
    operands = [query, key.swap(-2, -1), values, *filter(None, [scores.mask()])]
    operands[3:] = [mask.reshape(*weights.shape) for mask in operands[3:]]
    first, *others = (x.reshape(1, -1, *x.shape[-2:]) for x in operands)
    return first.apply(
        "attention",
        *others,
        scale=[scores.scale],
        lookahead=weights.shape[-1],
        scores=scores.type,
        score_roundings=scores.roundings,
        weights=min(narrowed),
    )


def _is_row_guard(value: Value) -> bool:
    """Whether it is how _safe_softmax gives zeros for a row that sees no key."""
    condition, zero, _ = value.operands
    return (
        _number(zero) == 0
        and condition.primitive == "equal"
        and _number(condition.operands[1]) == -math.inf
    )
