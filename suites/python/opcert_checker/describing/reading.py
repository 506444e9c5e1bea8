"""Makes a signature of what the user gave: a dictionary of patterns, or examples."""

import dataclasses
import inspect
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import opcert_core as core

from opcert_checker.describing.graph import FLOATS, USUAL_FLOATS
from opcert_checker.describing.signature import Input, Scalar, Signature, Size, type_named
from opcert_checker.errors import InputError
from opcert_checker.standalone import trees
from opcert_checker.standalone.arrays import dtype_of, is_array, library_of, to_host
from opcert_checker.standalone.invocation import Number, Slot

_TENSOR = re.compile(r"\s*(\w+)\s*\[([^]]*)\](.*)", re.DOTALL)
_SCALAR = re.compile(r"\s*(int|float)\s*(?:\(([^,]*),([^,]*)\))?\s*")
_SCALAR_RANGES = {"int": (1.0, 8.0), "float": (-4.0, 4.0)}


def argument_names(function: object, count: int) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return ["x"] * count
    positional = itertools.takewhile(lambda p: p.kind < p.VAR_POSITIONAL, parameters.values())
    return [*(parameter.name for parameter in positional), *["x"] * count][:count]


def _set_types(signature: Signature, types: Mapping[str, Any], library: str) -> None:
    variables = list(
        dict.fromkeys(x.type for x in signature.inputs if x.type[0].isupper() or x.type in types)
    )
    if unknown := types.keys() - set(variables):
        raise InputError(f"no input has the type variable {', '.join(sorted(unknown))}")
    for variable in variables:
        # NumPy and CuPy have no bfloat16.
        listed = types.get(variable, USUAL_FLOATS[: 3 if library in ("torch", "jax") else 2])
        named = [type_named(t) for t in (listed if isinstance(listed, list | tuple) else [listed])]
        wide = {dtype for _, dtype in named}
        if len(wide) != 1:
            raise InputError(f"{variable} needs a type; f64, s64 and s16 can each only stand alone")
        signature.types[variable] = list(dict.fromkeys(name for name, _ in named))
        for tensor in signature.inputs:
            if tensor.type == variable:
                _replace_slot(signature, tensor, dataclasses.replace(tensor.slot, wide=named[0][1]))


def _replace_slot(signature: Signature, tensor: Input, slot: Slot) -> None:
    old, tensor.slot = tensor.slot, slot
    signature.arguments = trees.mapped(lambda x: slot if x is old else x, signature.arguments)


def _set_sizes(signature: Signature, sizes: Mapping[Any, Any]) -> None:
    by_value = {value: name for name, value in signature.example.items()}
    for key, allowed in sizes.items():
        name = by_value.get(key, key)
        if name not in signature.sizes:
            known = ", ".join(map(str, by_value or signature.sizes)) or "none"
            raise InputError(f"no input has the size {key}; they have {known}")
        signature.sizes[name].state(allowed)


def _read_tensor(signature: Signature, name: str, text: str, types: Mapping[str, Any]) -> Slot:
    try:
        sizes = core.pattern_sizes(text)
        word, axes, role = _TENSOR.fullmatch(text).groups()  # type: ignore[union-attr]
        kind, wide = (word, "") if word[0].isupper() or word in types else type_named(word)
    except InputError as error:
        raise InputError(f'{name} is "{text}": {error}') from None
    listed = [axis.strip() for axis in axes.split(",")] if axes.strip() else []
    slot = Slot(name, wide, bool(listed))
    signature.inputs.append(Input(slot, kind, listed, role.strip()))
    for size in sizes:
        signature.sizes.setdefault(size, Size(size))
    for size, divisor in re.findall(r"([A-Za-z]\w*)\s*/\s*(\d+)", text):
        signature.sizes[size].multiple = int(np.lcm(signature.sizes[size].multiple, int(divisor)))
    return slot


def _read_scalar(signature: Signature, name: str, match: re.Match[str]) -> Number:
    kind = match[1]
    try:
        low, high = (float(match[2]), float(match[3])) if match[2] else _SCALAR_RANGES[kind]
    except ValueError:
        low, high = 1, 0
    if not -np.inf < low <= high < np.inf:
        raise InputError(f'{name} is "{match[0]}": a range runs from a finite number up to another')
    middle = low + (high - low) * 3 / 4
    default = round(middle) if kind == "int" else float(np.float32(middle))
    signature.scalars.append(Scalar(name, kind, default, low, high))
    return Number(name, int if kind == "int" else float)


def _from_patterns(patterns: Mapping[str, Any], types: Mapping[str, Any]) -> Signature:
    signature = Signature()
    for key, given in patterns.items():
        if is_array(given):
            raise InputError(f"{key} is a tensor: give a pattern, or a tuple of examples")
        if isinstance(given, str) and (scalar := _SCALAR.fullmatch(given)):
            given = _read_scalar(signature, signature.names.fresh(key), scalar)
        elif isinstance(given, str) and ("[" in given or not given.isidentifier()):
            given = _read_tensor(signature, signature.names.fresh(key), given, types)
        signature.arguments.append(given)
    signature.arguments = [
        Number(x, int) if isinstance(x, str) and x in signature.sizes else x
        for x in signature.arguments
    ]
    return signature


def _memory_order(array: Any) -> tuple[int, ...]:
    strides = array.stride() if library_of(array) == "torch" else getattr(array, "strides", ())
    if 0 in strides or 1 in array.shape:
        return ()
    order = tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))
    return () if order == tuple(range(len(order))) else order


def _from_examples(examples: Sequence[Any], reference: object, fixed: bool) -> Signature:
    signature = Signature()
    numbers = {item for item in trees.leaves(examples) if type(item) is int}
    by_value: dict[int, str] = {}

    def axis_of(name: str, axis: int, size: int) -> str:
        # An axis of 1 may be there to broadcast, and a number may tell the kernel a size.
        if fixed or size == 1 or size in numbers:
            return str(size)
        if size not in by_value:
            by_value[size] = signature.names.fresh(f"{name}_axis{axis}")
            signature.sizes[by_value[size]] = Size(by_value[size])
            signature.example[by_value[size]] = size
        return by_value[size]

    def reader(wanted: str) -> Callable[[Any], Any]:
        def read(item: Any) -> Any:
            if not is_array(item):
                return item
            name = signature.names.fresh(wanted)
            if 0 in item.shape:
                raise InputError(f"{name} is empty, so there is nothing to check")
            kind, wide = type_named(dtype_of(item))
            slot = Slot(name, wide, item.ndim > 0, _memory_order(item))
            tensor = Input(slot, kind, [axis_of(name, *axis) for axis in enumerate(item.shape)])
            if kind not in (*FLOATS, "bool"):
                values = to_host(item).narrowed().stored
                tensor.span = (int(values.min()), int(values.max()))
            signature.inputs.append(tensor)
            return slot

        return read

    names = argument_names(reference, len(examples))
    signature.arguments = [trees.mapped(reader(n), x) for n, x in zip(names, examples, strict=True)]
    return signature


def read_signature(
    given: Any,
    reference: object,
    library: str,
    types: Mapping[str, Any] | None = None,
    sizes: Mapping[Any, Any] | None = None,
    fixed: bool = False,
) -> Signature:
    """With `fixed`, examples keep their shapes."""
    types = types or {}
    if isinstance(given, Mapping):
        signature = _from_patterns(given, types)
    elif isinstance(given, list | tuple) or is_array(given):
        signature = _from_examples([given] if is_array(given) else given, reference, fixed)
        first = next((x.type for x in signature.inputs if x.type in USUAL_FLOATS), None)
        for tensor in signature.inputs:
            tensor.type = "T" if "T" in types and tensor.type == first else tensor.type
    else:
        raise InputError("the inputs are a dictionary of patterns, or a tuple of examples")
    if not signature.inputs:
        raise InputError('a check needs a tensor among its inputs, such as "T[m, n]"')
    _set_types(signature, types, library)
    _set_sizes(signature, sizes or {})
    return signature
