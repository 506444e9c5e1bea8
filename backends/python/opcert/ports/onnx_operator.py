"""What the ports of engines that read ONNX share."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from opcert import Array, Call, Operator, UnsupportedError
from opcert.ports.onnx_graph import Graph
from opcert.ports.onnx_ops import add_op

# A constraint: NumPy has no bf16, so Python cannot hand it to an engine.
FED_TYPES = "type != bf16"


class OnnxOperator(Operator):
    """One op, as a model that an engine has loaded."""

    # Without one of these, the model spells the op out as older exporters do.
    known: Sequence[str] = ("GroupNormalization", "MatMulNBits", "RMSNormalization")
    limits: Sequence[str] = ()  # Patterns of the errors in which the engine states a limit.

    def __init__(self, call: Call) -> None:
        graph = Graph(call, self.known)
        outputs = add_op(graph)
        self._fed = graph.fed
        self._resizable_with = graph.resizable_with
        self._attributes = call.attributes
        with self._stated_limits():
            self.load(graph.finish(outputs), list(self._fed), outputs)

    def load(self, model: bytes, inputs: list[str], outputs: list[str]) -> None:
        raise NotImplementedError

    def infer(self, feeds: dict[str, Array]) -> list[Array]:
        raise NotImplementedError

    def reshape(self, call: Call) -> bool:
        return (
            self._resizable_with is not None
            and call.inputs["x"].shape[1] == self._fed["x"][1]
            and all(call.attributes[key] == self._attributes[key] for key in self._resizable_with)
        )

    def run(self, call: Call) -> list[Array]:
        feeds = {}
        for name, shape in self._fed.items():
            # A row-major tensor reaches the engine in the guarded memory itself.
            values = np.ascontiguousarray(call[name])
            sizes = [size for size in shape if isinstance(size, int)]
            feeds[name] = values.reshape(sizes) if len(sizes) == len(shape) else values
        with self._stated_limits():
            return self.infer(feeds)

    @contextmanager
    def _stated_limits(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            for pattern in self.limits:
                if found := re.search(pattern, str(error)):
                    raise UnsupportedError(found[0]) from error
            raise
