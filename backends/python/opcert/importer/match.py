"""A layer being recognised: the keys of its case line, and the nodes that it stands for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto

from opcert.importer.model import Model, UncheckableError

_TYPE_NAMES: dict[int, str] = {
    TensorProto.FLOAT: "f32",
    TensorProto.FLOAT16: "f16",
    TensorProto.BFLOAT16: "bf16",
    TensorProto.UINT8: "u8",
    TensorProto.INT8: "s8",
    TensorProto.UINT4: "u4",
    TensorProto.INT4: "s4",
}


def need(condition: object, reason: str) -> None:
    if not condition:
        raise UncheckableError(reason)


class Match:
    def __init__(self, model: Model, node: NodeProto) -> None:
        self.model = model
        self.node = node  # Where the search began.
        self.nodes = [node]

    def type_of(self, name: str) -> str:
        kind = self.model.element_type(name)
        need(kind in _TYPE_NAMES, f"opcert has no type {TensorProto.DataType.Name(kind)}")
        return _TYPE_NAMES[kind]

    def take(self, node: NodeProto | None) -> NodeProto | None:
        if node is not None:
            self.nodes.append(node)
        return node

    def before(self, name: str, *ops: str) -> NodeProto | None:
        """Takes the node that makes the value, if it is one of these ops."""
        return self.take(self.model.made_by(name, *ops))

    def after(self, name: str, *ops: str) -> NodeProto | None:
        """Takes the only node that uses the value, if it is one of these ops."""
        return self.take(self.model.only_use(name, *ops))

    def line(self, op: str, source: str, **keys: Any) -> str:
        """The case line. `type` and `x` are those of the value `source`, unless given."""
        keys = {"type": self.type_of(source), "x": self.model.shape(source), **keys}
        return " ".join([op, *(f"{key}={_text(key, value)}" for key, value in keys.items())])


def _text(key: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return str(np.float32(value))
    if isinstance(value, Sequence):
        return ("," if key == "pad" else "x").join(map(str, value))
    return str(int(value))
