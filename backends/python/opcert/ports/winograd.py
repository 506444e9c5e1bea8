"""For engines that choose Winograd convolution by themselves, and do not say when."""

from opcert import Call


def declare_winograd(call: Call) -> None:
    """Declares the largest tile for the convolutions that could use one."""
    if (
        call.op == "conv2d"
        and call.inputs["x"].is_float
        and call.ints("k") == (3, 3)
        and call.ints("stride") == (1, 1)
        and call.ints("dilation") == (1, 1)
        and max(call.inputs["x"].shape[1], call.outputs[0].shape[1]) > call.integer("groups")
    ):
        call.host.declare("winograd", 6)
