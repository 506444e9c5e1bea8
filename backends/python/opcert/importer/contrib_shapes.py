"""The outputs of ONNX Runtime's own operators, which ONNX cannot infer."""

from collections.abc import Sequence
from typing import Protocol

import onnx
from onnx import NodeProto, TensorProto, helper

from opcert.importer.node import attribute, input_name
from opcert.importer.operand import Shape
from opcert.onnx_table import CONTRIB

Outputs = dict[int, tuple[int, Shape]]  # The element type and the shape, by position.

# The outputs that have the shape of the first input. It writes the norms into older opsets too.
_LIKE_THE_INPUT = {
    "Gelu": (0,),
    "LayerNormalization": (0,),
    "SimplifiedLayerNormalization": (0,),
    "ms.BiasGelu": (0,),
    "ms.BiasSoftmax": (0,),
    "ms.FastGelu": (0,),
    "ms.QLinearLeakyRelu": (0,),
    "ms.QLinearSigmoid": (0,),
    "ms.QLinearSoftmax": (0,),
    "ms.QuickGelu": (0,),
    "ms.RotaryEmbedding": (0,),
    "ms.SkipLayerNormalization": (0, 3),
    "ms.SkipSimplifiedLayerNormalization": (0, 3),
}
# A standard op with the same output shape, and which inputs it takes.
_LIKE_AN_OP = {
    "QLinearConv": ("Conv", 0, 3),
    "ms.DynamicQuantizeMatMul": ("MatMul", 0, 1),
    "ms.FusedConv": ("Conv", 0, 1),
    "ms.FusedGemm": ("Gemm", 0, 1),
    "ms.MatMulIntegerToFloat": ("MatMul", 0, 1),
    "ms.NhwcMaxPool": ("MaxPool", 0),
    "ms.QGemm": ("Gemm", 0, 3),
    "ms.QLinearAdd": ("Add", 0, 3),
    "ms.QLinearAveragePool": ("AveragePool", 0),
    "ms.QLinearGlobalAveragePool": ("GlobalAveragePool", 0),
    "ms.QLinearMul": ("Mul", 0, 3),
}
_ATTENTIONS = ("ms.Attention", "ms.GroupQueryAttention", "ms.MultiHeadAttention", "ms.QAttention")


class Described(Protocol):
    def shape(self, name: str) -> Shape: ...
    def element_type(self, name: str) -> int: ...


def _standard_shape(op: str, node: NodeProto, shapes: Sequence[Shape]) -> Shape:
    schema = onnx.defs.get_schema(op, 22)
    types = {
        f"x{i}": helper.make_tensor_type_proto(TensorProto.FLOAT, shape)
        for i, shape in enumerate(shapes)
    }
    fields = [field for field in node.attribute if field.name in schema.attributes]
    stand_in = NodeProto(op_type=op, input=types, output=["y"], attribute=fields)
    y = onnx.shape_inference.infer_node_outputs(schema, stand_in, types)["y"]
    return tuple(dim.dim_value for dim in y.tensor_type.shape.dim)


def _like_an_op(node: NodeProto, kind: str, model: Described) -> Outputs:
    op, *taken = _LIKE_AN_OP[kind]
    x, *rest = (model.shape(node.input[int(i)]) for i in taken)
    last = attribute(node, "channels_last", kind == "ms.NhwcMaxPool")
    y = _standard_shape(str(op), node, [(x[0], x[-1], *x[1:-1]) if last else x, *rest])
    typed_by = {"ms.MatMulIntegerToFloat": 2, "QLinearConv": 7}.get(kind, 0)
    if kind == "ms.QGemm":
        typed_by = 8 if input_name(node, 8) else 1
    return {0: (model.element_type(node.input[typed_by]), (y[0], *y[2:], y[1]) if last else y)}


def _attention(node: NodeProto, kind: str, model: Described) -> Outputs:
    def shape(index: int) -> Shape:
        return model.shape(node.input[index])

    batch, length, width = shape(0)
    heads = kv_heads = attribute(node, "num_heads")
    number = model.element_type(node.input[2 if kind == "ms.QAttention" else 0])
    if kind in ("ms.Attention", "ms.QAttention"):
        width = attribute(node, "qkv_hidden_sizes", [shape(1)[1] // 3])[-1]
        cache = 4 if kind == "ms.Attention" else 8
        past = shape(cache)[3] if input_name(node, cache) else 0
        present = (2, batch, heads, past + length, width // heads)
        return {0: (number, (batch, length, width)), 1: (number, present)}
    if kind == "ms.GroupQueryAttention":
        kv_heads, cache, keys = attribute(node, "kv_num_heads"), 3, length
        depth = vdim = width // (heads + (0 if input_name(node, 1) else 2 * kv_heads))
    else:
        cache, keys, depth = 6, shape(2)[-2], width // heads
        vdim = shape(2)[-1] // (heads if len(shape(2)) == 3 else 1)
    keys += shape(cache)[2] if input_name(node, cache) else 0
    return {
        0: (number, (batch, length, heads * vdim)),
        1: (number, (batch, kv_heads, keys, depth)),
        2: (number, (batch, kv_heads, keys, vdim)),
    }


def _fused_matmul(node: NodeProto, model: Described) -> Shape:
    def oriented(index: int, side: str) -> Shape:
        shape = model.shape(node.input[index])
        if attribute(node, f"transBatch{side}"):
            shape = (*shape[1:-1], shape[0], shape[-1])
        return (*shape[:-2], *shape[-2:][::-1]) if attribute(node, f"trans{side}") else shape

    return _standard_shape("MatMul", node, [oriented(0, "A"), oriented(1, "B")])


def contrib_outputs(node: NodeProto, kind: str, model: Described) -> Outputs:
    """Empty for a node that is not one of them."""
    if kind in _LIKE_AN_OP:
        return _like_an_op(node, kind, model)
    if kind not in _LIKE_THE_INPUT and node.domain != CONTRIB:
        return {}
    number, x = model.element_type(node.input[0]), model.shape(node.input[0])
    if kind in _LIKE_THE_INPUT:
        return dict.fromkeys(_LIKE_THE_INPUT[kind], (number, x))
    if kind in _ATTENTIONS:
        return _attention(node, kind, model)
    match kind:
        case "QuantizeLinear":
            zero_point = input_name(node, 2)
            return {0: (model.element_type(zero_point) if zero_point else TensorProto.UINT8, x)}
        case "DequantizeLinear":
            return {0: (model.element_type(node.input[1]), x)}
        case "ms.FusedMatMul":
            return {0: (number, _fused_matmul(node, model))}
        case "ms.MatMulNBits":
            return {0: (number, (*x[:-1], attribute(node, "N")))}
        case "ms.EmbedLayerNormalization":
            y = model.element_type(node.input[2]), (*x, model.shape(node.input[2])[1])
            return {0: y, 1: (TensorProto.INT32, x[:1]), 2: y}
        case "ms.QLinearConcat":
            parts = [model.shape(name) for name in node.input[2::3]]
            axis = attribute(node, "axis") % len(parts[0])
            shape = (*parts[0][:axis], sum(part[axis] for part in parts), *parts[0][axis + 1 :])
            return {0: (model.element_type(node.input[2]), shape)}
    return {}
