"""PyTorch's kernels for conv2d and fully_connected with integer weights."""

from collections.abc import Sequence

import torch

from opcert.ports.torch_ops.table import Arguments


def _channel_scales(a: Arguments) -> torch.Tensor:
    return a["w_scale"].flatten().expand(len(a["w"])).contiguous()


def weight_only_linear(a: Arguments, x: torch.Tensor) -> torch.Tensor:
    x, w, block = x.contiguous(), a["w"].contiguous(), a.integer("block")
    if not block:
        return torch._weight_int8pack_mm(x, w, _channel_scales(a))
    # A weight is (code - 8) * scale + offset, and those two are [block, channel, 2].
    codes = w.int() + 8 - a["w_zero_point"][:1, :1]
    scales = a["w_scale"].expand(len(w), -1)
    offsets = a["w_offset"].expand_as(scales) if "w_offset" in a.call else torch.zeros_like(scales)
    packed = torch._convert_weight_to_int4pack_for_cpu(codes, 2)
    return torch._weight_int4pack_mm_for_cpu(
        x, packed, block, torch.stack([scales.T, offsets.T], 2)
    )


def quantization_of(a: Arguments, name: str) -> tuple[float, int]:
    return float(a[f"{name}_scale"]), int(a[f"{name}_zero_point"])


def _weights(a: Arguments, packed: torch.Tensor) -> list[torch.Tensor | None]:
    """With their scales and zero points, and the bias, which PyTorch takes as floats."""
    scales, bias = _channel_scales(a), a.optional("bias")
    if bias is not None:
        bias = (bias.double() * scales * a["x_scale"].flatten()).float()
    return [packed, scales, torch.zeros(len(scales), dtype=torch.int64), bias]


def integer_linear(a: Arguments, x: torch.Tensor) -> torch.Tensor:
    packed = torch.ops.onednn.qlinear_prepack(a["w"].contiguous(), x.shape)
    operands = x, *quantization_of(a, "x"), *_weights(a, packed)
    y: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
        *operands, *quantization_of(a, "y"), None, "none", [], ""
    )
    return y.clamp(*a.ints("clamp"))


def integer_conv2d(a: Arguments, x: torch.Tensor, padding: Sequence[int]) -> torch.Tensor:
    geometry = a.ints("stride"), padding, a.ints("dilation"), a.integer("groups")
    packed = torch.ops.onednn.qconv_prepack(
        a["w"].contiguous(), _channel_scales(a), *quantization_of(a, "x"), *geometry, x.shape
    )
    operands = x, *quantization_of(a, "x"), *_weights(a, packed)
    y: torch.Tensor = torch.ops.onednn.qconv_pointwise(
        *operands, *geometry, *quantization_of(a, "y"), None, "none", [], ""
    )
    return y.clamp(*a.ints("clamp"))
