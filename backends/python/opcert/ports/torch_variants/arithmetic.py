"""How PyTorch's kernels round, as declarations."""

from torch.nn.attention import SDPBackend

from opcert.call import Call
from opcert.ports.torch_variants.op_sets import (
    ATTENTION,
    CONVOLUTIONS,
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


def _narrowed(variant: Variant, call: Call) -> set[str]:
    tables = _NARROWED, _NARROWED_ON[variant.device]
    names = {name for table in tables for name, ops in table.items() if call.op in ops}
    if call.op in ATTENTION and variant.attention_kernel != SDPBackend.MATH:
        names.add("intermediates.probabilities")
    # Off the last axis, the exponentials wait in the result.
    softmax = call.op in ("softmax", "softmax_backward") and variant.device == "cpu"
    if softmax and call.integer("axis") < len(call.inputs["x"].shape) - 1:
        names.add("intermediates.probabilities")
    return names


def _on_cuda(variant: Variant, call: Call) -> Declarations:
    declared = {}
    fused = call.op in ATTENTION and variant.attention_kernel != SDPBackend.MATH
    product = call.op in CONVOLUTIONS | MATRIX_PRODUCTS
    if fused or (product and (variant.tf32 or call.outputs[0].type != "f32")):
        declared["accumulator_rounding"] = "truncate" if fused else "any"
    if fused:
        declared["math"] = "fast"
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
    if call.op in ATTENTION and variant.attention_kernel != SDPBackend.MATH:
        declared["softmax"] = "online"
    return declared
