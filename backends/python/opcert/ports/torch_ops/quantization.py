"""Casts and quantization. Every rounding is PyTorch's, or that of ml_dtypes."""

import ml_dtypes
import numpy as np
import torch
from torch.nn import functional

from opcert.ports.torch_ops.table import DTYPES, Arguments, op

Pair = tuple[torch.Tensor, torch.Tensor]

_QUANTIZED = {"u8": torch.quint8, "s8": torch.qint8}
# PyTorch does not convert to these.
_NIBBLES = {"u4": ml_dtypes.uint4, "s4": ml_dtypes.int4, "e2m1": ml_dtypes.float4_e2m1fn}


def _converted(x: torch.Tensor, type_name: str) -> torch.Tensor:
    if type_name in _NIBBLES:
        with np.errstate(invalid="ignore", over="ignore"):
            return torch.from_numpy(x.numpy().astype(_NIBBLES[type_name]).astype(np.float32))
    converted = x.to(DTYPES[type_name])
    return converted.float() if converted.is_floating_point() else converted


def _limits(type_name: str) -> tuple[float, float]:
    """The largest value, and the distance from 1 to the next."""
    if type_name == "s8":
        return torch.iinfo(torch.int8).max, 1
    if type_name in _NIBBLES:
        nibble = ml_dtypes.finfo(_NIBBLES[type_name])  # type: ignore[no-untyped-call]
        return float(nibble.max), float(nibble.eps)
    byte = torch.finfo(DTYPES[type_name])
    return byte.max, byte.eps


def _codes(a: Arguments, steps: torch.Tensor, top: float) -> torch.Tensor:
    steps = steps.clamp(-top, top)
    type_name = a.call.outputs[0].type
    return _converted(steps.round() if type_name == "s8" else steps, type_name)


def _top(a: Arguments) -> float:
    return 224 if a.integer("reduced_range") else _limits(a.call.outputs[0].type)[0]


def _over_tiles(a: Arguments, scale: torch.Tensor) -> torch.Tensor:
    rows = torch.arange(a.integer("m")) // a.integer("block_rows")
    columns = torch.arange(a.integer("n")) // a.integer("block")
    return scale.index_select(-2, rows).index_select(-1, columns)


@op
def cast(a: Arguments) -> torch.Tensor:
    return _converted(a["x"], a.call.outputs[0].type)


@op
def quantize(a: Arguments) -> torch.Tensor:
    x, scale, zero = a["x"], a["y_scale"], a["y_zero_point"]
    kind = _QUANTIZED[a.call.outputs[0].type]
    if scale.numel() > 1:
        return torch.quantize_per_channel(x, scale.double(), zero.long(), 1, kind).int_repr()
    return torch.quantize_per_tensor(x, float(scale), int(zero), kind).int_repr()


@op
def dequantize(a: Arguments) -> torch.Tensor:
    x, scale, zero = a["x"], a["x_scale"], a["x_zero_point"]
    if scale.numel() > 1:
        return torch._make_per_channel_quantized_tensor(
            x, scale.double(), zero.long(), 1
        ).dequantize()
    return torch._make_per_tensor_quantized_tensor(x, float(scale), int(zero)).dequantize()


@op
def quant_params(a: Arguments) -> Pair:
    scale, zero_point = torch._choose_qparams_per_tensor(a["x"])
    return torch.tensor(scale), torch.tensor(zero_point)


@op
def quantize_per_tensor(a: Arguments) -> Pair:
    largest = a["x"].abs().max().clamp(min=1e-12)
    return _codes(a, a["x"] * (_top(a) / largest), _top(a)), largest / _top(a)


@op
def quantize_per_token(a: Arguments) -> Pair:
    largest = a["x"].abs().amax(-1, keepdim=True).clamp(max=a.optional("upper"), min=torch.zeros(1))
    scale = (largest / _top(a)).clamp(min=1 / (512 * _top(a)))
    return _codes(a, a["x"] / scale, _top(a)), scale


@op
def quantize_per_block(a: Arguments) -> Pair:
    x = a["x"]
    m, n = x.shape[-2:]
    tile = (min(a.integer("block_rows"), m), min(a.integer("block"), n))
    largest = functional.max_pool2d(x.abs().reshape(-1, m, n), tile, ceil_mode=True)
    scale = largest.reshape(a.call.outputs[1].shape).clamp(min=1e-4) / _top(a)
    if a.integer("power_of_two"):
        scale = scale.log2().ceil().exp2()
    return _codes(a, x / _over_tiles(a, scale), _top(a)), scale


@op
def dequantize_per_token(a: Arguments) -> torch.Tensor:
    return a["x"] * a["scale"]


@op
def dequantize_per_block(a: Arguments) -> torch.Tensor:
    return a["x"] * _over_tiles(a, a["scale"])


@op
def quantize_mx(a: Arguments) -> Pair:
    top, eps = _limits(a.call.outputs[0].type)
    largest = a["x"].unflatten(-1, (-1, 32)).abs().amax(-1)
    top_exponent = np.floor(np.log2(top))
    fraction, exponent = torch.frexp(largest)
    rounded = torch.ldexp((fraction * 2 / eps).round() * eps / 2, exponent)
    exponents = {
        "floor": largest.log2().floor() - top_exponent,
        "ceil": largest.log2().ceil() - top_exponent,
        "rceil": (largest / top).log2().ceil(),
        "even": rounded.log2().floor() - top_exponent,
    }
    scale = exponents.get(a.word("rule"), exponents["ceil"]).clamp(-127, 127).exp2()
    return _codes(a, a["x"] / scale.repeat_interleave(32, -1), top), scale


@op
def dequantize_mx(a: Arguments) -> torch.Tensor:
    return a["x"] * a["scale"].repeat_interleave(32, -1)


@op
def quantize_nvfp4(a: Arguments) -> Pair:
    largest = a["x"].unflatten(-1, (-1, 16)).abs().amax(-1)
    scale = _converted((largest / 6 * a["global_scale"]).clamp(2**-6, 448), "e4m3fn")
    return _codes(a, a["x"] * (a["global_scale"] / scale).repeat_interleave(16, -1), 6), scale


@op
def dequantize_nvfp4(a: Arguments) -> torch.Tensor:
    return a["x"] * a["scale"].repeat_interleave(16, -1) / a["global_scale"]
