"""How a tensor lies in its buffer, and the gaps that it leaves there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Host

# An offset that has wrapped in 32 signed bits lies within this many elements before the start.
_WRAPPED = 1 << 31
# As in a case line, a view that spans more than this and 16 times its size is far.
_NEAR = 1 << 24


@dataclass(frozen=True)
class View:
    """In elements. Tensors that name one buffer share it."""

    buffer: str
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def dense(buffer: str, shape: Sequence[int], order: Sequence[int] = ()) -> "View":
        """`order` has the axes from the outermost in memory, unless that is row-major."""
        axes = list(order or range(len(shape)))
        inner = (axes[axes.index(axis) + 1 :] for axis in range(len(shape)))
        return View(buffer, tuple(math.prod(shape[a] for a in rest) for rest in inner))


@dataclass(frozen=True, eq=False)
class Tenant:
    """One of the tensors in a buffer."""

    name: str
    host: Host
    view: View

    @property
    def shape(self) -> tuple[int, ...]:
        return self.host.stored.shape

    @property
    def itemsize(self) -> int:
        return self.host.stored.itemsize

    @property
    def end(self) -> int:
        """In bytes, from the start of the buffer."""
        axes = zip(self.shape, self.view.strides, strict=True)
        return (self.view.offset + sum((n - 1) * step for n, step in axes) + 1) * self.itemsize

    @property
    def is_far(self) -> bool:
        return self.end // self.itemsize > max(_NEAR, 16 * self.host.stored.size)

    @property
    def wrapped_bytes(self) -> int:
        return _WRAPPED * self.itemsize * self.is_far

    def distinct_bytes(self) -> Any:
        """Its values in the shape of `bytes_in`."""
        once = self.host.stored[(*(slice(None if step else 1) for step in self.view.strides), ...)]
        return Host(self.host.dtype, once).bytes().reshape(*once.shape, self.itemsize)

    def bytes_in(self, buffer: Any) -> Any:
        """Each element once, with a last axis for its bytes."""
        axes = zip(self.shape, self.view.strides, strict=True)
        shape = (*(size if step else 1 for size, step in axes), self.itemsize)
        strides = (*(step * self.itemsize for step in self.view.strides), 1)
        return strided(buffer, shape, strides, self.view.offset * self.itemsize)

    def slices(self) -> list[tuple[int, int]]:
        """Where each slice of a far view's outermost axis begins and ends, in bytes."""
        axes = zip(self.view.strides, self.shape, strict=True)
        step, size = max(axis for axis in axes if axis[1] > 1)
        step *= self.itemsize
        return [(i * step, self.end - (size - 1 - i) * step) for i in range(size)]


def strided(flat: Any, shape: Sequence[int], strides: Sequence[int], offset: int) -> Any:
    """A view of a NumPy array or a PyTorch tensor with one axis."""
    if isinstance(flat, np.ndarray):
        steps = [step * flat.itemsize for step in strides]
        return np.ndarray(shape, flat.dtype, flat, offset * flat.itemsize, steps)
    return flat.as_strided(shape, strides, flat.storage_offset() + offset)
