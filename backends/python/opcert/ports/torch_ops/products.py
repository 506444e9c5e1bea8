"""Matrix products: plain, with epilogues, and quantized. The `gguf` package decodes GGUF blocks."""

from collections.abc import Callable

import gguf
import numpy as np
import torch
from torch.nn import functional

from opcert.ports.torch_ops.integer_weights import integer_linear, weight_only_linear
from opcert.ports.torch_ops.table import DTYPES, Arguments, dense, op

ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "none": lambda h: h,
    "relu": functional.relu,
    "relu6": functional.relu6,
    "gelu": functional.gelu,
    "gelu_tanh": lambda h: functional.gelu(h, approximate="tanh"),
    "silu": functional.silu,
}


@op
def fully_connected(a: Arguments) -> torch.Tensor:
    x, bias = a["x"].flatten(1), a.optional("bias")
    if not x.is_floating_point():
        return integer_linear(a, x)
    if "w_scale" in a.call:
        y = weight_only_linear(a, x)
        y = y if bias is None else y + bias
    else:
        y = functional.linear(x, a["w"], bias)
    return ACTIVATIONS[a.word("act")](y)


@op
def matmul(a: Arguments) -> torch.Tensor:
    x, w = (a[name].mT if a.integer(f"transpose_{name}") else a[name] for name in "xw")
    return x @ w


@op
def fused_matmul(a: Arguments) -> torch.Tensor:
    bias = a["bias"] if "bias" in a.call else torch.zeros((), dtype=a.real_type)
    y = ACTIVATIONS[a.word("act")](torch.addmm(bias, a["x"], a["w"].T, alpha=a.real("alpha")))
    return y + a["residual"] if "residual" in a.call else y


@op
def gated_matmul(a: Arguments) -> torch.Tensor:
    gate = ACTIVATIONS[a.word("act")](functional.linear(a["x"], a["gate"]))
    return gate * functional.linear(a["x"], a["up"])


def dequantized(a: Arguments, name: str, rows: int, columns: int) -> torch.Tensor:
    """One scale is for so many rows and columns, or for all if there is only one that way."""
    values = a[name].to(a.real_type)
    if f"{name}_zero_point" in a.call:
        values = values - a[f"{name}_zero_point"][:, None]
    if f"{name}_scale" not in a.call:
        return values
    scales = a[f"{name}_scale"]
    if f"{name}_tensor_scale" in a.call:
        scales = scales * a[f"{name}_tensor_scale"]
    scales = scales.repeat_interleave(rows, 0).repeat_interleave(columns, 1)
    return values * scales[: values.shape[0], : values.shape[1]]


def scaled_linear(a: Arguments, rows: int = 1, columns: int = 1) -> torch.Tensor:
    x = dequantized(a, "x", 1, columns)
    return functional.linear(x, dequantized(a, "w", rows, columns), a.optional("bias"))


@op
def fp8_matmul(a: Arguments) -> torch.Tensor:
    x_type, w_type = (a.call.inputs[name].type for name in "xw")
    if a.widened_to == torch.float64 or x_type.endswith("fnuz"):
        return scaled_linear(a)
    x_scale, w_scale = a["x_scale"], a["w_scale"].T
    if x_scale.numel() > 1 or w_scale.numel() > 1:
        x_scale, w_scale = x_scale.expand(a.integer("m"), 1), w_scale.expand(1, a.integer("n"))
    x, w = dense(a["x"].to(DTYPES[x_type])), dense(a["w"].to(DTYPES[w_type]))
    scales = dense(x_scale), dense(w_scale)
    return torch._scaled_mm(x, w.T, *scales, a.optional("bias"), out_dtype=a.real_type)


@op
def int8_matmul(a: Arguments) -> torch.Tensor:
    sums = torch._int_mm(a["x"].to(torch.int8), a["w"].to(torch.int8).T).long()
    if "x_zero_point" in a.call:
        sums -= torch.outer(a["x_zero_point"], a["w"].sum(1))
    y = sums * a["x_scale"] * a["w_scale"].T
    return y + a["bias"] if "bias" in a.call else y


@op
def block_scaled_matmul(a: Arguments) -> torch.Tensor:
    return scaled_linear(a, a.integer("block_n"), a.integer("block_k"))


@op
def fp8_weight_matmul(a: Arguments) -> torch.Tensor:
    return scaled_linear(a, 128, 128) if a.word("w_scaling") == "block" else scaled_linear(a)


@op
def mx_matmul(a: Arguments) -> torch.Tensor:
    return scaled_linear(a, columns=32)


@op
def mx_weight_matmul(a: Arguments) -> torch.Tensor:
    return scaled_linear(a, columns=32)


@op
def nvfp4_matmul(a: Arguments) -> torch.Tensor:
    return scaled_linear(a, columns=16)


@op
def nvfp4_weight_matmul(a: Arguments) -> torch.Tensor:
    return scaled_linear(a, columns=16)


def gguf_weights(a: Arguments) -> torch.Tensor:
    block_type = gguf.GGMLQuantizationType[a.call.inputs["w"].type.upper()]
    values = gguf.dequantize(np.array(a.call["w"], dtype=np.uint8), block_type)
    return torch.from_numpy(values).to(a.real_type)


@op
def gguf_dequantize(a: Arguments) -> torch.Tensor:
    return gguf_weights(a)


@op
def gguf_matmul(a: Arguments) -> torch.Tensor:
    return functional.linear(a["x"], gguf_weights(a))


@op
def gguf_get_rows(a: Arguments) -> torch.Tensor:
    return functional.embedding(a["rows"], gguf_weights(a))
