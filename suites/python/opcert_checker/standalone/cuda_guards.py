"""The guards on a CUDA device, where PyTorch owns the memory whatever library the kernel uses."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from .arrays import Host, from_torch, is_array, to_host, to_torch
from .guards import CANARY, PADDING, Block, Damage, Guards, NoRoomError
from .views import Tenant, strided

# About a millisecond, in which the host launches a small kernel's work.
_HOLD_CYCLES = 2_000_000
# Blocks of both of the allocator's pools. Memory that comes fresh from the driver is often zero.
_RESERVE = (*(1 << 20,) * 8, 1 << 27)


class CudaGuards(Guards):
    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = device
        torch.cuda.set_device(torch.device(device).index or torch.cuda.current_device())
        self._uploads: list[tuple[torch.Tensor, torch.Tensor]] = []
        reserve = [torch.empty(size, dtype=torch.uint8, device=device) for size in _RESERVE]
        del reserve

    def _allocate(self, before: int, size: int) -> tuple[Any, int]:
        total = before + size + PADDING
        try:
            return torch.empty(total, dtype=torch.uint8, device=self.device), before
        except torch.OutOfMemoryError:
            if before == PADDING:
                raise
            raise NoRoomError(f"the device has no {total >> 30} GiB for a far view") from None

    def _give(self, tenant: Tenant, buffer: Any, library: str) -> Any:
        """The values arrive only once the call has begun, in the order of the current stream."""
        elements = tenant.bytes_in(buffer)
        values = torch.from_numpy(np.array(tenant.distinct_bytes())).to(self.device)
        if library == "torch":
            self._uploads.append((elements, values))
        else:
            elements.copy_(values)
        flat = buffer.view(getattr(torch, tenant.host.dtype))
        tensor = strided(flat, tenant.shape, tenant.view.strides, tenant.view.offset)
        # To autograd it must be a tensor of its own, and no view.
        return from_torch(tensor.data, library)

    def collected(self, results: Sequence[Any]) -> list[Host]:
        """As the next kernel on this stream would see them, which must be how they stay."""
        tensors = [to_torch(r) if is_array(r) else torch.from_numpy(np.asarray(r)) for r in results]
        early = [tensor.clone() for tensor in tensors]
        torch.cuda.synchronize()
        final = [to_host(tensor) for tensor in tensors]
        for first, last in zip(early, final, strict=True):
            if not np.array_equal(to_host(first).bytes(), last.bytes()):
                raise Damage("left work on another stream: its result changed after it returned")
        return final

    @contextlib.contextmanager
    def _poisoning(self) -> Iterator[None]:
        self._poison_free_blocks()
        torch.cuda.synchronize()
        # Work on a stream that does not wait for this one then meets poison, and not the inputs.
        torch.cuda._sleep(_HOLD_CYCLES)
        for inside, values in self._uploads:
            inside.copy_(values)
        # Freed now, these would hand the kernel a copy of its inputs as its output.
        uploads, self._uploads = self._uploads, []
        cupy = sys.modules.get("cupy")
        with cupy.cuda.using_allocator(self._for_cupy) if cupy else contextlib.nullcontext():
            yield
        del uploads

    def _poison_free_blocks(self) -> None:
        for segment in torch.cuda.memory_snapshot():
            # A CUDA graph keeps live data in the free blocks of its own pool.
            shared = tuple(segment["segment_pool_id"]) == (0, 0)
            if not shared or segment["device"] != torch.cuda.current_device():
                continue
            address = segment["address"]
            for block in segment["blocks"]:
                if block["state"] == "inactive":
                    raw = {"shape": (block["size"],), "typestr": "|u1", "data": (address, False)}
                    free = SimpleNamespace(__cuda_array_interface__={**raw, "version": 2})
                    torch.as_tensor(free).fill_(self.poison)
                address += block["size"]

    def _for_cupy(self, size: int) -> Any:
        cuda = sys.modules["cupy"].cuda
        storage = torch.UntypedStorage(size + PADDING, device=self.device)
        memory = torch.empty(0, dtype=torch.uint8, device=self.device).set_(storage)
        memory[:size], memory[size:] = self.poison, CANARY
        # The kernel may use it on another stream at once.
        torch.cuda.current_stream().synchronize()
        if self._allocated is not None:
            self._allocated.append(Block("an array that it made", memory, 0, size, CANARY).check)
        return cuda.MemoryPointer(cuda.UnownedMemory(memory.data_ptr(), size, memory), 0)
