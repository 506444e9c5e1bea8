"""The attributes of a sliding window, as ONNX names them."""

from typing import Any

from opcert.ports.onnx_graph import Graph


def window_fields(graph: Graph, explicit: bool = False) -> dict[str, Any]:
    """Also frees the batch and image sizes of x, which must be in the graph already."""
    call = graph.call
    fields: dict[str, Any] = {"kernel_shape": call.ints("k"), "strides": call.ints("stride")}
    if call.ints("dilation") != (1, 1):
        fields["dilations"] = call.ints("dilation")
    graph.fed["x"] = ("n", call.inputs["x"].shape[1], "h", "w")
    graph.resizable_with = tuple(name for name in call.attributes if name != "pad")
    if explicit or call.word("pad_mode") == "explicit":
        graph.resizable_with += ("pad",)
        return {**fields, "pads": call.ints("pad")}
    return {**fields, "auto_pad": call.word("pad_mode").upper()}
