"""A tensor in the harness's guarded memory, seen through NumPy."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opcert.errors import InvalidError

Array = NDArray[Any]

_STORED_AS = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "uint16",
    "u8": "uint8",
    "s8": "int8",
    "s32": "int32",
    "u4": "uint8",
    "s4": "uint8",
    "bool": "bool",
}


def _to_bf16(values: Array) -> Array:
    """Rounds to nearest, ties to even."""
    bits = values.astype(np.float32).view(np.uint32)
    return np.where(np.isnan(values), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)


@dataclass(frozen=True, eq=False)
class Tensor:
    """Views of its data are valid until the callback returns; a constant's, until close."""

    name: str
    type: str  # f32, f16, bf16, u8, s8, s32, u4, s4 or bool.
    layout: str  # nchw, nhwc or nc4hw4.
    shape: tuple[int, ...]  # Logical, whatever the layout.
    constant: bool  # Only constants have data before run.
    buffer: Array | None  # The bytes, from the first element to the last.
    # The rest matters only to a backend that accepts strides or aliasing.
    strides: tuple[int, ...] | None = None  # Of a view: per logical axis, in elements.
    storage: int | None = None  # Tensors that share memory have the same number.
    storage_offset: int = 0  # In bytes, from the start of that memory.

    @property
    def is_float(self) -> bool:
        return self.type in ("f32", "f16", "bf16")

    @property
    def stored(self) -> Array:
        """The guarded memory itself, in its own layout: bf16 as uint16, 4-bit as flat bytes."""
        if self.buffer is None:
            raise RuntimeError(f"{self.name} is not constant, so it has data only during run")
        shape = self._stored_shape()
        if self.type in ("u4", "s4"):
            shape = ((math.prod(shape) + 1) // 2,)
        dtype = np.dtype(_STORED_AS[self.type])
        if self.strides:
            steps = [stride * dtype.itemsize for stride in self.strides]
            if self.layout == "nhwc":
                steps.append(steps.pop(1))
            return np.ndarray(shape, dtype, self.buffer, strides=steps)
        size = math.prod(shape) * dtype.itemsize
        if min(self.shape, default=1) < 1 or size > self.buffer.size:
            raise InvalidError(f"{self.name} cannot have the shape {self.shape}")
        return self.buffer[:size].view(dtype).reshape(shape)

    @property
    def array(self) -> Array:
        """The values in the logical shape: bf16 as float32, 4-bit as 8-bit.

        It is a view of the guarded memory unless the type is one of those or the layout nc4hw4.
        """
        values = self.stored
        if self.type == "bf16":
            values = (values.astype(np.uint32) << 16).view(np.float32)
        elif self.type in ("u4", "s4"):
            shape = self._stored_shape()
            nibbles = np.stack([values & 15, values >> 4], axis=-1).ravel()
            values = nibbles[: math.prod(shape)].reshape(shape)
            if self.type == "s4":
                values = (values ^ 8).astype(np.int8) - 8
        if self.layout == "nhwc":
            return np.moveaxis(values, -1, 1)
        if self.layout == "nc4hw4":
            lanes = np.moveaxis(values, -1, 2).reshape(self.shape[0], -1, *self.shape[2:])
            return lanes[:, : self.shape[1]]
        return values

    def store(self, values: Array) -> None:
        """Writes an output from values in the logical shape. Floats are rounded to nearest."""
        stored = self.stored
        if values.shape != self.shape:
            raise ValueError(f"{self.name} has the shape {self.shape}, not {values.shape}")
        # A silent cast would round or wrap, and hide what the engine did.
        if values.dtype.kind != "f" if self.is_float else values.dtype != stored.dtype:
            raise TypeError(f"{self.name} is {self.type}, and cannot take {values.dtype}")
        if self.type == "bf16":
            values = _to_bf16(values)
        if self.layout == "nc4hw4":
            padding = [(0, 0)] * values.ndim
            padding[1] = (0, -self.shape[1] % 4)
            blocks = np.pad(values, padding).reshape(self.shape[0], -1, 4, *self.shape[2:])
            values = np.moveaxis(blocks, 2, -1)
        elif self.layout == "nhwc":
            values = np.moveaxis(values, 1, -1)
        with np.errstate(over="ignore"):
            stored[...] = values

    def _stored_shape(self) -> tuple[int, ...]:
        if self.layout == "nchw":
            return self.shape
        batch, channels, *spatial = self.shape
        if self.layout == "nhwc":
            return (batch, *spatial, channels)
        return (batch, (channels + 3) // 4, *spatial, 4)
