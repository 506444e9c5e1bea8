"""A reference as a function from its inputs' types and shapes to a program."""

import difflib
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import opcert_core as core

from opcert_checker.describing import graph
from opcert_checker.describing.signature import Input, Signature, input_value, type_named
from opcert_checker.errors import InputError, TraceError
from opcert_checker.standalone import trees
from opcert_checker.standalone.arrays import DTYPES, dtype_of
from opcert_checker.standalone.invocation import Flow, Numbers, Slot, filled, gradients
from opcert_checker.standalone.state import Member, tensors_of

# Under the limit of a program's file, so that every failure can be saved.
_DEEPEST = 1900
_REMEMBERED = 256


@dataclass
class Traced:
    outputs: dict[str, core.Value]
    flow: Flow


class RefusalError(InputError):
    """The reference raises for these inputs. Its own exception is the cause."""


class Reference:
    """Adds a module's parameters and buffers to the signature."""

    def __init__(self, function: Any, signature: Signature, backward: bool = False) -> None:
        self._signature = signature
        self._backward = backward
        self._known: dict[object, Traced | InputError] = {}
        self._names: dict[str, str] = {}
        self._lock = threading.Lock()
        self.function = _uncompiled(function)
        self.state: dict[str, Member] = {}
        self.tensors: dict[str, Any] = {}
        self.judges_state = True
        if isinstance(function, str):
            _check_built_in(function, backward)
        elif not callable(function):
            raise InputError("a reference is a function, a module or the name of a built-in op")
        self._add_state()

    def _add_state(self) -> None:
        tensors = {p: t for p, t in tensors_of(self.function).items() if t.is_floating_point()}
        signature = self._signature
        variable = next((x for x in signature.inputs if signature.is_float(x)), None)
        # As Module.to would have it.
        follows = variable and variable.type in signature.types
        follows = follows and len({tensor.dtype for tensor in tensors.values()}) == 1
        for path, tensor in tensors.items():
            name = signature.names.fresh(path)
            kind, wide = type_named(dtype_of(tensor))
            if follows and variable:
                kind, wide = variable.type, variable.slot.wide
            axes = [str(size) for size in tensor.shape]
            signature.inputs.append(Input(Slot(name, wide, tensor.ndim > 0), kind, axes))
            self.state[name], self.tensors[name] = Member.of(path, tensor), tensor

    def trace(self, inputs: Sequence[core.Value], numbers: Numbers) -> Traced:
        """Raises InputError for inputs that the reference does not take."""
        key = (*((value.type, value.shape) for value in inputs), *sorted(numbers.items()))
        with self._lock:
            if key not in self._known:
                if len(self._known) == _REMEMBERED:
                    del self._known[next(iter(self._known))]
                try:
                    self._known[key] = self._traced(inputs, numbers)
                except InputError as error:
                    self._known[key] = error
            known = self._known[key]
        if isinstance(known, InputError):
            raise known
        return known

    def _name(self, wanted: str) -> str:
        if wanted not in self._names:
            self._names[wanted] = self._signature.names.fresh(wanted)
        return self._names[wanted]

    def _traced(self, inputs: Sequence[core.Value], numbers: Numbers) -> Traced:
        if isinstance(self.function, str):
            outputs = {self._name(n): value for n, value in core.built_in(self.function, inputs)}
            return Traced(outputs, Flow(list(outputs)))
        try:
            traced = self._follow(inputs, numbers)
        except (InputError, ImportError):
            raise
        except Exception as error:
            raise RefusalError(f"the reference raises {type(error).__name__}: {error}") from error
        if not traced.outputs:
            raise InputError("the reference returns no tensor and changes none")
        if graph.depth(traced.outputs.values()) > _DEEPEST:
            raise TraceError(f"the reference takes more than {_DEEPEST} steps in a row")
        return traced

    def _follow(self, inputs: Sequence[core.Value], numbers: Numbers) -> Traced:
        import torch

        from opcert_checker.tracing import Tracer

        tracer = Tracer()
        tensors = {}
        for tensor, value in zip(self._signature.inputs, inputs, strict=True):
            dtype = getattr(torch, tensor.slot.wide or DTYPES[value.type])
            tensors[tensor.name] = tracer.input(value, dtype, value.shape * tensor.slot.has_axes)
        learned = self._learned(tensors)
        for name in learned:
            tensors[name].requires_grad_()
        arguments = tuple(filled(self._signature.arguments, tensors, numbers))
        state = {member.path: tensors[name] for name, member in self.state.items()}
        with tracer.tracing(), torch.enable_grad():
            if state:
                result = torch.func.functional_call(self.function, state, arguments)
            else:
                result = self.function(*arguments)
            returned = self._returned(result, torch.Tensor)
            judged = (name for name in tensors if self.judges_state or name not in self.state)
            flow = Flow(list(returned), [name for name in judged if tracer.changed(tensors[name])])
            results = {**returned, **{self._name(f"{n}_after"): tensors[n] for n in flow.changed}}
            if self._backward:
                results |= self._gradients(tracer, returned, {n: tensors[n] for n in learned}, flow)
        outputs = {name: tracer.value_of(tensor) for name, tensor in results.items()}
        return Traced(outputs, flow)

    def _learned(self, tensors: Mapping[str, Any]) -> list[str]:
        floats = (name for name, tensor in tensors.items() if tensor.is_floating_point())
        free = (n for n in floats if n not in self.state or self.tensors[n].requires_grad)
        return list(free) if self._backward else []

    def _returned(self, result: Any, tensor_class: type) -> dict[str, Any]:
        results = trees.leaves(result)
        for item in results:
            if not isinstance(item, tensor_class):
                raise InputError(f"the reference returns a {type(item).__name__}, not a tensor")
        names = ["y"] if len(results) == 1 else [f"y{i}" for i in range(len(results))]
        return {self._name(name): item for name, item in zip(names, results, strict=True)}

    def _gradients(
        self, tracer: Any, returned: Mapping[str, Any], learned: Mapping[str, Any], flow: Flow
    ) -> dict[str, Any]:
        outputs = {name: tensor for name, tensor in returned.items() if tensor.requires_grad}
        if not outputs:
            raise InputError("backward=True, but no result of the reference has a gradient")
        flow.seeds = {name: self._name(f"grad_{name}") for name in outputs}
        seeds = []
        for name, tensor in outputs.items():
            value = input_value(flow.seeds[name], type_named(tensor.dtype)[0], tuple(tensor.shape))
            seeds.append(tracer.input(value, tensor.dtype, tensor.shape))
        found = gradients(list(outputs.values()), seeds, list(learned.values()))
        by_input = {n: g for n, g in zip(learned, found, strict=True) if g is not None}
        flow.differentiated = list(by_input)
        return {self._name(f"grad_{name}"): gradient for name, gradient in by_input.items()}


def _uncompiled(function: Any) -> Any:
    inner = (
        vars(function).get("_torchdynamo_orig_callable") if hasattr(function, "__dict__") else None
    )
    return getattr(function, "_orig_mod", None) or inner or function


def _check_built_in(line: str, backward: bool) -> None:
    name = (line.split() or [""])[0]
    if name not in core.op_names():
        near = difflib.get_close_matches(name, core.op_names(), 1)
        hint = f"did you mean '{near[0]}'?" if near else f"there are {', '.join(core.op_names())}"
        raise InputError(f"no built-in op is named '{name}'; {hint}")
    if backward:
        raise InputError("backward=True needs a reference in PyTorch")
