"""An ONNX model under construction, whose inputs are those of a call."""

import importlib.util
import runpy
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from opcert import Array, Call, require
from opcert.onnx_table import CONTRIB, TYPES


def _onnx_messages() -> dict[str, Any]:
    """The protobuf classes alone. Importing onnx takes a second, and each crash starts a worker."""
    package = importlib.util.find_spec("onnx")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("No module named 'onnx'", name="onnx")
    return runpy.run_path(str(Path(package.origin).with_name("onnx_ml_pb2.py")))


_MESSAGES = _onnx_messages()
_TENSOR, _ATTRIBUTE = _MESSAGES["TensorProto"], _MESSAGES["AttributeProto"]
# The NumPy type that holds each type's values.
DTYPES = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": np.float32,
    "u8": np.uint8,
    "s8": np.int8,
    "s32": np.int32,
    "s64": np.int64,
    "u4": np.uint8,
    "s4": np.int8,
    "bool": np.bool_,
}


def _number(element_type: str) -> int:
    return int(_TENSOR.DataType.Value(TYPES[element_type]))


def pack_nibbles(values: Array) -> Array:
    """Two to a byte along the last axis, low nibble first."""
    nibbles = values.astype(np.uint8) & 15
    packed: Array = nibbles[..., ::2].copy()
    packed[..., : values.shape[-1] // 2] |= nibbles[..., 1::2] << 4
    return packed


def _attribute(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"name": name, "type": _ATTRIBUTE.STRING, "s": value.encode()}
    if isinstance(value, float):
        return {"name": name, "type": _ATTRIBUTE.FLOAT, "f": value}
    if isinstance(value, int):
        return {"name": name, "type": _ATTRIBUTE.INT, "i": value}
    return {"name": name, "type": _ATTRIBUTE.INTS, "ints": value}


class Graph:
    """Every method that adds a value returns its name."""

    def __init__(self, call: Call, known: Collection[str]) -> None:
        self.call = call
        self.known = known  # The engine's operators, of those that a model can do without.
        self.type = next(iter(call.inputs.values())).type
        self.opset = 21
        # The shapes in which inputs are fed. A word stands for a size that may change.
        self.fed: dict[str, tuple[int | str, ...]] = {}
        # The attributes that the model depends on, if it can take another shape of x.
        self.resizable_with: tuple[str, ...] | None = None
        self._model = _MESSAGES["ModelProto"](ir_version=11, graph={"name": call.op})
        self._graph = self._model.graph

    def constant(self, values: Any, element_type: str) -> str:
        array: Array = np.asarray(values, DTYPES[element_type])
        data = array
        if element_type == "bf16":
            data = (array.view(np.uint32) >> 16).astype(np.uint16)
        elif element_type in ("u4", "s4"):
            data = pack_nibbles(array.ravel())
        name = f"c{len(self._graph.initializer)}"
        self._graph.initializer.add(
            name=name, data_type=_number(element_type), dims=array.shape, raw_data=data.tobytes()
        )
        return name

    def input(self, name: str, shape: tuple[int, ...] | None = None) -> str:
        """The call's input, perhaps seen in another shape. Empty if it is absent."""
        tensor = self.call.inputs.get(name)
        if tensor is None:
            return ""
        shape = tensor.shape if shape is None else shape
        if tensor.constant:
            return self.constant(tensor.array.reshape(shape), tensor.type)
        require(tensor.type not in ("bf16", "u4", "s4"), f"Python cannot feed it {tensor.type}")
        self.fed[name] = shape
        return name

    def node(self, op: str, *inputs: str, domain: str = "", outputs: int = 1, **fields: Any) -> str:
        """Adds a node. Its outputs after the first have the suffixes _1, _2 and so on."""
        name = f"{op}{len(self._graph.node)}"
        given = list(inputs)
        while not given[-1]:
            given.pop()
        self._graph.node.add(
            op_type=op,
            domain=domain,
            name=name,
            input=given,
            output=[name, *(f"{name}_{i}" for i in range(1, outputs))],
            attribute=[_attribute(*field) for field in fields.items()],
        )
        return name

    def cast(self, value: str, source: str, target: str) -> str:
        return value if source == target else self.node("Cast", value, to=_number(target))

    def finish(self, outputs: list[str]) -> bytes:
        """The model's file. The outputs have no shapes: those are for the engine to work out."""
        for name, shape in self.fed.items():
            described = self._graph.input.add(name=name).type.tensor_type
            described.elem_type = _number(self.call.inputs[name].type)
            for size in shape:
                described.shape.dim.add(
                    **{"dim_param" if isinstance(size, str) else "dim_value": size}
                )
        for name, tensor in zip(outputs, self.call.outputs, strict=True):
            require(tensor.type != "bf16", "Python cannot fetch bf16 from it")
            self._graph.output.add(name=name).type.tensor_type.elem_type = _number(tensor.type)
        self._model.opset_import.add(domain="", version=self.opset)
        if any(node.domain == CONTRIB for node in self._graph.node):
            self._model.opset_import.add(domain=CONTRIB, version=1)
        return bytes(self._model.SerializeToString())
