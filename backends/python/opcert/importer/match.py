"""A layer being recognised: the nodes that it stands for, and what has been read of each.

A reader gets attributes and inputs through a Step. Whatever it never asked for is not understood,
and then the node is skipped.
"""

from collections.abc import Callable, Sequence
from typing import Any

from onnx import NodeProto

from opcert.importer.errors import need
from opcert.importer.layer import Case
from opcert.importer.model import Model
from opcert.importer.node import attribute, input_name, kind
from opcert.importer.operand import Operand
from opcert.tensor import Array


class Step:
    def __init__(self, model: Model, node: NodeProto) -> None:
        self.model = model
        self.node = node
        self.op = kind(node)
        self._read: set[str | int] = set()

    def get(self, name: str, default: Any = None) -> Any:
        self._read.add(name)
        return attribute(self.node, name, default)

    def only(self, name: str, *values: Any) -> None:
        """Other values have no case. The first is the default."""
        value = self.get(name, values[0])
        need(value in values, f"{name}={value} is not checked")

    def dismiss(self, *parts: str | int) -> None:
        """These attributes and inputs change nothing that the case checks."""
        self._read.update(parts)

    def name(self, index: int) -> str:
        """An input's name, which is empty if it is absent."""
        self._read.add(index)
        return input_name(self.node, index)

    def __getitem__(self, index: int) -> Operand:
        need(self.name(index), "an input is missing")
        return self.model.operand(self.name(index))

    def optional(self, index: int) -> Operand | None:
        return self[index] if self.name(index) else None

    def known(self, index: int) -> Array:
        return self.model.needed_value(self.name(index))

    def numbers(self, index: int, name: str) -> list[Any] | None:
        """What was an attribute in older opsets, and is now an input."""
        given = self.known(index).ravel().tolist() if self.name(index) else self.get(name)
        return given if given is None or isinstance(given, list) else [given]

    def other(self, name: str) -> str:
        """Of two inputs, the one that is not this value."""
        first, second = self.name(0), self.name(1)
        return second if first == name else first

    @property
    def result(self) -> str:
        return self.node.output[0]

    @property
    def y(self) -> Operand:
        return self.model.operand(self.result)

    def output(self, index: int) -> Operand | None:
        names = self.node.output
        return self.model.operand(names[index]) if index < len(names) and names[index] else None

    def check_understood(self) -> None:
        for field in self.node.attribute:
            need(field.name in self._read, f"the attribute {field.name} is not understood")
        for index, name in enumerate(self.node.input):
            need(not name or index in self._read, f"input {index + 1} is not understood")


class Match:
    def __init__(self, model: Model, node: NodeProto) -> None:
        self.model = model
        self.step = Step(model, node)  # Where the search began.
        self.steps = [self.step]
        self.borrowed: list[Step] = []  # Earlier nodes, which others may read too.
        self.notes: list[str] = []

    def before(self, name: str, *ops: str) -> Step | None:
        """Takes the node that makes the value, if it is one of these ops."""
        node = self.model.made_by(name, *ops)
        return self.borrow(Step(self.model, node)) if node else None

    def borrow(self, step: Step) -> Step:
        self.borrowed.append(step)
        return step

    def next(self, name: str, *ops: str) -> Step | None:
        """Looks at the only node that uses the value, if it is one of these ops."""
        node = self.model.only_use(name, *ops)
        return Step(self.model, node) if node else None

    def after(self, name: str, *ops: str) -> Step | None:
        step = self.next(name, *ops)
        return step and self.take(step)

    def take(self, step: Step) -> Step:
        self.steps.append(step)
        return step


Reader = Callable[[Match], Case | Sequence[Case]]
