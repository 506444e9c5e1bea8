"""The cases that PyTorch's ops take. They hold from PyTorch 2.11 on."""

from collections.abc import Iterator

from torch.nn.attention import SDPBackend

from opcert.ports.torch_variants.op_sets import ATTENTION, FLASH, ops_of
from opcert.ports.torch_variants.variant import Variant

_FLOATS = "type in [f32, f16, bf16]"
_SIXTEEN_BITS = "type in [f16, bf16]"
_LAYOUTS = "layout != nc4hw4"
# PyTorch drops a last window that starts past the input, as opset 22 does.
_NO_EMPTY_WINDOW = "not (reading == opset21 and disputed and pad_mode == explicit)"


def _pool_padding(axes: int) -> str:
    """The same on both sides, and at most half a window."""
    return " and ".join(
        f"pad[{axis}] == pad[{axis + axes}] and 2 * pad[{axis}] <= k[{axis}]"
        for axis in range(axes)
    )


_RESIZE = (
    "mode != nearest or coordinates == asymmetric and rounding == floor"
    " or coordinates == half_pixel and rounding == round_prefer_ceil",
    "mode == nearest or coordinates in [half_pixel, align_corners]",
    "mode != cubic or cubic_a == -0.75 and not exclude_outside",
    "oh > 0 and ow > 0 or oh == 0 and ow == 0",
)

_EVERYWHERE: dict[str, tuple[str, ...]] = {
    "conv2d": (_LAYOUTS,),
    "conv_transpose2d": (_LAYOUTS, "not pad < 0"),
    "maxpool1d": (_pool_padding(1),),
    "maxpool2d": (_pool_padding(2), _LAYOUTS, _NO_EMPTY_WINDOW),
    "maxpool3d": (_pool_padding(3),),
    "maxpool2d_backward": (_pool_padding(2),),
    "avgpool1d": (_pool_padding(1), "dilation == 1"),
    "avgpool2d": (_pool_padding(2), "dilation == 1", _LAYOUTS, _NO_EMPTY_WINDOW),
    "avgpool3d": (_pool_padding(3), "dilation == 1", "k[0] <= d and k[1] <= h and k[2] <= w"),
    "avgpool2d_backward": (_pool_padding(2), "dilation == 1"),
    "resize": _RESIZE,
    "group_norm": (_LAYOUTS,),
    "batch_norm": ("ptype in [f32, type]",),
    "batch_norm_training": ("ptype in [f32, type]", "unbiased"),
    "fully_connected": (_LAYOUTS,),
    "matmul": ("wtype == type",),
    "fused_matmul": ("outtype == type",),
    "fp8_matmul": ("type in [e4m3fn, e5m2] and wtype in [e4m3fn, e5m2]",),
    # Rows of whole 16 bytes.
    "grouped_matmul": ("k % 8 == 0 and n % 8 == 0 and not view_x and not view_w",),
    "l2_norm": ("eps_by == max",),
    "lstm_cell": ("not peephole and not clip",),
    "gru_cell": ("linear_before_reset and not clip",),
    "cast": ("type not in [u4, s4, e2m1] and outtype not in [u4, s4, e2m1]",),
    "quantize": ("type == f32", _LAYOUTS),
    "quant_params": ("ytype == u8", "not special == nan"),
    "dequantize": ("ytype == f32", _LAYOUTS),
    "pad": ("mode != wrap or max(front, back) <= d and max(top, bottom) <= h",
            "mode != wrap or max(left, right) <= w"),
}  # fmt: skip

# The second is built on the first.
_ON_CPU: dict[str, tuple[str, ...]] = {"avgpool3d": ("type == f32",), "lrn": ("type == f32",)}

_ON_CUDA: dict[str, tuple[str, ...]] = {
    "maxpool2d": (_FLOATS,),
    "int8_matmul": ("m > 16 and k % 8 == 0 and n % 8 == 0 and not view_x and not view_w",),
    "fp8_matmul": (
        "k % 16 == 0 and n % 16 == 0",
        "type == e4m3fn or wtype == e4m3fn",
        "outtype != f32 or not bias",
        "x_scaling == tensor and w_scaling == tensor or outtype == bf16 and wtype == e4m3fn",
    ),
    "grouped_matmul": ("groups < 1024",),
}


_FLOAT_WEIGHTS = f"{_FLOATS} and wtype == type"
_INTEGER = "type == u8 and wtype == s8 and not wzero"
# The scales of the weight-only kernels have the type of x.
_INT8_WEIGHTS = "type == f32 and wtype == s8 and block == 0 and asym == none"
_INT4_WEIGHTS = (
    "type == f32 and wtype in [u4, s4] and asym != zero_point"
    " and block in [32, 64, 128, 256] and k % block == 0 and n % 16 == 0"
)


def _of_types(variant: Variant, op: str) -> Iterator[str]:
    """Most quantized kernels are on the CPU alone, and Inductor would only call them."""
    quantized = variant.device == "cpu" and not variant.compiled
    if op == "conv2d":
        yield f"{_FLOAT_WEIGHTS} or {_INTEGER}" if quantized else _FLOAT_WEIGHTS
    elif op == "fully_connected":
        further = [_INTEGER, _INT4_WEIGHTS] if quantized else []
        yield " or ".join([_FLOAT_WEIGHTS, _INT8_WEIGHTS, *further])
    elif op == "avgpool2d" and not quantized:
        yield _FLOATS
    if variant.tf32:
        yield "type == f32"
    triton = variant.compiled and variant.device == "cuda"
    if triton and op == "cast":
        # Triton has these on AMD's cards alone.
        yield "type not in [e4m3fnuz, e5m2fnuz] and outtype not in [e4m3fnuz, e5m2fnuz]"
    if triton and op == "grouped_matmul":
        yield "type == bf16"


def _of_flash(variant: Variant) -> Iterator[str]:
    yield "vdim == d and not sinks and softcap == 0"
    if variant.device == "cpu":
        # It gives a query without keys a log-sum-exp of 0.
        yield "queries <= keys or not causal and window_right == -1"
    else:
        # PyTorch builds it without ALiBi.
        yield f"{_SIXTEEN_BITS} and d % 8 == 0 and d <= 256 and not slopes"


def _of_attention_kernel(variant: Variant, op: str) -> Iterator[str]:
    """What the can_use functions demand, in sdp_utils.cpp and sdp_utils_cpp.cpp."""
    kernel = variant.attention_kernel
    if kernel in (None, SDPBackend.MATH):
        return
    depth = "head_size" if op == "attention" else "depth"
    if kernel == SDPBackend.FLASH_ATTENTION:
        yield f"vdim == {depth}"
    if variant.device == "cpu":
        return
    if kernel == SDPBackend.FLASH_ATTENTION:
        yield f"{_SIXTEEN_BITS} and {depth} <= 256 and not mask"
        yield "causal != top_left or queries == keys"
        # With more queries, it would be a mask.
        yield "causal != bottom_right or queries <= keys"
    elif kernel == SDPBackend.EFFICIENT_ATTENTION:
        yield "kv_heads == heads"
        yield f"{depth} % 4 == 0 and vdim % 4 == 0"
        yield f"type == f32 or {depth} % 8 == 0 and vdim % 8 == 0"
    else:
        yield f"{_SIXTEEN_BITS} and keys > 1"
        yield f"{depth} % 8 == 0 and vdim % 8 == 0 and {depth} <= 256 and vdim <= 256"


def constraints_of(variant: Variant) -> Iterator[tuple[str, str]]:
    """Pairs of an op and a condition."""
    if variant.widened_to:
        return
    on_device = _ON_CUDA if variant.device == "cuda" else _ON_CPU
    for op in sorted(ops_of(variant)):
        conditions = [*_EVERYWHERE.get(op, ()), *on_device.get(op, ()), *_of_types(variant, op)]
        if op in FLASH:
            conditions += _of_flash(variant)
        if op in ATTENTION:
            conditions += _of_attention_kernel(variant, op)
        yield from ((op, condition) for condition in conditions)
