"""A tensor in the harness's guarded memory, seen through NumPy."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opcert import mini_floats
from opcert.errors import InvalidError

Array = NDArray[Any]

# Any other type is stored as uint8.
_STORED_AS = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "uint16",
    "s8": "int8",
    "s32": "int32",
    "s64": "int64",
    "bool": "bool",
}
_TWO_TO_A_BYTE = ("u4", "s4", "e2m1")


def _to_bf16(values: Array) -> Array:
    """Rounds to nearest, ties to even."""
    bits = values.astype(np.float32).view(np.uint32)
    return np.where(np.isnan(values), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)


@dataclass(frozen=True, eq=False)
class Tensor:
    """Views of its data are valid until the callback returns; a constant's, until close."""

    name: str
    type: str  # As docs/ops.md names it: f32, bf16, s8, e4m3fn, q4_k and so on.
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
        return self.type in ("f32", "f16", "bf16", *mini_floats.DTYPE_NAMES)

    @property
    def stored(self) -> Array:
        """The guarded memory itself, in its own layout.

        A float that NumPy lacks is its bits, as uint16 or uint8. A 4-bit type is flat bytes.
        """
        if self.buffer is None:
            raise RuntimeError(f"{self.name} is not constant, so it has data only during run")
        shape = self._stored_shape()
        if self.type in _TWO_TO_A_BYTE:
            shape = ((math.prod(shape) + 1) // 2,)
        dtype = np.dtype(_STORED_AS.get(self.type, "uint8"))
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
        """The values in the logical shape: floats that NumPy lacks as float32, 4-bit as 8-bit.

        It is a view of the guarded memory unless the type is one of those or the layout nc4hw4.
        """
        values = self.stored
        if self.type == "bf16":
            values = (values.astype(np.uint32) << 16).view(np.float32)
        elif self.type in _TWO_TO_A_BYTE:
            shape = self._stored_shape()
            nibbles = np.stack([values & 15, values >> 4], axis=-1).ravel()
            values = nibbles[: math.prod(shape)].reshape(shape)
            if self.type == "s4":
                values = (values ^ 8).astype(np.int8) - 8
        if self.type in mini_floats.DTYPE_NAMES:
            values = mini_floats.decode(self.type, values)
        if self.layout == "nhwc":
            return np.moveaxis(values, -1, 1)
        if self.layout == "nc4hw4":
            lanes = np.moveaxis(values, -1, 2).reshape(self.shape[0], -1, *self.shape[2:])
            return lanes[:, : self.shape[1]]
        return values

    def store(self, values: Array) -> None:
        """Writes an output from values in the logical shape. Floats are rounded to nearest.

        A float of 8 bits or fewer saturates. It also takes its bits, one to a byte: as uint8, or
        as the type of ml_dtypes.
        """
        stored = self.stored
        if values.shape != self.shape:
            raise ValueError(f"{self.name} has the shape {self.shape}, not {values.shape}")
        values = self._encoded(values, stored.dtype)
        if self.layout == "nc4hw4":
            padding = [(0, 0)] * values.ndim
            padding[1] = (0, -self.shape[1] % 4)
            blocks = np.pad(values, padding).reshape(self.shape[0], -1, 4, *self.shape[2:])
            values = np.moveaxis(blocks, 2, -1)
        elif self.layout == "nhwc":
            values = np.moveaxis(values, 1, -1)
        if self.type in _TWO_TO_A_BYTE:
            nibbles = np.pad(values.ravel().view(np.uint8) & 15, (0, values.size % 2))
            values = nibbles[::2] | nibbles[1::2] << 4
        with np.errstate(over="ignore"):
            stored[...] = values

    def _encoded(self, values: Array, dtype: np.dtype[Any]) -> Array:
        mini = mini_floats.DTYPE_NAMES.get(self.type)
        if mini and values.dtype.name in (mini, "uint8"):
            return values.view(np.uint8)
        whole = np.dtype(np.int8) if self.type == "s4" else dtype
        # A silent cast would round or wrap, and hide what the engine did.
        if values.dtype.kind != "f" if self.is_float else values.dtype != whole:
            raise TypeError(f"{self.name} is {self.type}, and cannot take {values.dtype}")
        if self.type in ("u4", "s4") and np.any((values + 8 * (self.type == "s4")) >> 4):
            raise ValueError(f"{self.name} is {self.type}, and a value does not fit in 4 bits")
        if mini:
            return mini_floats.encode(self.type, values)
        return _to_bf16(values) if self.type == "bf16" else values

    def _stored_shape(self) -> tuple[int, ...]:
        if self.layout == "nchw":
            return self.shape
        batch, channels, *spatial = self.shape
        if self.layout == "nhwc":
            return (batch, *spatial, channels)
        return (batch, (channels + 3) // 4, *spatial, 4)
