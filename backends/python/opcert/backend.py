"""The classes that a port derives from."""

from collections.abc import Callable, Mapping, Sequence

from opcert.call import Call, Host
from opcert.tensor import Array

# An array in the logical shape for each output, or None after writing to `call.outputs`.
Outputs = Array | Sequence[Array] | None


class Operator:
    """One created op."""

    def run(self, call: Call) -> Outputs:
        """May be called many times, with other buffers and other values."""
        raise NotImplementedError(f"{type(self).__name__} needs a run method")

    def reshape(self, call: Call) -> bool:
        """New shapes and attributes, the same constants. False has the op created again."""
        return False

    def close(self) -> None:
        """Releases what create took."""


class Backend:
    """A port file defines one subclass, with `run` or `create`."""

    name = ""  # In reports. The file's name, if empty.

    def variants(self) -> Mapping[str, Mapping[str, str]]:
        """Each variant's environment, which is set before the port's file is imported."""
        return {}

    def open(self, variant: str, host: Host) -> None:
        """Once per process. What it declares holds for the variant."""

    def create(self, call: Call) -> Operator:
        """Gets attributes, shapes and constants. For engines that prepare an op ahead."""
        return _Stateless(self.run)

    def run(self, call: Call) -> Outputs:
        """For engines that prepare nothing."""
        raise NotImplementedError(f"{type(self).__name__} needs a run or a create method")

    def close(self) -> None:
        """Releases what open took."""


class _Stateless(Operator):
    def __init__(self, function: Callable[[Call], Outputs]) -> None:
        self._function = function

    def run(self, call: Call) -> Outputs:
        return self._function(call)
