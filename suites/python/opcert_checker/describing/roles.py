"""Tells from a program what each input is for, so that it gets data that suits it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np
import opcert_core as core
from opcert_core import Value

from opcert_checker.describing.graph import FLOATS, PRODUCTS, moved_from, values_behind
from opcert_checker.describing.signature import Input, Point, Signature
from opcert_checker.errors import InputError

_INDEXED = ("gather", "scatter", "scatter_add")
_PARTIAL = ("log", "log1p", "sqrt", "rsqrt")
_SIGNED = (-6.0, 6.0)
# From the widest. Each role with the values that stand for it in a trial.
_DOMAINS = {
    "positive": (0.01, 6.0),
    "probability": (0.01, 0.99),
    "range(-0.99, 0.99)": (-0.99, 0.99),
    "range(1, 64)": (1.01, 64.0),
}


def _input_name(value: Value) -> str:
    source = moved_from(value)
    return source.settings["name"] if source.primitive == "input" else ""


def _chosen_from(value: Value) -> Iterator[str]:
    """The inputs whose elements this value has unchanged."""
    value = moved_from(value)
    if value.primitive == "input":
        yield value.settings["name"]
    parts = {"where": slice(1, 3), "concat": slice(None), "gather": slice(1), "remap": slice(1)}
    for operand in value.operands[parts.get(value.primitive, slice(0))]:
        yield from _chosen_from(operand)


def _extent(signature: Signature, point: Point, source: str, length: int) -> str:
    """The axis of that length, in the indexed input if it has one."""
    for tensor in sorted(signature.inputs, key=lambda tensor: tensor.name != source):
        for axis, size in zip(tensor.axes[::-1], tensor.shape_at(point)[::-1], strict=False):
            if size == length and axis != "...":
                return axis
    return str(length)


def _assign_indices(signature: Signature, point: Point, nodes: Sequence[Value]) -> None:
    limits: dict[str, tuple[int, str]] = {}
    for node in (node for node in nodes if node.primitive in _INDEXED):
        table = node.operands[0]
        limit = (table.shape[node.settings["axis"]], _input_name(table))
        for name in _chosen_from(node.operands[1]):
            limits[name] = min(limit, limits.get(name, limit))
    for tensor in signature.inputs:
        if tensor.role or signature.is_float(tensor) or tensor.type == "bool":
            continue
        if tensor.name in limits:
            length, source = limits[tensor.name]
            tensor.role = f"index({_extent(signature, point, source, length)})"
        elif tensor.span:
            tensor.role = f"range({tensor.span[0]}, {tensor.span[1]})"


def _assign_domains(signature: Signature, nodes: Sequence[Value]) -> None:
    """Narrows inputs until no logarithm or root meets a negative number, if that can be had."""
    partial = [node for node in nodes if node.primitive in _PARTIAL]
    behind = {v.settings["name"]: v for v in values_behind(partial) if v.primitive == "input"}
    inputs = {tensor.name: tensor for tensor in signature.inputs}
    unknown = [
        n for n in behind if n in inputs and signature.is_float(inputs[n]) and not inputs[n].role
    ]

    def defined(roles: Mapping[str, str]) -> bool:
        random = np.random.default_rng(0)
        data = {}
        for name, value in behind.items():
            role = inputs[name].role if name in inputs else ""
            low, high = _DOMAINS[roles[name]] if name in roles else _trial_range(role, value)
            count = int(np.prod(value.shape))
            # The lowest value is there, however few are drawn.
            data[name] = np.append(low, random.uniform(low, high, count - 1))
        try:
            return not any(np.isnan(values).any() for values in core.evaluate(partial, data))
        except InputError:
            return True

    if not unknown or defined({}):
        return
    for name, role in _fewest_roles(unknown, defined).items():
        inputs[name].role = role


def _trial_range(role: str, value: Value) -> tuple[float, float]:
    if role.startswith("range"):
        low, high = (float(end) for end in role[role.index("(") + 1 : role.index(")")].split(","))
        return (low, high) if value.type in FLOATS else (high, high)
    if value.type not in FLOATS:
        return (1, 1) if role.startswith("length") else (0, 0)
    return (
        _DOMAINS["probability"] if role in ("positive", "scale", "probability", "mask") else _SIGNED
    )


def _fewest_roles(
    names: Sequence[str], defined: Callable[[Mapping[str, str]], bool]
) -> dict[str, str]:
    for role in _DOMAINS:
        roles = dict.fromkeys(names, role)
        if not defined(roles):
            continue
        for name in names:
            rest = {other: role for other in roles if other != name}
            roles = rest if rest and defined(rest) else roles
        return roles
    return next(({n: role} for role in _DOMAINS for n in names if defined({n: role})), {})


def _assign_parameters(
    signature: Signature, nodes: Sequence[Value], state: Collection[str]
) -> None:
    """Parameters stay of a size that keeps every later step in range, whatever the activations."""
    floats = [tensor for tensor in signature.inputs if signature.is_float(tensor)]

    def is_parameter(tensor: Input) -> bool:
        fewer_axes = "..." not in tensor.axes and len(tensor.axes) < len(floats[0].axes)
        return tensor.name in state or fewer_axes

    uses: dict[str, str] = {}
    for node in nodes:
        for place, name in enumerate(map(_input_name, node.operands)):
            if node.primitive in PRODUCTS and place > 0:
                uses[name] = "weight" if place == 1 else "bias"
            elif node.primitive in ("add", "subtract", "multiply", "divide"):
                uses.setdefault(name, "bias" if node.primitive in ("add", "subtract") else "gain")
    for tensor in floats[1:]:
        use = uses.get(tensor.name, "")
        if not tensor.role and (use == "weight" or is_parameter(tensor)):
            tensor.role = use


def assign_roles(
    signature: Signature, point: Point, outputs: Collection[Value], state: Collection[str]
) -> None:
    """An input that the user gave a role keeps it."""
    nodes = values_behind(outputs)
    _assign_indices(signature, point, nodes)
    _assign_domains(signature, nodes)
    _assign_parameters(signature, nodes, state)
