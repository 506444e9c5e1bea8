"""Canaries round what a kernel is given, and poison in what it allocates."""

import contextlib
import ctypes
import functools
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Host, from_host, to_host

# Unlike the poison, this is no value that a kernel would compute or copy.
CANARY = 0xA5
# A multiple of every allocator's alignment, and as long as the tail of a large block.
PADDING = 1 << 16
# A guarded allocation lives until the call ends, so a kernel that makes more gets poison alone.
_MOST_GUARDED = 64
_M_PERTURB = -6


class Damage(Exception):  # noqa: N818
    """The kernel wrote where it must not, or did not finish its work."""


@dataclass(eq=False)
class Block:
    """A tensor's bytes, from `begin` to `end` of a NumPy array or a PyTorch tensor."""

    name: str
    memory: Any
    begin: int
    end: int
    filler: int

    def check(self) -> None:
        for place, part in (
            ("before the start of", self.memory[: self.begin]),
            ("past the end of", self.memory[self.end :]),
        ):
            if bool((part != self.filler).any()):
                raise Damage(f"wrote {place} {self.name}")


class Guards:
    """For the CPU. Every call starts with `placed` for its inputs, and then runs in `watching`."""

    device = "cpu"

    def __init__(self) -> None:
        self.poison = 0xFF
        self._allocated: list[Callable[[], None]] | None = None
        self._library: Any = None

    def close(self) -> None:
        if self._library:
            self._library._destroy()
        self._library = None

    def placed(self, name: str, host: Host, library: str) -> tuple[Any, Block]:
        """A copy between paddings of poison, which spoils the result of a read that strays."""
        size = host.stored.nbytes
        memory = np.full(size + 2 * PADDING, self.poison, np.uint8)
        begin = PADDING - memory.ctypes.data % 64
        memory[begin : begin + size] = host.bytes()
        copy = memory[begin : begin + size].view(host.stored.dtype).reshape(host.stored.shape)
        block = Block(name, memory, begin, begin + size, self.poison)
        return from_host(Host(host.dtype, copy), library), block

    def collected(self, results: Sequence[Any]) -> list[Host]:
        return [Host(host.dtype, host.stored.copy()) for host in map(to_host, results)]

    @contextlib.contextmanager
    def watching(self, blocks: Sequence[Block]) -> Iterator[None]:
        if not self._library and "torch" in sys.modules:
            self._take_over_empty(sys.modules["torch"])
        self._allocated = checks = [block.check for block in blocks]
        try:
            with self._poisoning():
                yield
        finally:
            self._allocated = None
        for check in checks:
            check()

    @contextlib.contextmanager
    def _poisoning(self) -> Iterator[None]:
        """glibc fills what it hands out with the complement of this number's low byte."""
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_PERTURB, 0x100 | self.poison ^ 0xFF)
        try:
            yield
        finally:
            libc.mallopt(_M_PERTURB, 0)

    def _take_over_empty(self, torch: Any) -> None:
        key = torch.device(self.device).type.upper()
        self._library = torch.library.Library("aten", "IMPL")
        for name in ("empty.memory_format", "empty_strided"):
            original = torch.library.get_kernel(f"aten::{name}", key)
            with warnings.catch_warnings(action="ignore"):
                self._library.impl(
                    name, functools.partial(self._empty, original), key, with_keyset=True
                )

    def _empty(self, original: Any, keys: Any, *args: Any, **kwargs: Any) -> Any:
        """The canary lies in the tensor's own storage, so it can still be resized or restrided."""
        tensor = original.call_boxed(keys, *args, **kwargs)
        checks = self._allocated
        if checks is None or (size := tensor.untyped_storage().nbytes()) == 0:
            return tensor
        torch = sys.modules["torch"]
        self._allocated = None
        try:
            with torch._C._DisableTorchDispatch(), torch._C._DisableFuncTorch():
                guarded = len(checks) < _MOST_GUARDED
                storage = torch.UntypedStorage(size + PADDING * guarded, device=tensor.device)
                memory = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage)
                memory[:size], memory[size:] = self.poison, CANARY
                shape = tensor.shape
                tensor.data = tensor.new_empty(0).set_(storage, 0, shape, tensor.stride())
        finally:
            self._allocated = checks
        block = Block(f"a tensor of the shape {list(shape)} that it made", memory, 0, size, CANARY)
        if guarded:
            checks.append(lambda: block.check() if tensor.shape == shape else None)
        return tensor
