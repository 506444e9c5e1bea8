"""Records a program for one node, in the files that `opcert judge` and `replay` read."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import NodeProto, helper, numpy_helper

from opcert.importer.layer import Case, case_line, make_case
from opcert.importer.match import Step
from opcert.importer.operand import Operand, Shape


@dataclass(frozen=True)
class Term:
    """A value of the program."""

    program: "Program"
    index: int

    def then(self, primitive: str, *others: "Term | float", **settings: Any) -> "Term":
        return self.program.apply(primitive, self, *others, **settings)

    def reshape(self, shape: Shape) -> "Term":
        strides = [int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
        return self.then("view", shape=shape, strides=strides, offset=0)

    def __add__(self, other: "Term | float") -> "Term":
        return self.then("add", other)

    def __sub__(self, other: "Term | float") -> "Term":
        return self.then("subtract", other)

    def __mul__(self, other: "Term | float") -> "Term":
        return self.then("multiply", other)

    def __truediv__(self, other: "Term | float") -> "Term":
        return self.then("divide", other)

    def __lt__(self, other: "Term | float") -> "Term":
        return self.then("less", other)

    def __gt__(self, other: "Term | float") -> "Term":
        return self.program.apply("less", other, self)


class Program:
    def __init__(self, step: Step) -> None:
        self._step = step
        self._nodes: list[dict[str, Any]] = []
        self._inputs: dict[str, Operand] = {}
        self._names: dict[int, str] = {}

    def apply(self, primitive: str, *operands: Term | float, **settings: Any) -> Term:
        terms = [x if isinstance(x, Term) else self.constant(x) for x in operands]
        indices = [term.index for term in terms]
        self._nodes.append({"primitive": primitive, "operands": indices, "settings": settings})
        return Term(self, len(self._nodes) - 1)

    def constant(self, value: Any) -> Term:
        array = np.asarray(value, np.float64)
        return self.apply("constant", shape=array.shape, values=array.ravel().tolist())

    def input(self, index: int, name: str = "x") -> Term:
        """The node's input. Those that the program does not ask for stay the constants they are."""
        x = self._inputs[name] = self._step[index].as_tensor()
        self._names[index] = name
        return self.apply("input", name=name, type=x.type, shape=x.shape)

    def finish(self, y: Term) -> Case:
        op = f"onnx_{self._step.node.op_type.lower()}"
        case = make_case(op, self._inputs, self._step.y)
        lead, first = next(iter(self._inputs.items()))
        line = case_line(op, {lead: first.shape})
        inputs = [{"name": n, "type": x.type, "shape": x.shape} for n, x in self._inputs.items()]
        described = {"name": op, "inputs": inputs, "outputs": ["y"], "declarations": {}}
        texts = {
            "case.txt": line,
            "op.json": json.dumps({"format": 1, **described}),
            "program.json": json.dumps({"format": 1, "nodes": self._nodes, "outputs": [y.index]}),
        }
        files = {name: f"{text}\n".encode() for name, text in texts.items()}
        return Case(line, case.inputs, case.outputs, files | {"node.onnx": self._alone()})

    def _alone(self) -> bytes:
        """A model of the node, whose inputs have the program's names."""
        step, model = self._step, self._step.model
        names = [
            self._names.get(index, name and f"constant{index}")
            for index, name in enumerate(step.node.input)
        ]
        node = NodeProto(
            op_type=step.node.op_type,
            domain=step.node.domain,
            input=names,
            output=["y"],
            attribute=step.node.attribute,
        )

        def described(name: str, source: str, shape: Sequence[int] | None) -> Any:
            return helper.make_tensor_value_info(name, model.element_type(source), shape)

        graph = helper.make_graph(
            [node],
            node.op_type,
            [described(n, step.name(i), self._inputs[n].shape) for i, n in self._names.items()],
            [described("y", step.result, None)],
            [
                numpy_helper.from_array(step.known(index), name)
                for index, name in enumerate(names)
                if name and index not in self._names
            ],
        )
        opsets = [helper.make_opsetid(*opset) for opset in model.opsets.items()]
        alone = helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version)
        return bytes(alone.SerializeToString())
