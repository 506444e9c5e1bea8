"""How PyTorch's kernels round, as declarations."""

import torch
from torch.nn.attention import SDPBackend

from opcert.call import Call
from opcert.ports.torch_variants.op_sets import (
    ATTENTION,
    CONVOLUTIONS,
    FLASH,
    MATRIX_PRODUCTS,
    TRANSPOSED_CONVOLUTIONS,
)
from opcert.ports.torch_variants.variant import Variant

Declarations = dict[str, str]

# For each declaration, the ops that round that value to their 16-bit type.
_NARROWED = {
    # Several kernels, with a tensor between each two.
    "intermediates": {
        *("logsumexp", "l2_norm", "gated_rms_norm", "lstm_cell", "gru_cell", "lrn"),
        *("cross_entropy", "cross_entropy_backward"),
    },
    # col2im adds the taps in the result, and autograd sums finished products over a batch.
    "intermediates.partial_sums": {*TRANSPOSED_CONVOLUTIONS, "conv2d_backward", "matmul_backward"},
    "intermediates.statistics": {"group_norm_backward"},
}
_NARROWED_ON = {
    "cpu": {
        "intermediates": {"log_softmax", "resize", "batch_norm_training"},
        "intermediates.statistics": {"layer_norm_backward"},
        "accumulator": {"prod", "maxpool2d_backward", "avgpool2d_backward"},
    },
    "cuda": {
        # The kernels round dy * y, and dy / count.
        "intermediates": {"softmax_backward", "avgpool2d_backward"},
        # cuBLAS may add the parts of a split sum so, and atomics do.
        "intermediates.partial_sums": {*MATRIX_PRODUCTS, "scatter_add"},
        "intermediates.statistics": {"group_norm"},
        "accumulator": {"cumsum"},
    },
}
_UNORDERED_ON_CUDA = {"scatter_add", "cumsum", "attention_backward", "conv2d_backward"}


def of_variant(variant: Variant) -> Declarations:
    if variant.widened_to:
        return {} if variant.widened_to.itemsize == 8 else {"math": "library"}
    declared = {"math": "library", "nonfinite": "propagate"}
    if variant.compiled:
        declared["rewrites"] = "algebraic"
    if variant.compiled and variant.device == "cuda":
        declared["division_ulps"] = "2"
    if variant.tf32:
        declared |= {"operands": "tf32", "operand_rounding": "any"}
    return declared


def _is_fused_attention(variant: Variant, call: Call) -> bool:
    return call.op in ATTENTION | FLASH and variant.attention_kernel != SDPBackend.MATH


def _narrowed(variant: Variant, call: Call) -> set[str]:
    tables = _NARROWED, _NARROWED_ON[variant.device]
    names = {name for table in tables for name, ops in table.items() if call.op in ops}
    if _is_fused_attention(variant, call):
        names.add("intermediates.probabilities")
        # Heads that share their keys each round their own gradient first.
        if call.op == "attention_backward" and call.integer("kv_heads") < call.inputs["x"].shape[1]:
            names.add("intermediates.partial_sums")
    if call.op == "scatter_add" and variant.compiled:
        names.add("intermediates.partial_sums")  # Each update is added to the result.
    # Only the loops for dense tensors widen their 16-bit parameters.
    norm = "batch_norm" if variant.device == "cpu" else "batch_norm_training"
    strided = any(tensor.strides for tensor in call.inputs.values())
    if call.op == norm and strided and call.inputs["gamma"].type != "f32":
        names.add("intermediates")
    # A pointwise convolution is a matrix product.
    if variant.device == "cuda" and call.op in ("conv1d", "conv2d") and {*call.ints("k")} == {1}:
        names.add("intermediates.partial_sums")
    # Off the last axis, the exponentials wait in the result.
    softmax = call.op in ("softmax", "softmax_backward") and variant.device == "cpu"
    if softmax and call.integer("axis") < len(call.inputs["x"].shape) - 1:
        names.add("intermediates.probabilities")
    return names


def _on_cuda(variant: Variant, call: Call) -> Declarations:
    declared = {}
    fused = _is_fused_attention(variant, call)
    product = call.op in CONVOLUTIONS | MATRIX_PRODUCTS
    if fused or (product and (variant.tf32 or call.outputs[0].type != "f32")):
        declared["accumulator_rounding"] = "truncate" if fused else "any"
    if fused:
        declared["math"] = "fast"
    if call.op in FLASH:
        # A NaN in a row also makes its lse +infinity.
        declared["nonfinite"] = "unspecified"
    if call.op == "softmax_backward":
        declared["rewrites"] = "algebraic"  # It takes y * sum from dy * y.
    if call.op == "fp8_matmul":
        declared |= {"accumulator": "e8m13", "accumulator_rounding": "truncate"}
    # cuDNN chooses its algorithm, and does not say which.
    if call.op in CONVOLUTIONS and {*call.ints("stride"), *call.ints("dilation")} == {1}:
        if call.outputs[0].type != "bf16":
            declared["transform"] = "fft"
        if call.ints("k") == (3, 3):
            declared["winograd"] = "4"
    if call.op in _UNORDERED_ON_CUDA | TRANSPOSED_CONVOLUTIONS:
        declared["deterministic"] = "no"
    return declared


def of_call(variant: Variant, call: Call) -> Declarations:
    if variant.widened_to:
        return {}
    declared = _on_cuda(variant, call) if variant.device == "cuda" else {}
    if (kind := call.outputs[0].type) in ("f16", "bf16"):
        declared |= dict.fromkeys(sorted(_narrowed(variant, call)), kind)
    if _is_fused_attention(variant, call):
        declared["softmax"] = "online"
    integer = call.op in ("conv2d", "fully_connected") and call.outputs[0].type == "u8"
    if integer and (variant.portable or not torch.cpu._is_vnni_supported()):
        # Without VNNI, oneDNN's sums of two products saturate at 16 bits.
        declared["range.w"] = "-64,64"
    return declared
