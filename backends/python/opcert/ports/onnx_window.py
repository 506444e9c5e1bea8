"""The attributes of a sliding window, as ONNX names them."""

from typing import Any

from opcert import Call
from opcert.ports.onnx_graph import Graph


def _auto_pad_differs(call: Call) -> bool:
    """Whether ONNX's text for this auto_pad may give another size than a call without a reading."""
    if call.op != "conv_transpose2d":
        return call.word("pad_mode") == "valid" and bool(call.integer("ceil"))
    names = ("k", "dilation", "output_padding", "stride")
    return any((k - 1) * d + 1 + o < s for k, d, o, s in zip(*map(call.ints, names), strict=True))


def window_fields(graph: Graph) -> dict[str, Any]:
    """Also frees the batch and image sizes of x, which must be in the graph already."""
    call = graph.call
    reading = call.word("reading")
    # The first opset that drops a window which starts in the padding.
    if reading == "opset22" or (call.integer("ceil") and not reading):
        graph.opset = 22
    fields: dict[str, Any] = {"kernel_shape": call.ints("k"), "strides": call.ints("stride")}
    if call.ints("dilation") != (1, 1):
        fields["dilations"] = call.ints("dilation")
    graph.fed["x"] = ("n", call.inputs["x"].shape[1], "h", "w")
    graph.resizable_with = tuple(name for name in call.attributes if name != "pad")
    if call.word("pad_mode") == "explicit" or (not reading and _auto_pad_differs(call)):
        graph.resizable_with += ("pad",)
        return {**fields, "pads": call.ints("pad")}
    return {**fields, "auto_pad": call.word("pad_mode").upper()}
