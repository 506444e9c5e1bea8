"""A tensor of a case, as a function of the model's values.

An import uses only its type and shape. Tests call `read`, to hold the case to a run of the model.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opcert.tensor import Array

Shape = tuple[int, ...]
Values = Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Operand:
    type: str
    shape: Shape
    constant: bool
    read: Callable[[Values], Array]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return self.type in ("f32", "f16", "bf16")

    def map(self, function: Callable[[Array], Any], shape: Shape | None = None) -> "Operand":
        return derive(function, self, shape=self.shape if shape is None else shape)

    def reshape(self, *sizes: int) -> "Operand":
        rest = self.size // max(1, -math.prod(sizes))
        shape = tuple(rest if size == -1 else size for size in sizes)
        if math.prod(shape) != self.size:
            raise ValueError(f"{self.shape} cannot become {sizes}")
        return self.map(lambda x: x.reshape(shape), shape)

    def transpose(self, *order: int) -> "Operand":
        return self.map(lambda x: x.transpose(order), tuple(self.shape[axis] for axis in order))

    def swapped(self) -> "Operand":
        """Each matrix transposed."""
        return self.transpose(*range(self.rank - 2), self.rank - 1, self.rank - 2)

    def broadcast(self, *shape: int) -> "Operand":
        if not self.broadcasts_to(shape):
            raise ValueError(f"{self.shape} cannot become {shape}")
        return self.map(lambda x: np.broadcast_to(x, shape), shape)

    def broadcasts_to(self, shape: Shape) -> bool:
        pairs = zip(reversed(self.shape), reversed(shape), strict=False)
        return self.rank <= len(shape) and all(own in (1, size) for own, size in pairs)

    def with_rank(self, rank: int) -> "Operand":
        """Adds leading axes of 1."""
        return self.reshape(*[1] * (rank - self.rank), *self.shape)

    def as_tensor(self) -> "Operand":
        """opcert has no rank 0."""
        return self.with_rank(1)

    def as_type(self, kind: str) -> "Operand":
        return replace(self, type=kind)

    def __getitem__(self, index: Any) -> "Operand":
        return self.map(lambda x: x[index], np.broadcast_to(0, self.shape)[index].shape)


def derive(function: Callable[..., Any], *operands: Operand, shape: Shape | None = None) -> Operand:
    """It has the first operand's type, and by default the shape that they all broadcast to."""
    return Operand(
        operands[0].type,
        np.broadcast_shapes(*(o.shape for o in operands)) if shape is None else shape,
        all(o.constant for o in operands),
        lambda values: np.asarray(function(*(o.read(values) for o in operands))),
    )


def literal(value: Any, kind: str, shape: Shape | None = None) -> Operand:
    array = np.asarray(value) if shape is None else np.broadcast_to(value, shape)
    return Operand(kind, array.shape, True, lambda _: array)


def concatenate(parts: Sequence[Operand], axis: int) -> Operand:
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    return derive(lambda *all_: np.concatenate(all_, axis), *parts, shape=tuple(shape))
