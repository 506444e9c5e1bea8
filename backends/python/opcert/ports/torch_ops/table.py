"""What each op's function gets, and the table that it enters itself in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from opcert.call import Call

DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "u8": torch.uint8,
    "s8": torch.int8,
    "s32": torch.int32,
    "s64": torch.int64,
    "bool": torch.bool,
    "e4m3fn": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "e4m3fnuz": torch.float8_e4m3fnuz,
    "e5m2fnuz": torch.float8_e5m2fnuz,
    "e8m0": torch.float8_e8m0fnu,
}

Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]


@dataclass(frozen=True)
class Arguments:
    """The inputs may be the harness's own memory, so a function must not change them."""

    call: Call
    tensors: Mapping[str, torch.Tensor]
    # Floats come in this type and integers as int64. With None, each has its own.
    widened_to: torch.dtype | None
    compiler: Compiler | None

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.compiler(function) if self.compiler else function

    @property
    def real_type(self) -> torch.dtype:
        return self.widened_to or DTYPES[self.call.outputs[0].type]

    def __getitem__(self, name: str) -> torch.Tensor:
        return self.tensors[name]

    def optional(self, name: str) -> torch.Tensor | None:
        return self.tensors.get(name)

    def integer(self, name: str) -> int:
        return self.ints(name)[0]

    def ints(self, name: str) -> tuple[int, ...]:
        self._expect(name)
        return self.call.ints(name)

    def real(self, name: str) -> float:
        self._expect(name)
        return self.call.real(name)

    def word(self, name: str) -> str:
        self._expect(name)
        return self.call.word(name)

    def _expect(self, name: str) -> None:
        """A misspelt name must not read as zero."""
        if name not in self.call.attributes:
            raise KeyError(f"{self.call.op} has no attribute {name}")


# The port rounds each result to its output's type.
Function = Callable[[Arguments], torch.Tensor | Sequence[torch.Tensor]]
# A forward function, and the tensors at which it is differentiated.
Differentiated = tuple[Callable[..., torch.Tensor], Sequence[torch.Tensor]]

FUNCTIONS: dict[str, Function] = {}


def dense(x: torch.Tensor) -> torch.Tensor:
    """Unlike contiguous(), it also resets the stride of a lone element, which some kernels test."""
    return x.clone(memory_format=torch.contiguous_format)


def enter(name: str, function: Function) -> None:
    FUNCTIONS[name] = lambda a: a.compile(function)(a)


def op(function: Function) -> Function:
    """Enters the function under its name, less a trailing _ that keeps it apart from a built-in."""
    enter(function.__name__.removesuffix("_"), function)
    return function


def gradient(describe: Callable[[Arguments], Differentiated]) -> None:
    """Enters a backward op. As in training, the forward function is what gets compiled."""

    def backward(a: Arguments) -> Sequence[torch.Tensor]:
        forward, inputs = describe(a)
        leaves = [tensor.detach().requires_grad_() for tensor in inputs]
        y = a.compile(forward)(*leaves)
        return torch.autograd.grad(y, leaves, a["dy"].reshape(y.shape))

    FUNCTIONS[describe.__name__] = backward
