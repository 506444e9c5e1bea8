"""A file of torch.export.save, as an ONNX graph whose shapes are all stated.

Only the archive's JSON is read: it needs no PyTorch, unpickles nothing, and has no weights.
"""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

from opcert.importer.aten_ops import OPS, Call
from opcert.importer.errors import ModelError, UncheckableError, need
from opcert.importer.node import ATEN_DOMAIN
from opcert.importer.sizes import refuse_unknown

_SCHEMA = 8
_TYPES = {
    1: TensorProto.UINT8,
    2: TensorProto.INT8,
    3: TensorProto.INT16,
    4: TensorProto.INT32,
    5: TensorProto.INT64,
    6: TensorProto.FLOAT16,
    7: TensorProto.FLOAT,
    8: TensorProto.DOUBLE,
    12: TensorProto.BOOL,
    13: TensorProto.BFLOAT16,
    29: TensorProto.FLOAT8E4M3FN,
    30: TensorProto.FLOAT8E5M2,
}


def _size(size: Mapping[str, Any]) -> int | None:
    """A symbolic size is that of the example. One that depends on data has none."""
    known = size if "as_int" in size else size["as_expr"].get("hint") or {}
    return known.get("as_int")


def _argument(given: Mapping[str, Any], sizes: Mapping[str, Any]) -> Any:
    """A tensor is its name."""
    ((form, value),) = given.items()
    match form:
        case "as_none":
            return None
        case "as_tensor":
            return value["name"]
        case "as_tensors":
            return [tensor["name"] for tensor in value]
        case "as_name":
            return _size(sizes[value]) if value in sizes else value
        case "as_sym_int" | "as_optional_tensor":
            return _argument(value, sizes)
        case "as_sym_ints" | "as_optional_tensors":
            return [_argument(item, sizes) for item in value]
        case "as_float":
            return float(value)
    return value


def _tensors(arguments: list[Mapping[str, Any]]) -> list[str]:
    chosen = [_argument(a, {}) for a in arguments if "tensor" in next(iter(a))]
    return [name for a in chosen for name in (a if isinstance(a, list) else [a]) if name]


def _translate(node: Mapping[str, Any], graph: onnx.GraphProto, call: Call) -> None:
    name = node["target"].removeprefix("torch.ops.")
    op = name.removeprefix("aten.").partition(".")[0]
    op = op if op.endswith("__") else op.removesuffix("_")
    try:
        need(op in OPS and name.startswith("aten."), "no such op in opcert")
        OPS[op](call)
        call.check_understood()
    except UncheckableError as error:
        reason = str(error)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        reason = "this form of it is not understood"
    else:
        graph.initializer.extend(call.constants)
        graph.node.extend(call.nodes)
        return
    inputs = _tensors([argument["arg"] for argument in node["inputs"]])
    graph.node.append(helper.make_node(name, inputs, call.results, domain=ATEN_DOMAIN, skip=reason))


def _convert(module: Mapping[str, Any]) -> onnx.GraphProto:
    source, graph = module["graph"], onnx.GraphProto(name="exported")
    tensors = {
        name: (_TYPES.get(meta["dtype"], TensorProto.UNDEFINED), [*map(_size, meta["sizes"])])
        for name, meta in source["tensor_values"].items()
    }
    described = {name: helper.make_tensor_value_info(name, *meta) for name, meta in tensors.items()}
    specs = module["signature"]["input_specs"]
    fed = _tensors([spec["user_input"]["arg"] for spec in specs if "user_input" in spec])
    for name in _tensors(source["inputs"]):
        if name in fed:
            graph.input.append(described[name])
        else:
            weight = graph.initializer.add(name=name, data_type=tensors[name][0])
            weight.dims.extend(size or 0 for size in tensors[name][1])
            weight.data_location = TensorProto.EXTERNAL
    graph.value_info.extend(described.values())
    graph.output.extend(described[name] for name in _tensors(source["outputs"]))
    for node in source["nodes"]:
        # The rest compute sizes, or assert them.
        if results := _tensors(node["outputs"]):
            sizes = source["sym_int_values"]
            arguments = {a["name"]: _argument(a["arg"], sizes) for a in node["inputs"]}
            _translate(node, graph, Call(arguments, results, tensors))
    _bypass_copies(graph)
    return graph


def _bypass_copies(graph: onnx.GraphProto) -> None:
    """A conversion that changes nothing would hide a spelled-out norm."""
    sources: dict[str, str] = {}
    for node in graph.node:
        node.input[:] = [sources.get(name, name) for name in node.input]
        if node.op_type == "Identity":
            sources[node.output[0]] = node.input[0]
    returned = {output.name for output in graph.output}
    kept = [n for n in graph.node if n.output[0] not in sources or n.output[0] in returned]
    del graph.node[:]
    graph.node.extend(kept)


def load_exported(path: Path, sizes: Mapping[str, int]) -> onnx.ModelProto:
    refuse_unknown(sizes, [])
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith("/models/model.json")]
            if not names:
                raise ModelError("is an archive, but not one of torch.export.save")
            program = json.loads(archive.read(names[0]))
        if (major := program["schema_version"]["major"]) != _SCHEMA:
            raise ModelError(f"has torch.export's schema {major}, and opcert reads {_SCHEMA}")
        graph = _convert(program["graph_module"])
    except (zipfile.BadZipFile, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"is an archive that is cut short or corrupt: {error!r}") from error
    opsets = [helper.make_opsetid("", 24), helper.make_opsetid(ATEN_DOMAIN, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=11)
