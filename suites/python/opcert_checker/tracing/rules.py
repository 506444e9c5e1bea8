"""The table from ATen ops to primitives. An op without a rule goes through PyTorch's decomposition.

A rule takes the op's result, as a tensor without data, and then the op's arguments with each tensor
as an Expr. It returns an Expr for each result, or a function that makes one if it is ever read. The
tracer converts that to the result's type and shape, so a rule computes in f32, as PyTorch does.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from opcert_checker.errors import TraceError
from opcert_checker.tracing.expr import Expr

Function = TypeVar("Function", bound=Callable[..., Any])
Lazy = Expr | Callable[[], Expr]

_TYPES = {
    torch.float64: "f32",
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float8_e4m3fn: "e4m3fn",
    torch.float8_e5m2: "e5m2",
    torch.float8_e4m3fnuz: "e4m3fnuz",
    torch.float8_e5m2fnuz: "e5m2fnuz",
    torch.float8_e8m0fnu: "e8m0",
    torch.int64: "s32",
    torch.int32: "s32",
    torch.int16: "s32",
    torch.int8: "s8",
    torch.uint8: "u8",
    torch.bool: "bool",
}


def type_of(dtype: torch.dtype) -> str:
    if dtype not in _TYPES:
        raise TraceError(f"programs have no type for {dtype}")
    return _TYPES[dtype]


@dataclass
class Rule:
    function: Callable[..., Any]
    keywords: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        parameters = inspect.signature(self.function).parameters.values()
        self.keywords = frozenset(p.name for p in parameters if p.kind == p.KEYWORD_ONLY)


# By "name" for every overload, or by "name.overload".
RULES: dict[str, Rule] = {}
# Definitions in terms of other PyTorch ops, in place of PyTorch's own or where it has none.
REWRITES: dict[str, Callable[..., Any]] = {}


def rule(*names: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        RULES.update(dict.fromkeys(names, Rule(function)))
        return function

    return register


def rewrite(*names: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        REWRITES.update(dict.fromkeys(names, function))
        return function

    return register
