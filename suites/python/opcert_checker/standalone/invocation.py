"""One call of a kernel, from the inputs of a case to its outputs."""

import contextlib
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import trees
from .arrays import STANDS_FOR, Host, from_host, is_array, to_host
from .guards import Block, Damage, Guards
from .state import Binding, Member, counterparts, tensors_of
from .views import Tenant, View

Numbers = Mapping[str, float]


@dataclass(frozen=True)
class Slot:
    """Stands for an input tensor among the arguments."""

    name: str
    wide: str = ""  # The dtype that the kernel gets, if programs know it by a narrower one.
    has_axes: bool = True
    order: tuple[int, ...] = ()  # The axes from the outermost in memory, unless it is row-major.

    def fitted(self, host: Host) -> Host:
        stored = host.stored if self.has_axes else host.stored.reshape(())
        return Host.of(stored, self.wide) if self.wide else Host(host.dtype, stored)


@dataclass(frozen=True)
class Number:
    """Stands for a scalar or a size among the arguments."""

    name: str
    kind: type[int] | type[float]


class WrongResultsError(Exception):
    """They differ from the reference's in number, type or shape, so no element can be judged."""


def filled(arguments: Sequence[Any], tensors: Mapping[str, Any], numbers: Numbers) -> list[Any]:
    def value(item: Any) -> Any:
        if isinstance(item, Number):
            return item.kind(numbers[item.name])
        return tensors[item.name] if isinstance(item, Slot) else item

    return [trees.mapped(value, argument) for argument in arguments]


def gradients(outputs: Sequence[Any], seeds: Sequence[Any], inputs: Sequence[Any]) -> list[Any]:
    """None for an input that no output depends on."""
    autograd = importlib.import_module("torch").autograd
    return list(autograd.grad(outputs, inputs, seeds, allow_unused=True))


def as_output(name: str, result: Host, dtype: str, shape: tuple[int, ...]) -> Host:
    """In the program's type and shape."""
    if dtype not in (result.dtype, STANDS_FOR.get(result.dtype)):
        raise WrongResultsError(f"{name} is {result.dtype}, and the reference's is {dtype}")
    if (result.stored.shape or (1,)) != (shape or (1,)):
        raise WrongResultsError(
            f"{name} has the shape {list(result.stored.shape)}, and the reference's {list(shape)}"
        )
    return Host(
        dtype, (result if result.dtype == dtype else result.narrowed()).stored.reshape(shape)
    )


@dataclass
class Flow:
    """Where a program's outputs come from, in their order."""

    returned: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)  # Inputs, as they are afterwards.
    differentiated: list[str] = field(default_factory=list)  # Inputs, for their gradients.
    seeds: dict[str, str] = field(default_factory=dict)  # By output, the input for its gradient.


@dataclass
class Invocation:
    """What it takes to call a kernel. It holds nothing that a reference has computed."""

    kernel: Callable[..., Any]
    arguments: Sequence[Any]
    slots: Mapping[str, Slot]
    flow: Flow
    library: str
    device: str
    state: Mapping[str, Member] = field(default_factory=dict)
    # The modules whose tensors get the state. A kernel may use those of the reference itself.
    modules: Sequence[Any] = ()
    may_change: Sequence[str] = ()  # State that is not judged.
    grad_enabled: bool = True


def _guards_for(device: str) -> Guards:
    if device == "cpu":
        return Guards()
    from .cuda_guards import CudaGuards

    return CudaGuards(device)


@dataclass(frozen=True)
class Placement:
    """How a case wants its inputs to lie in memory."""

    poison: int = 0xFF
    views: Mapping[str, View] = field(default_factory=dict)  # Also of those that share a buffer.
    same_memory: bool = False  # As in the call before.


class Caller:
    """An invocation that is ready to run. `close` gives the modules their own values back."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._guards = _guards_for(invocation.device)
        self._bindings: list[Binding] = []
        self._counters: list[tuple[Any, Any]] = []
        self._blocks: dict[str, Block] = {}  # Of the last call, by their buffers.
        self.unmatched: list[str] = []
        for module in invocation.modules:
            found = counterparts(invocation.state, module)
            self._bindings += [
                Binding(name, invocation.state[name], tensor)
                for name, tensor in found.items()
                if not any(tensor is binding.tensor for binding in self._bindings)
            ]
            counters = (t for t in tensors_of(module).values() if not t.is_floating_point())
            self._counters += [(tensor, tensor.clone()) for tensor in counters]
            if module is invocation.kernel:
                self.unmatched = [
                    m.path for name, m in invocation.state.items() if name not in found
                ]

    def close(self) -> None:
        self._guards.close()
        self._reset_counters()
        for binding in self._bindings:
            binding.restore()

    def run(
        self,
        inputs: Mapping[str, Host],
        numbers: Numbers,
        placement: Placement,
        lend: bool = False,
        enter: Callable[..., Any] = lambda kernel, *arguments: kernel(*arguments),
    ) -> list[Host]:
        """With `lend`, the inputs are under guard already, and the kernel may have their memory."""
        invocation, flow, guards = self._invocation, self._invocation.flow, self._guards
        guards.poison = placement.poison
        tensors: dict[str, Any] = {}
        buffers: dict[str, list[Tenant]] = {}
        for name, slot in invocation.slots.items():
            host = slot.fitted(inputs[name])
            view = placement.views.get(name) if slot.has_axes else None
            as_it_is = not (slot.wide or slot.order or view or name in flow.changed)
            if lend and as_it_is and invocation.device == "cpu" and invocation.library != "jax":
                tensors[name] = from_host(host, invocation.library)
                continue
            view = view or View.dense(name, host.stored.shape, slot.order)
            buffers.setdefault(view.buffer, []).append(Tenant(name, host, view))
        placed = self._placed(buffers, placement.same_memory)
        tensors |= placed
        blocks = list(self._blocks.values())
        copies = list(placed.items())
        self._reset_counters()
        held = dict(tensors)
        for binding in self._bindings:
            host = Slot(binding.name, _wide(invocation.state[binding.name])).fitted(
                inputs[binding.name]
            )
            blocks += binding.give(host, guards)
            held.setdefault(binding.name, binding.tensor)
            copies.append((binding.name, binding.tensor))
        before = {id(t): to_host(t).bytes().copy() for b in self._bindings for t in [b.tensor]}
        with self._grad_mode(), guards.watching(blocks):
            for name in flow.differentiated:
                held[name].requires_grad_()
            result = enter(invocation.kernel, *filled(invocation.arguments, tensors, numbers))
            outputs = guards.collected(self._results(result, held))
        for name, tensor in copies:
            if name in flow.changed or name in invocation.may_change:
                continue
            given = before.get(id(tensor))
            given = invocation.slots[name].fitted(inputs[name]).bytes() if given is None else given
            if not np.array_equal(to_host(tensor).bytes(), given):
                raise Damage(f"changed its input {name}")
        return outputs

    def _placed(self, buffers: Mapping[str, list[Tenant]], same_memory: bool) -> dict[str, Any]:
        # The last call's memory is held meanwhile, so that new memory has a new address. A far
        # block would crowd the device.
        earlier = {name: b for name, b in self._blocks.items() if same_memory or not b.is_far}
        self._blocks = {}
        tensors: dict[str, Any] = {}
        for buffer, tenants in buffers.items():
            arrays, self._blocks[buffer] = self._guards.placed(
                tenants, self._invocation.library, earlier.get(buffer) if same_memory else None
            )
            tensors |= {tenant.name: array for tenant, array in zip(tenants, arrays, strict=True)}
        return tensors

    def _reset_counters(self) -> None:
        for tensor, first in self._counters:
            tensor.data.copy_(first)

    def _grad_mode(self) -> contextlib.AbstractContextManager[Any]:
        if self._invocation.library != "torch":
            return contextlib.nullcontext()
        enabled = self._invocation.grad_enabled or bool(self._invocation.flow.seeds)
        torch = importlib.import_module("torch")
        mode: contextlib.AbstractContextManager[Any] = torch.set_grad_enabled(enabled)
        return mode

    def _results(self, result: Any, held: Mapping[str, Any]) -> list[Any]:
        flow = self._invocation.flow
        returned = trees.leaves(result) if flow.returned else []
        if len(returned) != len(flow.returned):
            raise WrongResultsError(
                f"it returns {len(returned)} tensor(s), and the reference {len(flow.returned)}"
            )
        for name, item in zip(flow.returned, returned, strict=True):
            if not is_array(item) and not isinstance(item, np.generic):
                raise WrongResultsError(f"{name} is a {type(item).__name__}, and no tensor")
        results = [*returned, *(held[name] for name in flow.changed)]
        if not flow.seeds:
            return results
        outputs = [returned[flow.returned.index(name)] for name in flow.seeds]
        for name, output in zip(flow.seeds, outputs, strict=True):
            if not output.requires_grad:
                raise WrongResultsError(f"autograd knows nothing of {name}, so it has no gradient")
        seeds = [
            held[seed].reshape(output.shape).to(output.dtype)
            for seed, output in zip(flow.seeds.values(), outputs, strict=True)
        ]
        found = gradients(outputs, seeds, [held[name] for name in flow.differentiated])
        for name, gradient in zip(flow.differentiated, found, strict=True):
            if gradient is None:
                raise WrongResultsError(f"it gives no gradient for {name}")
        return [*results, *(gradient.to_dense() for gradient in found)]


def _wide(member: Member) -> str:
    return member.dtype if member.dtype in STANDS_FOR else ""
