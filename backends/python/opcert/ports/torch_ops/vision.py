"""Convolutions, pools and resizing. What PyTorch lacks, such as uneven pads, is built around it."""

import math
from collections.abc import Callable, Sequence

import torch
from torch.nn import functional

import opcert
from opcert.ports.torch_ops.integer_weights import integer_conv2d, quantization_of
from opcert.ports.torch_ops.products import ACTIVATIONS
from opcert.ports.torch_ops.table import FUNCTIONS, Arguments, op

Kernel = Callable[..., torch.Tensor]


def sides(a: Arguments) -> list[tuple[int, int]]:
    pad = a.ints("pad")
    return list(zip(pad[: len(pad) // 2], pad[len(pad) // 2 :], strict=True))


def padded(x: torch.Tensor, amounts: Sequence[tuple[int, int]], fill: float = 0) -> torch.Tensor:
    return functional.pad(x, [amount for pair in reversed(amounts) for amount in pair], value=fill)


def even_padding(a: Arguments) -> list[int] | None:
    even = all(before == after for before, after in sides(a))
    return [before for before, _ in sides(a)] if even else None


def convolution(a: Arguments, kernel: Kernel, weight: str = "weight") -> torch.Tensor:
    padding = even_padding(a)
    x = a["x"] if padding else padded(a["x"], sides(a))
    geometry = a.ints("stride"), padding or 0, a.ints("dilation"), a.integer("groups")
    return kernel(x, a[weight], a.optional("bias"), *geometry)


def transposed(a: Arguments, kernel: Kernel, weight: str = "weight") -> torch.Tensor:
    padding = even_padding(a)
    y = kernel(
        a["x"],
        a[weight],
        a.optional("bias"),
        stride=a.ints("stride"),
        padding=padding or 0,
        output_padding=a.ints("output_padding"),
        groups=a.integer("groups"),
        dilation=a.ints("dilation"),
    )
    return y if padding else padded(y, [(-before, -after) for before, after in sides(a)])


@op
def conv1d(a: Arguments) -> torch.Tensor:
    return convolution(a, functional.conv1d)


@op
def conv2d(a: Arguments) -> torch.Tensor:
    if a["x"].is_floating_point():
        return ACTIVATIONS[a.word("act")](convolution(a, functional.conv2d, "w"))
    if padding := even_padding(a):
        return integer_conv2d(a, a["x"], padding)
    return integer_conv2d(a, padded(a["x"], sides(a), int(a["x_zero_point"])), (0, 0))


@op
def conv3d(a: Arguments) -> torch.Tensor:
    return convolution(a, functional.conv3d)


@op
def conv_transpose1d(a: Arguments) -> torch.Tensor:
    return transposed(a, functional.conv_transpose1d)


@op
def conv_transpose2d(a: Arguments) -> torch.Tensor:
    return ACTIVATIONS[a.word("act")](transposed(a, functional.conv_transpose2d, "w"))


@op
def conv_transpose3d(a: Arguments) -> torch.Tensor:
    return transposed(a, functional.conv_transpose3d)


def own_padding(a: Arguments) -> list[int] | None:
    """The padding, if PyTorch's pools take it: even, and at most half a window."""
    fits = all(2 * before <= k for (before, _), k in zip(sides(a), a.ints("k"), strict=True))
    return even_padding(a) if fits else None


def rounds_up(a: Arguments) -> bool:
    """By ONNX's text, which a reading follows, VALID ignores ceil."""
    ignored = a.call.word("reading") and a.word("pad_mode") == "valid"
    return bool(a.integer("ceil")) and not ignored


def window_reach(a: Arguments, x: torch.Tensor, fill: float) -> torch.Tensor:
    """Pads or cuts the ends of an image that has its padding, to end with the last window."""
    steps = zip(
        a.call.outputs[0].shape[2:], a.ints("stride"), a.ints("k"), a.ints("dilation"), strict=True
    )
    ends = [(count - 1) * stride + (k - 1) * dilation + 1 for count, stride, k, dilation in steps]
    return padded(x, [(0, end - size) for end, size in zip(ends, x.shape[2:], strict=True)], fill)


def max_pool(a: Arguments, kernel: Kernel) -> torch.Tensor:
    k, stride, dilation = a.ints("k"), a.ints("stride"), a.ints("dilation")
    if (padding := own_padding(a)) is not None:
        return kernel(a["x"], k, stride, padding, dilation, ceil_mode=rounds_up(a))
    x = window_reach(a, padded(a["x"], sides(a), -math.inf), -math.inf)
    return kernel(x, k, stride, 0, dilation)


def avg_pool(a: Arguments, kernel: Kernel, convolve: Kernel) -> torch.Tensor:
    x, k, stride, dilation = a["x"], a.ints("k"), a.ints("stride"), a.ints("dilation")
    padding = own_padding(a)
    holds_window = all(size >= taps for size, taps in zip(x.shape[2:], k, strict=True))
    if padding is not None and max(dilation) == 1 and (holds_window or len(k) < 3):
        return kernel(x, k, stride, padding, rounds_up(a), bool(a.integer("count_pad")))

    def sums(image: torch.Tensor, fill: float) -> torch.Tensor:
        planes = window_reach(a, padded(image, sides(a), fill), 0).flatten(0, 1).unsqueeze(1)
        summed = convolve(planes, x.new_ones(1, 1, *k), None, stride, 0, dilation)
        return summed.reshape(*image.shape[:2], *summed.shape[2:])

    return sums(x, 0) / sums(torch.ones_like(x[:1, :1]), a.integer("count_pad"))


@op
def maxpool1d(a: Arguments) -> torch.Tensor:
    return max_pool(a, functional.max_pool1d)


@op
def maxpool2d(a: Arguments) -> torch.Tensor:
    return max_pool(a, functional.max_pool2d)


@op
def maxpool3d(a: Arguments) -> torch.Tensor:
    return max_pool(a, functional.max_pool3d)


@op
def avgpool1d(a: Arguments) -> torch.Tensor:
    return avg_pool(a, functional.avg_pool1d, functional.conv1d)


@op
def avgpool2d(a: Arguments) -> torch.Tensor:
    def of_codes(x: torch.Tensor, *window: object) -> torch.Tensor:
        quantized = torch._make_per_tensor_quantized_tensor(x, *quantization_of(a, "x"))
        y: torch.Tensor = torch.ops.aten.avg_pool2d(quantized, *window)
        return y.int_repr()

    kernel = functional.avg_pool2d if a["x"].is_floating_point() else of_codes
    return avg_pool(a, kernel, functional.conv2d)


@op
def avgpool3d(a: Arguments) -> torch.Tensor:
    return avg_pool(a, functional.avg_pool3d, functional.conv3d)


@op
def adaptive_avgpool2d(a: Arguments) -> torch.Tensor:
    return functional.adaptive_avg_pool2d(a["x"], (a.integer("oh"), a.integer("ow")))


@op
def adaptive_maxpool2d(a: Arguments) -> torch.Tensor:
    largest: torch.Tensor = functional.adaptive_max_pool2d(
        a["x"], (a.integer("oh"), a.integer("ow"))
    )
    return largest


def resize(a: Arguments) -> torch.Tensor:
    interpolate: Callable[..., torch.Tensor] = a.compile(functional.interpolate)
    x, mode, coordinates = a["x"], a.word("mode"), a.word("coordinates")
    size = a.call.outputs[0].shape[2:]
    sized = [a.integer("oh") > 0, a.integer("ow") > 0]
    scales = (a.real("scale_h"), a.real("scale_w"))
    # Without a lone output, or without a scale, these are half_pixel.
    if coordinates == ("pytorch_half_pixel" if min(size) > 1 else None) or (
        coordinates == "half_pixel_symmetric" and all(sized)
    ):
        coordinates = "half_pixel"
    corners = None if mode == "nearest" else coordinates == "align_corners"
    if mode == "nearest":
        names = {
            ("asymmetric", "floor"): mode,
            ("half_pixel", "round_prefer_ceil"): "nearest-exact",
        }
        opcert.require((coordinates, a.word("rounding")) in names, "this rounding")
        mode = names[coordinates, a.word("rounding")]
    else:
        opcert.require(coordinates in ("half_pixel", "align_corners"), "these coordinates")
        usual = a.real("cubic_a") == -0.75 and not a.integer("exclude_outside")
        opcert.require(mode == "linear" or usual, "this cubic")
        mode = f"bi{mode}"
    if all(sized):
        return interpolate(x, size, None, mode, corners)
    opcert.require(not any(sized), "a size for one axis and a scale for the other")
    # PyTorch copies an axis whose size stays, and may repeat one that doubles, whatever the scale.
    for old, new, scale in zip(x.shape[2:], size, scales, strict=True):
        opcert.require(new not in (old, 2 * old) or new == old * scale, "this scale")
    return interpolate(x, None, scales, mode, corners)


# Only its last step is compiled, since compiled code cannot refuse a case.
FUNCTIONS["resize"] = resize


@op
def lrn(a: Arguments) -> torch.Tensor:
    # PyTorch's even windows reach further back, and ONNX's further on.
    settings = a.integer("size"), a.real("alpha"), a.real("beta"), a.real("bias")
    return functional.local_response_norm(a["x"].flip(1), *settings).flip(1)
