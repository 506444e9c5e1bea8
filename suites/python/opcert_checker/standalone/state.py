"""Gives a kernel's parameters and buffers the values of a case."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .arrays import Host, dtype_of, from_host, to_host
from .guards import Block, Guards
from .views import Tenant, View


@dataclass(frozen=True)
class Member:
    """A parameter or a buffer as it was made. It holds no tensor, so a worker may know it."""

    path: str
    dtype: str
    shape: tuple[int, ...]
    digest: str

    @staticmethod
    def of(path: str, tensor: Any) -> "Member":
        digest = hashlib.sha256(to_host(tensor.float()).bytes().data).hexdigest()
        return Member(path, dtype_of(tensor), tuple(tensor.shape), digest)


def tensors_of(module: Any) -> dict[str, Any]:
    if not hasattr(module, "named_buffers"):
        return {}
    named = (*module.named_parameters(), *module.named_buffers())
    return {path.replace("_orig_mod.", ""): tensor for path, tensor in named if tensor.numel()}


# From the surest to the weakest. Among equals, the order of definition decides.
_LIKENESSES: tuple[Callable[[Member, Member], bool], ...] = (
    lambda a, b: a.path == b.path and a.shape == b.shape,
    lambda a, b: a.digest == b.digest and a.path.split(".")[-1] == b.path.split(".")[-1],
    lambda a, b: a.digest == b.digest,
    lambda a, b: a.shape == b.shape,
)


def counterparts(wanted: Mapping[str, Member], module: Any) -> dict[str, Any]:
    """The module's tensor for each input that it has one for."""
    tensors = {path: t for path, t in tensors_of(module).items() if t.is_floating_point()}
    free = [Member.of(path, tensor) for path, tensor in tensors.items()]
    found: dict[str, Any] = {}
    for alike in _LIKENESSES:
        for name, member in wanted.items():
            other = next((other for other in free if alike(member, other)), None)
            if other and name not in found:
                free.remove(other)
                found[name] = tensors[other.path]
    return found


class Binding:
    """One tensor of a module. Its address stays the same, since a CUDA graph may hold it."""

    def __init__(self, name: str, member: Member, tensor: Any) -> None:
        self.name = name
        self.tensor = tensor
        self._follows_type = dtype_of(tensor) == member.dtype
        self._home = tensor.data
        self._saved = tensor.data.clone()
        self._places: dict[tuple[str, int], tuple[Any, Block]] = {}

    def give(self, host: Host, guards: Guards) -> Sequence[Block]:
        values = from_host(host, "torch").reshape(self._home.shape)
        # The module may have kept a view of it.
        self._home.copy_(values)
        if not self._follows_type or not self._home.is_contiguous():
            self.tensor.data = self._home.to(values.dtype) if self._follows_type else self._home
            return []
        key = (host.dtype, guards.poison)
        if key not in self._places:
            tenant = Tenant(self.name, to_host(values), View.dense(self.name, values.shape))
            [place], block = guards.placed([tenant], "torch")
            self._places[key] = place, block
        place, block = self._places[key]
        self.tensor.data = place.copy_(values)
        return [block]

    def restore(self) -> None:
        self.tensor.data = self._home.copy_(self._saved)
