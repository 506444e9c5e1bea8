"""What the importer finds in any kind of file, and what it may raise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opcert.importer.errors import need
from opcert.importer.operand import Operand

_SHAPES = ("x", "w", "a", "b", "q", "condition", "slope", "low", "high", "ids", "k")
_PLANES = ("stride", "dilation", "output_padding")


def _text(op: str, key: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return str(np.float32(value))
    if isinstance(value, Sequence):
        listed = op.endswith("3d") and key != "x"
        return ("x" if key in _SHAPES + _PLANES and not listed else ",").join(map(str, value))
    return str(int(value))


def case_line(op: str, keys: Mapping[str, Any]) -> str:
    return " ".join([op, *(f"{key}={_text(op, key, value)}" for key, value in keys.items())])


@dataclass(frozen=True)
class Case:
    """A case line, and which of the model's values its tensors stand for."""

    line: str
    inputs: Mapping[str, Operand] = field(default_factory=dict)
    outputs: Sequence[Operand | None] = ()  # None, or left out, where the model has no such value.
    files: Mapping[str, bytes] = field(default_factory=dict)  # A program's definition.


def make_case(
    op: str, inputs: Mapping[str, Operand | None], *outputs: Operand | None, **keys: Any
) -> Case:
    """The first input gives the line its type and its shape. Absent inputs are left out."""
    given = {name: operand.as_tensor() for name, operand in inputs.items() if operand}
    results = [output and output.as_tensor() for output in outputs]
    need(all(o.size for o in (*given.values(), *results) if o), "it has an empty tensor")
    lead, first = next(iter(given.items()))
    return Case(case_line(op, {"type": first.type, lead: first.shape, **keys}), given, results)


@dataclass(frozen=True)
class Layer:
    """One node, or a group that engines fuse."""

    label: str  # The model's name for the op.
    arithmetic: int  # How many of its nodes do more than move elements.
    cases: Sequence[Case] = ()
    reason: str = ""  # Why there is no case.
    notes: Sequence[str] = ()  # What the cases leave out.
