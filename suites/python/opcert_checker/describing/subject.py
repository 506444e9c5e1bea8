"""A kernel with its reference, as an op that the core can sweep."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import opcert_core as core

from opcert_checker.describing import arithmetic
from opcert_checker.describing.reference import Reference, Traced
from opcert_checker.describing.roles import assign_roles
from opcert_checker.describing.signature import Names, Signature
from opcert_checker.describing.sizes import Prober
from opcert_checker.errors import InputError
from opcert_checker.standalone.invocation import Invocation, Slot
from opcert_checker.worker.backend import Types


def name_of(function: object) -> str:
    if isinstance(function, str):
        return function.split()[0]
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def op_name(reference: object) -> str:
    name = Names().fresh(name_of(reference))
    return f"py_{name}" if name in core.op_names() else name


def _required_arguments(kernel: Any) -> int:
    try:
        parameters = inspect.signature(kernel).parameters.values()
    except (TypeError, ValueError):
        return 0
    return sum(p.kind < p.VAR_POSITIONAL and p.default is p.empty for p in parameters)


class Subject:
    """The attributes without a comment are those that core/bind_checks.cc reads."""

    def __init__(self, name: str, signature: Signature, reference: Reference) -> None:
        self._signature = signature
        self._reference = reference
        self._point = Prober(signature, reference).settle()
        # By the types of the inputs, at small sizes.
        self._traced: dict[Types, Traced] = {}
        refusals: dict[tuple[str, str], str] = {}
        for choice in signature.type_choices():
            values = signature.values_at(self._point, choice)
            try:
                traced = reference.trace(values, signature.numbers_at(self._point))
                self._traced[tuple(value.type for value in values)] = traced
                refusals |= dict.fromkeys(choice.items(), "")
            except InputError as error:
                refusals = dict.fromkeys(choice.items(), str(error)) | refusals
        for (variable, type_name), refusal in refusals.items():
            if refusal:
                raise InputError(f"with {variable}={type_name}, {refusal}")
        first = next(iter(self._traced.values()))
        assign_roles(signature, self._point, first.outputs.values(), reference.state)
        self._flow = first.flow
        self.name = name
        self.inputs = [(tensor.name, tensor.pattern) for tensor in signature.inputs]
        self.outputs = list(first.outputs)
        self.derived_inputs = list(first.flow.seeds.values())
        # A kernel makes its own outputs, and a module holds its own parameters.
        scalars = [tensor.name for tensor in signature.inputs if not tensor.slot.has_axes]
        self.dense = [*self.outputs, *reference.state, *scalars]
        self.overwritten = list(first.flow.changed)
        self.types = signature.types
        self.sizes = list(signature.sizes.values())
        self.scalars = signature.scalars
        self.example = signature.example

    def define(self, inputs: Sequence[core.Value], numbers: Mapping[str, float]) -> Any:
        try:
            traced = self._reference.trace(inputs, numbers)
        except InputError as error:
            return str(error)
        if traced.flow != self._flow:
            return "the reference has other outputs at these sizes"
        return list(traced.outputs.values())

    def implied(self, device: str) -> dict[Types, arithmetic.Settings]:
        return {types: arithmetic.of_program(x, device) for types, x in self._traced.items()}

    def description(self) -> str:
        """What was inferred, in the form in which the user could state it otherwise."""
        inputs = "; ".join(f"{name}: {pattern}" for name, pattern in self.inputs)
        rules = []
        for size in (size for size in self.sizes if not size.stated):
            limits = [f"a multiple of {size.multiple}"] * (size.multiple > 1)
            limits += [f"from {size.low}"] * (size.low > size.multiple)
            if limits := [str(size.values[0])] if size.values else limits:
                rules.append(f"{size.name} is {' '.join(limits)}")
        if any(tensor.slot.wide == "float64" for tensor in self._signature.inputs):
            rules.append("f64 is judged as f32")
        return f"{self.name} takes {inputs}" + (f" ({', '.join(rules)})" if rules else "")

    def invocation(
        self, kernel: Any, library: str, device: str, may_see_reference: bool
    ) -> Invocation:
        signature, reference, state = self._signature, self._reference, self._reference.state
        arguments = list(signature.arguments)
        modules = [kernel] * (hasattr(kernel, "named_buffers") or not may_see_reference)
        slots = {x.name: x.slot for x in signature.inputs if x.name not in state}
        if state and not modules and _required_arguments(kernel) == len(arguments) + len(state):
            given = [tensor.slot for tensor in signature.inputs if tensor.name in state]
            arguments += given
            slots |= {slot.name: slot for slot in given}
        elif state and may_see_reference and kernel is not reference.function:
            modules.append(reference.function)
        slots |= {name: Slot(name) for name in self.derived_inputs}
        torch = sys.modules.get("torch")
        return Invocation(
            kernel,
            arguments,
            slots,
            self._flow,
            library,
            device,
            state,
            modules,
            may_change=[] if reference.judges_state else list(state),
            grad_enabled=bool(torch and torch.is_grad_enabled()),
        )
