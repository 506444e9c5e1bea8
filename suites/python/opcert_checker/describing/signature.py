"""What a kernel takes: its inputs with their types and symbolic sizes, and its scalars."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import opcert_core as core

from opcert_checker.describing.graph import FLOATS
from opcert_checker.errors import InputError
from opcert_checker.standalone.arrays import DTYPES, STANDS_FOR
from opcert_checker.standalone.invocation import Slot

Point = dict[str, int]
_TYPES = {dtype: name for name, dtype in DTYPES.items()}
# The keys that every case line has.
_RESERVED = {
    *("type", "data", "special", "seed", "guard", "poison", "misalign", "repeat", "rerun"),
    *("reuse", "within", "expect", "values", "expected", "tolerance"),
}
_LEADING_AXES = (3,)


def type_named(name: object) -> tuple[str, str]:
    """The program's type for a type or a dtype, and that dtype if it is a wider one."""
    word = str(getattr(name, "__name__", name)).removeprefix("torch.")
    dtype = DTYPES.get(word, word)
    if dtype not in _TYPES:
        raise InputError(f"a check has no type '{word}'; it has {', '.join(DTYPES)}")
    return _TYPES[STANDS_FOR.get(dtype, dtype)], dtype if dtype in STANDS_FOR else ""


class Names:
    """Hands out names that a case line can hold, each once."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def fresh(self, wanted: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "_", wanted.lower()).strip("_")
        stem = stem if stem[:1].isalpha() else f"n{stem}"
        names = itertools.chain([stem], (f"{stem}{number}" for number in itertools.count(2)))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


@dataclass
class Input:
    slot: Slot
    type: str  # Or a variable.
    axes: list[str]
    role: str = ""
    span: tuple[int, int] | None = None  # Of an example's integers.

    @property
    def name(self) -> str:
        return self.slot.name

    @property
    def pattern(self) -> str:
        return f"{self.type}[{', '.join(self.axes)}] {self.role}".rstrip()

    def shape_at(self, point: Point) -> tuple[int, ...]:
        leading = _LEADING_AXES if self.axes[:1] == ["..."] else ()
        return (*leading, *core.pattern_axes(self.pattern, point)) or (1,)


@dataclass
class Size:
    name: str
    low: int = 1
    high: int = 2**31 - 1
    multiple: int = 1
    values: list[int] = field(default_factory=list)  # If any, only these.
    stated: bool = False  # By the user, so nothing is inferred.

    def state(self, allowed: Any) -> None:
        self.stated = True
        if isinstance(allowed, range) and allowed and allowed.start % allowed.step == 0:
            self.low, self.high = sorted((allowed[0], allowed[-1]))
            self.multiple = abs(allowed.step)
        else:
            listed = allowed if isinstance(allowed, range | list | tuple | set) else [allowed]
            if not listed or not all(hasattr(value, "__index__") for value in listed):
                raise InputError(f"the size {self.name} needs a list or a range of whole numbers")
            self.values = sorted({int(value) for value in listed})
        if min(self.values, default=self.low) < 1:
            raise InputError(f"the size {self.name} must be at least 1")

    def nearest(self, wanted: int) -> int:
        if self.values:
            return min(self.values, key=lambda value: abs(value - wanted))
        steps = math.ceil(max(wanted, self.low) / self.multiple)
        return min(steps, self.high // self.multiple) * self.multiple


@dataclass
class Scalar:
    name: str
    kind: str  # "int" or "float".
    default: float
    low: float
    high: float


@dataclass
class Signature:
    arguments: list[Any] = field(default_factory=list)  # With a Slot or a Number for what varies.
    inputs: list[Input] = field(default_factory=list)
    types: dict[str, list[str]] = field(default_factory=dict)
    sizes: dict[str, Size] = field(default_factory=dict)
    scalars: list[Scalar] = field(default_factory=list)
    example: Point = field(default_factory=dict)
    names: Names = field(default_factory=Names)

    def type_choices(self) -> Iterator[dict[str, str]]:
        for types in itertools.product(*self.types.values()):
            yield dict(zip(self.types, types, strict=True))

    def is_float(self, tensor: Input) -> bool:
        return all(name in FLOATS for name in self.types.get(tensor.type, [tensor.type]))

    def values_at(self, point: Point, types: Mapping[str, str]) -> list[core.Value]:
        return [
            input_value(tensor.name, types.get(tensor.type, tensor.type), tensor.shape_at(point))
            for tensor in self.inputs
        ]

    def numbers_at(self, point: Point) -> dict[str, float]:
        return {**point, **{scalar.name: scalar.default for scalar in self.scalars}}


def input_value(name: str, type_name: str, shape: tuple[int, ...]) -> core.Value:
    return core.apply("input", [], {"name": name, "type": type_name, "shape": shape or (1,)})
