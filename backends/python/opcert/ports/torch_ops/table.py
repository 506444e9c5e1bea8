"""What each op's function gets, and the table that it enters itself in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from opcert.call import Call


@dataclass(frozen=True)
class Arguments:
    """Floats come in the type that the variant computes in, integers as int64."""

    call: Call
    real_type: torch.dtype

    def __getitem__(self, name: str) -> torch.Tensor:
        tensor = torch.from_numpy(np.array(self.call[name]))
        if tensor.is_floating_point():
            return tensor.to(self.real_type)
        return tensor if tensor.dtype == torch.bool else tensor.long()

    def optional(self, name: str) -> torch.Tensor | None:
        return self[name] if name in self.call else None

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

FUNCTIONS: dict[str, Function] = {}


def op(function: Function) -> Function:
    """Enters the function under its name, less a trailing _ that keeps it apart from a built-in."""
    FUNCTIONS[function.__name__.removesuffix("_")] = function
    return function
