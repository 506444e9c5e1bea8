"""Sorts a model's nodes into those that opcert can check and those that it cannot."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from opcert.importer import attention, linear, normalization
from opcert.importer.match import Match, need
from opcert.importer.model import Model, UncheckableError, attribute

Reader = Callable[[Match], str]


@dataclass(frozen=True)
class Layer:
    label: str  # The ONNX op.
    line: str = ""
    reason: str = ""  # Why there is no line.


def _conversion(match: Match) -> str:
    node, model = match.node, match.model
    x, y = node.input[0], node.output[0]
    if node.op_type == "DynamicQuantizeLinear":
        return match.line("quant_params", x)
    per_channel = math.prod(model.shape(node.input[1])) > 1
    along_channels = attribute(node, "axis", 1) == 1 and not attribute(node, "block_size")
    need(along_channels or not per_channel, "scales are checked along axis 1 only")
    op = "quantize" if node.op_type == "QuantizeLinear" else "dequantize"
    return match.line(op, x, ytype=match.type_of(y), per_channel=per_channel)


# Earlier passes take their nodes first, so that a product inside an attention is not a layer too.
_PASSES: list[dict[str, Reader]] = [
    {"Softmax": attention.spelled_attention, "ReduceMean": normalization.spelled_norm},
    {
        "Attention": attention.attention,
        "GroupQueryAttention": attention.group_query_attention,
        "Conv": linear.conv,
        "ConvTranspose": linear.conv_transpose,
        "Gemm": linear.gemm,
        "MatMul": linear.matmul,
        "MatMulNBits": linear.matmul_nbits,
        "QLinearConv": linear.qlinear_conv,
        "QLinearMatMul": linear.qlinear_matmul,
        "AveragePool": linear.pool,
        "GlobalAveragePool": linear.pool,
        "GlobalMaxPool": linear.pool,
        "MaxPool": linear.pool,
        "ReduceMean": normalization.spatial_mean,
        "GroupNormalization": normalization.group_norm,
        "InstanceNormalization": normalization.group_norm,
        "LayerNormalization": normalization.trailing_norm,
        "RMSNormalization": normalization.trailing_norm,
        "SimplifiedLayerNormalization": normalization.trailing_norm,
        "SkipLayerNormalization": normalization.trailing_norm,
        "SkipSimplifiedLayerNormalization": normalization.trailing_norm,
        "Softmax": normalization.softmax,
    },
    dict.fromkeys(("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"), _conversion),
]
_DOMAINS = ("", "ai.onnx", "com.microsoft")


def find_layers(model: Model) -> Iterator[Layer]:
    """In the model's order. Nodes that only compute constants and shapes are left out."""
    nodes = [node for node in model.nodes if node.output[0] not in model.constants]
    layers = {id(node): Layer(node.op_type, reason="no such op in opcert") for node in nodes}
    taken: set[int] = set()
    for readers in _PASSES:
        for node in nodes:
            if id(node) in taken or node.op_type not in readers or node.domain not in _DOMAINS:
                continue
            match = Match(model, node)
            try:
                layers[id(node)] = Layer(node.op_type, readers[node.op_type](match))
                taken.update(map(id, match.nodes))
            except UncheckableError as error:
                layers[id(node)] = Layer(node.op_type, reason=str(error))
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
                layers[id(node)] = Layer(
                    node.op_type, reason="its inputs or attributes are corrupt"
                )
    for key, layer in layers.items():
        if layer.line or key not in taken:
            yield layer
