"""An ONNX model under construction, whose inputs are those of a call."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from opcert import Array, Call, require

ELEMENT_TYPES = {
    "f32": TensorProto.FLOAT,
    "f16": TensorProto.FLOAT16,
    "bf16": TensorProto.BFLOAT16,
    "u8": TensorProto.UINT8,
    "s8": TensorProto.INT8,
    "s32": TensorProto.INT32,
    "u4": TensorProto.UINT4,
    "s4": TensorProto.INT4,
    "bool": TensorProto.BOOL,
}
CONTRIB = "com.microsoft"


def as_type(values: Any, element_type: str) -> Array:
    return np.asarray(values).astype(helper.tensor_dtype_to_np_dtype(ELEMENT_TYPES[element_type]))


class Graph:
    """Every method that adds a value returns its name."""

    def __init__(self, call: Call, contrib: bool) -> None:
        self.call = call
        self.contrib = contrib  # The engine has ONNX Runtime's own operators.
        self.type = call.inputs["x"].type
        self.opset = 21
        # The shapes in which inputs are fed. A word stands for a size that may change.
        self.fed: dict[str, tuple[int | str, ...]] = {}
        # The attributes that the model depends on, if it can take another shape of x.
        self.resizable_with: tuple[str, ...] | None = None
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, values: Any, element_type: str | None = None) -> str:
        name = f"c{len(self._constants)}"
        array = as_type(values, element_type) if element_type else np.asarray(values)
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def input(self, name: str, shape: tuple[int, ...] | None = None) -> str:
        """The call's input, perhaps seen in another shape. Empty if it is absent."""
        tensor = self.call.inputs.get(name)
        if tensor is None:
            return ""
        if tensor.constant:
            return self.constant(tensor.array.reshape(shape or tensor.shape), tensor.type)
        require(tensor.type not in ("bf16", "u4", "s4"), f"Python cannot feed it {tensor.type}")
        self.fed[name] = shape or tensor.shape
        return name

    def node(self, op: str, *inputs: str, domain: str = "", outputs: int = 1, **fields: Any) -> str:
        """Adds a node. Its outputs after the first have the suffixes _1, _2 and so on."""
        name = f"{op}{len(self._nodes)}"
        names = [name, *(f"{name}_{i}" for i in range(1, outputs))]
        given = list(inputs)
        while not given[-1]:
            given.pop()
        self._nodes.append(helper.make_node(op, given, names, name, domain=domain, **fields))
        return name

    def cast(self, value: str, source: str, target: str) -> str:
        return value if source == target else self.node("Cast", value, to=ELEMENT_TYPES[target])

    def model(self, outputs: list[str]) -> ModelProto:
        """The outputs have no shapes: those are for the engine to work out."""
        require(
            all(y.type != "bf16" for y in self.call.outputs), "Python cannot fetch bf16 from it"
        )
        describe = helper.make_tensor_value_info
        graph = helper.make_graph(
            self._nodes,
            self.call.op,
            [
                describe(name, ELEMENT_TYPES[self.call.inputs[name].type], shape)
                for name, shape in self.fed.items()
            ],
            [
                describe(name, ELEMENT_TYPES[tensor.type], None)
                for name, tensor in zip(outputs, self.call.outputs, strict=True)
            ],
            self._constants,
        )
        opsets = [helper.make_opsetid("", self.opset)]
        if any(node.domain == CONTRIB for node in self._nodes):
            opsets.append(helper.make_opsetid(CONTRIB, 1))
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)
