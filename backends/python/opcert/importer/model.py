"""An ONNX graph, with the shape and type of every value that can be worked out."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import NodeProto, TensorProto, TypeProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from opcert.tensor import Array

Shape = tuple[int, ...]

# Values up to this many elements are computed, since shapes may depend on them.
_SMALL = 1024
# ONNX Runtime's operators that keep the shape of their first input, in these outputs.
_KEEP_SHAPE = {
    "BiasGelu": (0,),
    "FastGelu": (0,),
    "Gelu": (0,),
    "QuickGelu": (0,),
    "RotaryEmbedding": (0,),
    "SimplifiedLayerNormalization": (0,),
    "SkipLayerNormalization": (0, 3),
    "SkipSimplifiedLayerNormalization": (0, 3),
}


class ModelError(Exception):
    """The file or the flags are wrong."""


class UncheckableError(Exception):
    """opcert has no case for this node."""


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    for candidate in node.attribute:
        if candidate.name == name:
            value = helper.get_attribute_value(candidate)
            return value.decode(errors="replace") if isinstance(value, bytes) else value
    return default


def operand(node: NodeProto, index: int) -> str:
    """Empty for an optional input that is absent."""
    return node.input[index] if index < len(node.input) else ""


def _load(path: str) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(Path(path).read_bytes())
    except OSError as error:
        raise ModelError(f"cannot be read: {error.strerror}") from error
    except DecodeError as error:
        raise ModelError("is not an ONNX model, or is cut short or corrupt") from error
    if not model.graph.node or not model.opset_import:
        raise ModelError("is not a whole ONNX model: it has no nodes or no opset")
    try:
        return onnx.inliner.inline_local_functions(model) if model.functions else model
    except Exception as error:
        raise ModelError(f"has a corrupt function: {error}") from error


def _read_sizes(settings: Sequence[str]) -> dict[str, int]:
    sizes = {}
    for setting in settings:
        name, _, size = setting.rpartition("=")
        if not name or not (size.isascii() and size.isdigit()) or len(size) > 9:
            raise ModelError(f"--dim takes NAME=SIZE, not '{setting}'")
        sizes[name] = int(size)
    return sizes


def _fixed_shape(described: TypeProto | None) -> Shape | None:
    if described is None or not described.tensor_type.HasField("shape"):
        return None
    dims = described.tensor_type.shape.dim
    fixed = all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in dims)
    return tuple(dim.dim_value for dim in dims) if fixed else None


class Model:
    """Weights are never read, so their files may be absent."""

    def __init__(self, path: str, dims: Sequence[str]) -> None:
        model = _load(path)
        graph = model.graph
        self.nodes = list(graph.node)
        self.opsets = {o.domain.replace("ai.onnx", "", 1): o.version for o in model.opset_import}
        self.outputs = {output.name for output in graph.output}
        self.constants: set[str] = set()  # What does not depend on the values of any input.
        self.values: dict[str, Array] = {}
        self.producers: dict[str, NodeProto] = {}
        self.consumers: dict[str, list[NodeProto]] = defaultdict(list)
        self._types: dict[str, TypeProto] = {}
        for tensor in graph.initializer:
            self._add_initializer(tensor)
        self._fix_sizes(graph, _read_sizes(dims))
        stated = {value.name: value.type for value in (*graph.value_info, *graph.output)}
        for node in self.nodes:
            self._link(node)
            self._infer(node)
            for name in node.output:
                if _fixed_shape(self._types.get(name)) is None and name in stated:
                    self._types[name] = stated[name]
            self._evaluate(node)

    def shape(self, name: str) -> Shape:
        shape = _fixed_shape(self._types.get(name))
        if shape is None:
            raise UncheckableError("the shape of an input is unknown")
        return shape

    def element_type(self, name: str) -> int:
        self.shape(name)
        return self._types[name].tensor_type.elem_type

    def scalar(self, name: str) -> float | None:
        value = self.values.get(name)
        return float(value.item()) if value is not None and value.size == 1 else None

    def made_by(self, name: str, *ops: str) -> NodeProto | None:
        node = self.producers.get(name)
        return node if node is not None and node.op_type in ops else None

    def only_use(self, name: str, *ops: str) -> NodeProto | None:
        """The one node that reads the value's elements, if it is one of these ops."""
        users = [node for node in self.consumers[name] if node.op_type != "Shape"]
        if name in self.outputs or len(users) != 1 or users[0].op_type not in ops:
            return None
        return users[0]

    def _add_initializer(self, tensor: TensorProto) -> None:
        self.constants.add(tensor.name)
        self._types[tensor.name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if math.prod(tensor.dims) > _SMALL or tensor.data_location == TensorProto.EXTERNAL:
            return
        try:
            self.values[tensor.name] = numpy_helper.to_array(tensor)
        except (ValueError, TypeError, KeyError) as error:
            raise ModelError(f"has a corrupt tensor '{tensor.name}': {error}") from error

    def _fix_sizes(self, graph: onnx.GraphProto, sizes: dict[str, int]) -> None:
        symbols: dict[str, None] = {}
        for value in graph.input:
            if value.name in self.constants:
                continue
            self._types[value.name] = value.type
            for axis, dim in enumerate(value.type.tensor_type.shape.dim):
                if not dim.HasField("dim_value") or dim.dim_value < 0:
                    dim.dim_param = dim.dim_param or f"{value.name}.{axis}"
                    symbols[dim.dim_param] = None
        if unknown := [name for name in sizes if name not in symbols]:
            known = ", ".join(symbols) or "none"
            raise ModelError(f"has no dimension '{unknown[0]}'; its symbolic ones are: {known}")
        if missing := [f"--dim '{name}=N'" for name in symbols if name not in sizes]:
            raise ModelError(f"has symbolic dimensions; set them with {' '.join(missing)}")
        for value in (*graph.input, *graph.value_info, *graph.output):
            for dim in value.type.tensor_type.shape.dim:
                if dim.dim_param in sizes:
                    dim.dim_value = sizes[dim.dim_param]

    def _link(self, node: NodeProto) -> None:
        for name in dict.fromkeys(filter(None, node.input)):
            if not (name in self._types or name in self.producers):
                raise ModelError(f"is corrupt: a {node.op_type} reads '{name}' before it is made")
            self.consumers[name].append(node)
        if not node.output:
            raise ModelError(f"is corrupt: a {node.op_type} has no output")
        for name in filter(None, node.output):
            if name in self._types or name in self.producers:
                raise ModelError(f"is corrupt: '{name}' is made twice")
            self.producers[name] = node
        fixed = all(name in self.constants for name in node.input if name)
        has_body = any(field.HasField("g") for field in node.attribute)
        if (fixed and not has_body) or node.op_type in ("Shape", "Size"):
            self.constants.update(node.output)

    def _infer(self, node: NodeProto) -> None:
        """One node at a time, since ONNX's own pass cannot follow most computed shapes."""
        inputs = [name for name in node.input if name]
        # What fails here leaves a shape unknown, and is reported where a layer needs that shape.
        with suppress(Exception):
            if outputs := self._contrib_shapes(node):
                kind = self.element_type(inputs[0])
                for name, shape in outputs.items():
                    self._types[name] = helper.make_tensor_type_proto(kind, shape)
                return
            self._types |= onnx.shape_inference.infer_node_outputs(
                onnx.defs.get_schema(node.op_type, self.opsets[node.domain], node.domain),
                node,
                {name: self._types[name] for name in inputs},
                {n: numpy_helper.from_array(self.values[n]) for n in inputs if n in self.values},
                opset_imports=[helper.make_opsetid(*opset) for opset in self.opsets.items()],
            )

    def _contrib_shapes(self, node: NodeProto) -> dict[str, Shape]:
        if node.op_type in _KEEP_SHAPE:
            kept = (i for i in _KEEP_SHAPE[node.op_type] if i < len(node.output))
            return {node.output[i]: self.shape(node.input[0]) for i in kept}
        if node.op_type == "MatMulNBits":
            return {node.output[0]: (*self.shape(node.input[0])[:-1], attribute(node, "N"))}
        if node.op_type == "GroupQueryAttention":
            *rows, width = self.shape(node.input[0])
            heads = attribute(node, "num_heads")
            packed = 0 if operand(node, 1) else 2 * attribute(node, "kv_num_heads")
            return {node.output[0]: (*rows, width // (heads + packed) * heads)}
        return {}

    def _evaluate(self, node: NodeProto) -> None:
        with suppress(Exception):
            if node.op_type == "Shape":
                shape = self.shape(node.input[0])[attribute(node, "start") : attribute(node, "end")]
                self.values[node.output[0]] = np.array(shape, np.int64)
            elif node.op_type == "Size":
                self.values[node.output[0]] = np.array(math.prod(self.shape(node.input[0])))
            elif (
                node.output[0] in self.constants
                and all(name in self.values for name in node.input if name)
                and all(math.prod(self.shape(name)) <= _SMALL for name in node.output)
                and not any(a.t.data_location == TensorProto.EXTERNAL for a in node.attribute)
            ):
                feeds = {name: self.values[name] for name in node.input if name}
                # Given a bare node, the evaluator takes the newest opset whatever it is told.
                ends = (
                    [onnx.ValueInfoProto(name=n) for n in names] for names in (feeds, node.output)
                )
                graph = helper.make_graph([node], "", next(ends), next(ends))
                with np.errstate(all="ignore"):
                    results = ReferenceEvaluator(graph, opsets=self.opsets).run(None, feeds)
                self.values.update(zip(node.output, map(np.asarray, results), strict=True))
