"""Canaries round what a kernel is given, and poison in what it allocates."""

import contextlib
import ctypes
import functools
import mmap
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Host, from_host, to_host
from .views import Tenant, strided

# Unlike the poison, this is no value that a kernel would compute or copy.
CANARY = 0xA5
# A multiple of every allocator's alignment, and as long as the tail of a large block.
PADDING = 1 << 16
# A guarded allocation lives until the call ends, so a kernel that makes more gets poison alone.
_MOST_GUARDED = 64
_M_PERTURB = -6
_MAP_NORESERVE = 0x4000


class Damage(Exception):  # noqa: N818
    """The kernel wrote where it must not, or did not finish its work."""


class NoRoomError(Exception):
    """The device cannot hold a far view."""


@dataclass(eq=False)
class Block:
    """A buffer's bytes, from `begin` to `end` of a NumPy array or a PyTorch tensor."""

    name: str
    memory: Any
    begin: int
    end: int
    filler: int
    tenants: Sequence[Tenant] = ()

    @property
    def inside(self) -> Any:
        return self.memory[self.begin : self.end]

    @property
    def is_far(self) -> bool:
        return bool(self.tenants) and self.tenants[0].is_far

    def regions(self) -> list[slice]:
        """Of the memory, all that holds the filler or an element. Round a far view, little does."""
        if not self.is_far:
            return [slice(0, len(self.memory))]
        return [
            slice(self.begin + begin - mmap.PAGESIZE, self.begin + end + mmap.PAGESIZE)
            for begin, end in self.tenants[0].slices()
        ]

    def check(self) -> None:
        for place, part in (
            ("before the start of", self.memory[max(self.begin - PADDING, 0) : self.begin]),
            ("past the end of", self.memory[self.end :]),
        ):
            if bool((part != self.filler).any()):
                raise Damage(f"wrote {place} {self.name}")
        if any(tenant.host.stored.nbytes != self.end - self.begin for tenant in self.tenants):
            self._check_gaps()

    def _check_gaps(self) -> None:
        """The elements make way for the filler meanwhile."""
        elements = [tenant.bytes_in(self.inside) for tenant in self.tenants]
        kept = [part + 0 for part in elements]
        for part in elements:
            part[...] = self.filler
        try:
            for region in self.regions():
                damaged = self.memory[region] != self.filler
                if bool(damaged.any()):
                    self._complain(region.start + int((damaged * 1).argmax()) - self.begin)
        finally:
            for part, values in zip(elements, kept, strict=True):
                part[...] = values

    def _complain(self, byte: int) -> None:
        first = self.tenants[0]
        offset = byte // first.itemsize - first.view.offset
        strides = ",".join(map(str, first.view.strides))
        raise Damage(
            f"wrote into a gap of {first.name}, at element offset {offset} "
            f"under the strides {strides}"
        )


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

    def placed(
        self, tenants: Sequence[Tenant], library: str, earlier: Block | None = None
    ) -> tuple[list[Any], Block]:
        """Copies in one buffer, amid poison, which spoils the result of a read that strays.

        They take the memory of an `earlier` block, if that has their size.
        """
        size = max(tenant.end for tenant in tenants)
        if earlier and earlier.end - earlier.begin == size:
            memory, begin = earlier.memory, earlier.begin
        else:
            memory, begin = self._allocate(PADDING + tenants[0].wrapped_bytes, size)
        block = Block(tenants[0].name, memory, begin, begin + size, self.poison, tenants)
        for region in (slice(max(begin - PADDING, 0), begin), *block.regions()):
            memory[region] = self.poison
        memory[block.end :] = self.poison
        return [self._give(tenant, block.inside, library) for tenant in tenants], block

    def _allocate(self, before: int, size: int) -> tuple[Any, int]:
        """Bytes, and where an aligned buffer begins in them."""
        if before == PADDING:
            memory = np.empty(size + 2 * PADDING, np.uint8)
            return memory, PADDING - memory.ctypes.data % 64
        try:
            # Only the pages that are touched take memory.
            pages = mmap.mmap(-1, before + size + PADDING, mmap.MAP_PRIVATE | _MAP_NORESERVE)
        except OSError as error:
            raise NoRoomError(f"no addresses for a far view: {error.strerror}") from None
        return np.frombuffer(pages, np.uint8), before

    def _give(self, tenant: Tenant, buffer: Any, library: str) -> Any:
        tenant.bytes_in(buffer)[...] = tenant.distinct_bytes()
        host, view = tenant.host, tenant.view
        flat = buffer.view(host.stored.dtype)
        if library != "torch":
            values = strided(flat, tenant.shape, view.strides, view.offset)
            return from_host(Host(host.dtype, values), library)
        storage = from_host(Host(host.dtype, flat), library)
        # To autograd it must be a tensor of its own, and no view.
        return strided(storage, tenant.shape, view.strides, view.offset).data

    def collected(self, results: Sequence[Any]) -> list[Host]:
        """They may share the results' memory, and so last only until the next call."""
        return [to_host(result) for result in results]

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
