"""Ways through a program's values."""

from collections.abc import Iterable

from opcert_core import Value

USUAL_FLOATS = ("f32", "f16", "bf16")
FLOATS = (*USUAL_FLOATS, "e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0")
PRODUCTS = ("matmul", "convolution")


def values_behind(outputs: Iterable[Value]) -> list[Value]:
    """Every value that the outputs depend on, each after its operands."""
    order: list[Value] = []
    seen: set[int] = set()
    stack = [(output, False) for output in outputs]
    while stack:
        value, expanded = stack.pop()
        if expanded:
            order.append(value)
        elif value.identity not in seen:
            seen.add(value.identity)
            stack.append((value, True))
            stack.extend((operand, False) for operand in value.operands)
    return order


def depth(outputs: Iterable[Value]) -> int:
    depths: dict[int, int] = {}
    for value in values_behind(outputs):
        depths[value.identity] = 1 + max((depths[x.identity] for x in value.operands), default=0)
    return max(depths.values(), default=0)


def moved_from(value: Value) -> Value:
    """The value whose elements this one only rearranges or converts."""
    while value.is_identity or value.primitive in ("view", "operand", "whole"):
        value = value.operands[0]
    return value


def stored_type(value: Value) -> str:
    """Its type, or the one that it was widened from."""
    while value.type == "f32" and (value.is_identity or value.primitive in ("view", "operand")):
        value = value.operands[0]
    return value.type
