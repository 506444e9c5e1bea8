"""What each tensor holds during a trace.

Traced tensors are uninitialized memory, which only stands for its value. Values are kept by
storage, so PyTorch itself works out every view, and a write through one shows in all the others.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from opcert_checker.errors import TraceError
from opcert_checker.tracing.expr import Expr, concat, integers, reals
from opcert_checker.tracing.rules import Lazy, type_of

Layout = tuple[tuple[int, ...], tuple[int, ...], int]


def _layout(tensor: torch.Tensor) -> Layout:
    return tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset())


def _storage_order(shape: Sequence[int], strides: Sequence[int]) -> list[int] | None:
    """The axes from the outermost, if the elements lie side by side in some order."""
    order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    step = 1
    for axis in reversed(order):
        if shape[axis] != 1 and strides[axis] != step:
            return None
        step *= shape[axis]
    return order


def _elements(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().nbytes() // tensor.element_size()


def key_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _constant(tensor: torch.Tensor) -> Expr:
    real = tensor.is_floating_point()
    values = tensor.detach().to("cpu", torch.float64 if real else torch.int64).numpy()
    first = values.flat[0]
    same = values.size > 1 and (values == first).all()
    constant = (reals if real else integers)(first if same else values)
    name = type_of(tensor.dtype)
    typed = constant.apply("whole", type=name) if name == "bool" else constant.to(name)
    return typed.broadcast(values.shape)


@dataclass
class _Contents:
    """A whole storage, as one tensor that covers it."""

    keeper: torch.Tensor  # Or another storage could take this one's key.
    dtype: torch.dtype
    layout: Layout
    content: Lazy

    def value(self) -> Expr:
        if not isinstance(self.content, Expr):
            self.content = self.content()
        return self.content

    def in_storage_order(self) -> Expr:
        return self.value().permute(*_storage_order(*self.layout[:2]) or ())


class Memory:
    def __init__(self) -> None:
        self._contents: dict[int, _Contents] = {}
        self.written: set[int] = set()

    def holds(self, tensor: torch.Tensor) -> bool:
        """Whether it depends on an input. If not, its own data is its value."""
        return key_of(tensor) in self._contents

    def allocate(self, like: torch.Tensor, content: Lazy) -> torch.Tensor:
        if like.numel() == 0:
            return torch.empty(like.shape, dtype=like.dtype)
        if _storage_order(like.shape, like.stride()) is None:
            tensor = torch.empty(like.shape, dtype=like.dtype)
        else:
            tensor = torch.empty_strided(like.shape, like.stride(), dtype=like.dtype)
        self._keep(tensor, _layout(tensor), content)
        return tensor

    def read(self, tensor: torch.Tensor) -> Expr:
        if tensor.numel() == 0:
            raise TraceError("programs have no empty tensors")
        contents = self._contents.get(key_of(tensor))
        if contents is None:
            return _constant(tensor)
        if tensor.dtype != contents.dtype:
            raise TraceError("programs cannot read the bits of one type as another")
        shape, strides, offset = layout = _layout(tensor)
        if layout == contents.layout:
            return Expr(contents.value().value)
        return contents.in_storage_order().apply(
            "view", shape=shape, strides=strides, offset=offset
        )

    def write(self, tensor: torch.Tensor, value: Expr) -> None:
        self.written.add(key_of(tensor))
        value = value.to(type_of(tensor.dtype)).broadcast(tensor.shape)
        shape, strides, offset = _layout(tensor)
        count = _elements(tensor)
        if math.prod(shape) == count and _storage_order(shape, strides) is not None:
            return self._keep(tensor, _layout(tensor), value)
        whole = tensor.as_strided((count,), (1,), 0)
        positions = np.arange(count)
        steps = [stride * positions.itemsize for stride in strides]
        changed = np.lib.stride_tricks.as_strided(positions[offset:], shape, steps)
        changed[...] = count + np.arange(changed.size).reshape(shape)
        both = concat([self.read(whole), value.reshape(-1)], 0)
        return self._keep(tensor, _layout(whole), both.remap(0, positions))

    def _keep(self, tensor: torch.Tensor, layout: Layout, content: Lazy) -> None:
        # A second reference to the tensor itself would confuse autograd.
        self._contents[key_of(tensor)] = _Contents(tensor.detach(), tensor.dtype, layout, content)
