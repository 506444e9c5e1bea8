"""An ONNX graph, with the shape and type of every value that can be worked out."""

import math
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import NodeProto, TensorProto, TypeProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from opcert.importer.contrib_shapes import contrib_outputs
from opcert.importer.errors import ModelError, UncheckableError, need
from opcert.importer.node import attribute, kind
from opcert.importer.operand import Operand, Shape
from opcert.importer.sizes import refuse_missing, refuse_unknown
from opcert.onnx_table import TYPES
from opcert.tensor import Array

# Values up to this many elements are computed, since shapes may depend on them.
_SMALL = 1024
_TYPE_NAMES = {TensorProto.DataType.Value(theirs): ours for ours, theirs in TYPES.items()}
_RANDOM = ("Random", "Bernoulli", "Multinomial", "aten.rand", "aten.bernoulli")


def load_onnx(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(path.read_bytes())
    except DecodeError as error:
        raise ModelError("is not an ONNX model, or is cut short or corrupt") from error
    if not model.graph.node or not model.opset_import:
        raise ModelError("is not a whole ONNX model: it has no nodes or no opset")
    if not all(isinstance(n.op_type, str) and isinstance(n.domain, str) for n in model.graph.node):
        raise ModelError("is corrupt: the name of an op is not text")
    try:
        return onnx.inliner.inline_local_functions(model) if model.functions else model
    except Exception as error:
        raise ModelError(f"has a corrupt function: {error}") from error


def _fixed_shape(described: TypeProto | None) -> Shape | None:
    if described is None or not described.tensor_type.HasField("shape"):
        return None
    dims = described.tensor_type.shape.dim
    fixed = all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in dims)
    return tuple(dim.dim_value for dim in dims) if fixed else None


def _as_the_text_says(node: NodeProto, model: "Model") -> NodeProto:
    """Under auto_pad, ONNX's inference heeds ceil_mode and clamps pads, and its text does not."""
    mode = attribute(node, "auto_pad")
    if mode not in ("VALID", "SAME_UPPER", "SAME_LOWER"):
        return node
    fields = [field for field in node.attribute if field.name != "ceil_mode"]
    if kind(node) == "ConvTranspose" and mode != "VALID" and not attribute(node, "output_shape"):
        sizes = model.shape(node.input[0])[2:]
        strides = attribute(node, "strides", [1] * len(sizes))
        fields.append(helper.make_attribute("output_shape", np.multiply(sizes, strides).tolist()))
    return NodeProto(op_type=node.op_type, input=node.input, output=node.output, attribute=fields)


class Model:
    """Of external data it reads only small tensors and zero points, so the files may be absent.

    `known` gives values to inputs, which stay inputs.
    """

    def __init__(
        self,
        model: onnx.ModelProto,
        sizes: Mapping[str, int],
        folder: Path = Path(),
        known: Mapping[str, Array] | None = None,
    ) -> None:
        graph = model.graph
        self.nodes = list(graph.node)
        self.ir_version = max(model.ir_version, 4)  # Before it, constants were inputs too.
        self.opsets = {
            "" if o.domain == "ai.onnx" else o.domain: o.version for o in model.opset_import
        }
        self.outputs = {output.name for output in graph.output}
        self.constants: set[str] = set()  # What does not depend on the values of any input.
        self.producers: dict[str, NodeProto] = {}
        self.consumers: dict[str, list[NodeProto]] = defaultdict(list)
        self._folder = folder
        self._sizes = sizes
        self.symbols: dict[str, None] = {}  # What --dim can set.
        self._types: dict[str, TypeProto] = {}
        self._values: dict[str, Array] = dict(known or {})
        self._stored: dict[str, TensorProto] = {}
        self._obstacles: dict[str, str] = {}  # Why a shape, or a constant's value, is unknown.
        for tensor in graph.initializer:
            self._add_constant(tensor.name, tensor)
        for sparse in graph.sparse_initializer:
            self.constants.add(sparse.values.name)
            self._describe(sparse.values.name, sparse.values.data_type, tuple(sparse.dims))
        self._add_inputs(graph)
        stated = {
            value.name: self._sized(value.type) for value in (*graph.value_info, *graph.output)
        }
        for node in self.nodes:
            self._link(node)
            if kind(node) == "Constant" and isinstance(t := attribute(node, "value"), TensorProto):
                self._add_constant(node.output[0], t)
                continue
            self._infer(node)
            for name in filter(None, node.output):
                self._complete(node, name, stated.get(name))
            self._evaluate(node)
        refuse_unknown(sizes, self.symbols)

    @property
    def opset(self) -> int:
        return self.opsets.get("", 0)

    def shape(self, name: str) -> Shape:
        shape = _fixed_shape(self._types.get(name))
        if shape is None:
            raise UncheckableError(self._obstacles.get(name, "the shape of an input is unknown"))
        return shape

    def element_type(self, name: str) -> int:
        self.shape(name)
        return self._types[name].tensor_type.elem_type

    def type_name(self, name: str) -> str:
        """Empty for a type that opcert lacks."""
        return _TYPE_NAMES.get(self.element_type(name), "")

    def operand(self, name: str) -> Operand:
        number = self.element_type(name)
        need(number in _TYPE_NAMES, f"opcert has no type {TensorProto.DataType.Name(number)}")
        constant = name in self.constants
        return Operand(_TYPE_NAMES[number], self.shape(name), constant, lambda all_: all_[name])

    def value(self, name: str) -> Array | None:
        if name in self._stored:
            self._read(name, self._stored.pop(name))
        return self._values.get(name)

    def needed_value(self, name: str) -> Array:
        value = self.value(name)
        if value is None:
            raise UncheckableError(self._obstacles.get(name, "a parameter depends on data"))
        return value

    def scalar(self, name: str) -> float | None:
        value = self._values.get(name)
        return float(value.item()) if value is not None and value.size == 1 else None

    def made_by(self, name: str, *ops: str) -> NodeProto | None:
        node = self.producers.get(name)
        return node if node is not None and kind(node) in ops else None

    def users(self, name: str) -> list[NodeProto]:
        """The nodes that read the value's elements."""
        return [node for node in self.consumers[name] if kind(node) not in ("Shape", "Size")]

    def only_use(self, name: str, *ops: str) -> NodeProto | None:
        """The value's one user, if it is one of these ops."""
        users = self.users(name)
        if name in self.outputs or len(users) != 1 or kind(users[0]) not in ops:
            return None
        return users[0]

    def _describe(self, name: str, number: int, shape: Shape) -> None:
        self._types[name] = helper.make_tensor_type_proto(number, shape)

    def _add_constant(self, name: str, tensor: TensorProto) -> None:
        self.constants.add(name)
        self._describe(name, tensor.data_type, tuple(tensor.dims))
        if math.prod(tensor.dims) > _SMALL:
            self._stored[name] = tensor
        else:
            self._read(name, tensor)

    def _read(self, name: str, tensor: TensorProto) -> None:
        external = tensor.data_location == TensorProto.EXTERNAL
        try:
            # It refuses a file outside the folder.
            self._values[name] = numpy_helper.to_array(tensor, str(self._folder))
        except Exception as error:
            if not external:
                raise ModelError(f"has a corrupt tensor '{name}': {error}") from error
            self._obstacles[name] = "it needs a constant whose external file cannot be read"

    def _add_inputs(self, graph: onnx.GraphProto) -> None:
        for value in graph.input:
            if value.name in self.constants:
                continue
            described = copy(value.type)
            for axis, dim in enumerate(described.tensor_type.shape.dim):
                if not dim.HasField("dim_value") or dim.dim_value < 0:
                    dim.dim_param = dim.dim_param or f"{value.name}.{axis}"
                    self.symbols[dim.dim_param] = None
            self._types[value.name] = self._sized(described)
        made = {name for node in graph.node for name in node.output}
        refuse_unknown([n for n in self._sizes if n.rpartition(".")[0] not in made], self.symbols)
        refuse_missing(self._sizes, self.symbols)

    def _sized(self, described: TypeProto) -> TypeProto:
        described = copy(described)
        for dim in described.tensor_type.shape.dim:
            if dim.dim_param in self._sizes:
                dim.dim_value = self._sizes[dim.dim_param]
        return described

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
        varies = node.op_type.startswith(_RANDOM) or any(a.HasField("g") for a in node.attribute)
        if (fixed and not varies) or kind(node) in ("Shape", "Size"):
            self.constants.update(node.output)

    def _infer(self, node: NodeProto) -> None:
        """One node at a time, since ONNX's own pass cannot follow most computed shapes."""
        inputs = [name for name in node.input if name]
        # What fails here leaves a shape unknown, and is reported where a layer needs that shape.
        with suppress(Exception):
            literal = _as_the_text_says(node, self)
            if outputs := contrib_outputs(literal, kind(node), self):
                for index, described in outputs.items():
                    if index < len(node.output) and node.output[index]:
                        self._describe(node.output[index], *described)
                return
            domain = "" if kind(node) == node.op_type else node.domain
            # Their shapes went uninferred until opset 16.
            least = 16 if node.op_type in ("GreaterOrEqual", "LessOrEqual") else 0
            small = [n for n in inputs if n in self._values and self._values[n].size <= _SMALL]
            self._types |= onnx.shape_inference.infer_node_outputs(
                onnx.defs.get_schema(node.op_type, max(self.opsets[domain], least), domain),
                literal,
                {name: self._types[name] for name in inputs},
                {name: numpy_helper.from_array(self._values[name]) for name in small},
                opset_imports=[helper.make_opsetid(*opset) for opset in self.opsets.items()],
            )

    def _complete(self, node: NodeProto, name: str, stated: TypeProto | None) -> None:
        """Where inference left a shape open, takes the model's word, or else the user's."""
        described = self._types.get(name)
        if _fixed_shape(described) is not None:
            return
        if stated is not None and _fixed_shape(stated) is not None:
            self._types[name] = stated
            return
        if obstacle := self._inherited_obstacle(node):
            self._obstacles[name] = obstacle
            return
        if described is None or not described.tensor_type.HasField("shape"):
            self._obstacles[name] = self._why_shapeless(node)
            return
        for axis, dim in enumerate(described.tensor_type.shape.dim):
            if dim.HasField("dim_value"):
                continue
            symbol = f"{name}.{axis}"
            self.symbols[symbol] = None
            if symbol in self._sizes:
                dim.dim_value = self._sizes[symbol]
            elif kind(node) == "NonZero":
                dim.dim_value = math.prod(self.shape(node.input[0]))
            else:
                self._obstacles[name] = f"a size depends on data; set it with --dim '{symbol}=N'"

    def _why_shapeless(self, node: NodeProto) -> str:
        if kind(node) == node.op_type and onnx.defs.has(node.op_type, self.opset):
            known = onnx.defs.get_schema(node.op_type, self.opset).attributes
            if strange := [field.name for field in node.attribute if field.name not in known]:
                return f"the attribute {strange[0]} of a {node.op_type} is not understood"
        return f"the shape that a {node.op_type} gives is unknown"

    def _inherited_obstacle(self, node: NodeProto) -> str:
        inputs = [name for name in node.input if name]
        shapeless = [name for name in inputs if _fixed_shape(self._types.get(name)) is None]
        found = [self._obstacles[name] for name in shapeless + inputs if name in self._obstacles]
        return found[0] if found else "the shape of an input is unknown" if shapeless else ""

    def _evaluate(self, node: NodeProto) -> None:
        if node.output[0] not in self.constants:
            return
        with suppress(Exception):
            if kind(node) == "Shape":
                shape = self.shape(node.input[0])[attribute(node, "start") : attribute(node, "end")]
                self._values[node.output[0]] = np.array(shape, np.int64)
            elif kind(node) == "Size":
                self._values[node.output[0]] = np.array(math.prod(self.shape(node.input[0])))
            elif all(name in self._values for name in node.input if name) and all(
                math.prod(self.shape(name)) <= _SMALL for name in node.output
            ):
                self._values.update(zip(node.output, self._run(node), strict=True))
        if node.output[0] not in self._values and (obstacle := self._inherited_obstacle(node)):
            self._obstacles.update(dict.fromkeys(node.output, obstacle))

    def _run(self, node: NodeProto) -> list[Array]:
        need(all(a.t.data_location != TensorProto.EXTERNAL for a in node.attribute), "external")
        feeds = {name: self._values[name] for name in node.input if name}
        # Given a bare node, the evaluator takes the newest opset whatever it is told.
        ends = ([onnx.ValueInfoProto(name=n) for n in names] for names in (feeds, node.output))
        graph = helper.make_graph([node], "", next(ends), next(ends))
        with np.errstate(all="ignore"):
            results = ReferenceEvaluator(graph, opsets=self.opsets).run(None, feeds)
        return [np.asarray(result) for result in results]
