"""Which ops a variant has, and the kinds of op that are treated alike."""

import importlib
import pkgutil

from torch.nn.attention import SDPBackend

from opcert.ports import torch_ops
from opcert.ports.torch_ops.table import FUNCTIONS
from opcert.ports.torch_variants.variant import Variant

for _family in pkgutil.iter_modules(torch_ops.__path__):
    importlib.import_module(f"{torch_ops.__name__}.{_family.name}")

ATTENTION = {"attention", "attention_backward"}
# These call the flash kernel itself, which also returns its log-sum-exp.
FLASH = {"flash_attention", "ragged_attention"}
TRANSPOSED_CONVOLUTIONS = {"conv_transpose1d", "conv_transpose2d", "conv_transpose3d"}
CONVOLUTIONS = {"conv1d", "conv2d", "conv3d", "conv2d_backward", *TRANSPOSED_CONVOLUTIONS}
MATRIX_PRODUCTS = {
    *("fully_connected", "matmul", "matmul_backward", "fused_matmul", "gated_matmul"),
    *("grouped_matmul", "lstm_cell", "gru_cell"),
}

_ON_QUANTIZED_TENSORS = {"quantize", "dequantize", "quant_params"}
# Dynamo does not trace these.
_EAGER_ONLY = {"rope", *_ON_QUANTIZED_TENSORS}
_EAGER_ONLY_ON_CUDA = {"gru_cell"}

# ONNX's test vectors are the outside source of these, so they are not run widened.
_WITHOUT_SIGNATURE = {
    *("conv2d", "conv_transpose2d", "fully_connected", "matmul", "maxpool2d", "avgpool2d"),
    *("group_norm", "layer_norm", "rms_norm", "softmax", "attention", *_ON_QUANTIZED_TENSORS),
}

# No kernel of PyTorch's is called. The function spells the definition out, and is only run widened.
_SPELLED_OUT = {
    *("paged_prefill", "paged_decode", "cache_append"),
    *("merge_states", "rope_from_base", "route_experts", "matmul_by_id", "fused_moe"),
    *("block_scaled_matmul", "fp8_weight_matmul", "mx_matmul", "mx_weight_matmul"),
    *("nvfp4_matmul", "nvfp4_weight_matmul", "gguf_matmul", "gguf_dequantize", "gguf_get_rows"),
    *("quantize_per_tensor", "quantize_per_token", "quantize_per_block", "quantize_mx"),
    *("dequantize_per_token", "dequantize_per_block", "dequantize_mx"),
    *("quantize_nvfp4", "dequantize_nvfp4"),
    *("causal_conv1d", "selective_scan", "gated_delta_rule", "top_p", "sample"),
}


def ops_of(variant: Variant) -> set[str]:
    if variant.widened_to:
        return FUNCTIONS.keys() - _WITHOUT_SIGNATURE
    if variant.attention_kernel == SDPBackend.FLASH_ATTENTION:
        return ATTENTION | (FLASH if variant.device == "cuda" else {"flash_attention"})
    if variant.attention_kernel is not None:
        return ATTENTION
    if variant.tf32:
        return CONVOLUTIONS | MATRIX_PRODUCTS - {"grouped_matmul"}
    eager = FUNCTIONS.keys() - _SPELLED_OUT - FLASH
    if not variant.compiled:
        return eager
    return eager - _EAGER_ONLY - (_EAGER_ONLY_ON_CUDA if variant.device == "cuda" else set())
