"""Which compilers a kernel goes through, and what that allows a sweep."""

import functools
import os
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from opcert_checker.standalone.pickling import closure_of, is_compiled, is_triton, names_in

_LIBRARIES = {"torch", "triton", "numpy", "jax", "cupy", *sys.stdlib_module_names} - {"__main__"}


@dataclass(frozen=True)
class Ration:
    """As in core/sweep_cases.h."""

    specializations: int = 0
    each_shape_specializes: bool = False
    largest_elements: int = 0


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, types.MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, types.FunctionType):
        if (value.__module__ or "").partition(".")[0] in _LIBRARIES:
            return
        names = set(names_in(value.__code__))
        used = [item for name, item in value.__globals__.items() if name in names]
        used += closure_of(value).values()
        yield from used
        for module in (item for item in used if isinstance(item, types.ModuleType)):
            yield from (item for name, item in vars(module).items() if name in names)
    elif isinstance(value, type):
        yield from (getattr(member, "__func__", member) for member in vars(value).values())
    elif callable(value) and hasattr(value, "__dict__"):
        yield from (type(value), *vars(value).values(), *vars(value).get("_modules", {}).values())


def _reached(kernel: object) -> list[Any]:
    found = {id(kernel): kernel}
    waiting = [kernel]
    while waiting:
        new = {id(part): part for part in _parts(waiting.pop()) if id(part) not in found}
        found |= new
        waiting += new.values()
    return list(found.values())


def ration_for(kernel: object, library: str) -> Ration:
    reached = _reached(kernel)
    if any(map(is_compiled, reached)):
        return Ration(12, each_shape_specializes=True)
    if library == "jax":
        return Ration(32, each_shape_specializes=True)
    if os.environ.get("TRITON_INTERPRET") == "1" and any(map(is_triton, reached)):
        return Ration(largest_elements=1 << 14)
    return Ration(32 if any(map(is_triton, reached)) else 0)
