"""What a backend is asked to do, and what it can ask of the harness."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from opcert import abi
from opcert.tensor import Array, Tensor


def view_bytes(address: int, size: int) -> Array:
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), np.uint8)


def _encode(value: object) -> bytes:
    return str(value).encode(errors="backslashreplace")


class Host:
    """The harness. Use it only on the thread that was called."""

    def __init__(self, address: int) -> None:
        self._address = address
        self._host = abi.Host.from_address(address)

    @property
    def device(self) -> str:
        """The user's --device, or ""."""
        return os.fsdecode(self._host.device)

    def declare(self, name: str, value: str | float) -> None:
        """During open it holds for the variant; later, for the op. See docs/declarations.md."""
        self._host.declare(self._address, _encode(name), _encode(value))

    def scratch(self, size: int) -> Array:
        """Guarded, poisoned bytes, aligned to 64, that live until this callback returns."""
        address = self._host.scratch(self._address, size)
        if not address:
            raise MemoryError(f"no room for {size} bytes of scratch")
        return view_bytes(address, size)

    def report_shape(self, output: int, shape: Sequence[int]) -> None:
        """The logical shape that the engine produced. Returned arrays report their own."""
        sizes = (ctypes.c_int64 * len(shape))(*shape)
        self._host.report_shape(self._address, output, len(shape), sizes)

    def _add_variant(self, name: str, environment: Mapping[str, str]) -> None:
        lines = "\n".join(f"{key}={value}" for key, value in environment.items())
        self._host.add_variant(self._address, _encode(name), _encode(lines))

    def _explain(self, reason: object) -> None:
        self._host.explain(self._address, _encode(reason))


@dataclass(frozen=True, eq=False)
class Call:
    """One step of one op. docs/ops.md names its attributes and tensors."""

    op: str
    attributes: Mapping[str, tuple[int, ...] | float | str]
    inputs: Mapping[str, Tensor]  # Absent optional inputs are left out.
    outputs: Sequence[Tensor]
    host: Host
    poison: int = 0xFF  # The byte that unwritten memory holds.

    def __getitem__(self, name: str) -> Array:
        """An input's values, in its logical shape."""
        return self.inputs[name].array

    def __contains__(self, name: str) -> bool:
        return name in self.inputs

    # As in C, an absent attribute reads as empty or zero.

    def ints(self, name: str) -> tuple[int, ...]:
        value = self.attributes.get(name)
        return value if isinstance(value, tuple) else ()

    def integer(self, name: str) -> int:
        return (self.ints(name) or (0,))[0]

    def real(self, name: str) -> float:
        value = self.attributes.get(name)
        return value if isinstance(value, float) else 0.0

    def word(self, name: str) -> str:
        value = self.attributes.get(name)
        return value if isinstance(value, str) else ""
