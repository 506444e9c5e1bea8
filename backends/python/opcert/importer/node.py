"""Reading one ONNX node."""

from typing import Any

from onnx import NodeProto, helper

from opcert.onnx_table import CONTRIB

# Of a PyTorch op that no ONNX node stands for. Its attribute `skip` says why.
ATEN_DOMAIN = "aten"
# ONNX Runtime has its own copies of these, with the same meaning.
_COPIED = ("DequantizeLinear", "Gelu", "QLinearConv", "QuantizeLinear")


def kind(node: NodeProto) -> str:
    """The op, with `ms.` before those that ONNX Runtime contributes."""
    if node.domain in ("", "ai.onnx") or (node.domain == CONTRIB and node.op_type in _COPIED):
        return node.op_type
    return f"{'ms' if node.domain == CONTRIB else node.domain + ':'}.{node.op_type}"


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    for candidate in node.attribute:
        if candidate.name == name:
            value = helper.get_attribute_value(candidate)
            return value.decode(errors="replace") if isinstance(value, bytes) else value
    return default


def input_name(node: NodeProto, index: int) -> str:
    """Empty for an optional input that is absent."""
    return node.input[index] if index < len(node.input) else ""
