"""PyTorch's findings on a CUDA device. torch_findings.py runs them."""

import math
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from verdict import Finding


def ones(*shape: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    return torch.ones(shape, dtype=dtype, device="cuda")


def attend(kernel: SDPBackend, *arguments: Any) -> torch.Tensor:
    with sdpa_kernel(kernel):
        return functional.scaled_dot_product_attention(*arguments)


def flash(*arguments: Any, **window: int) -> Any:
    """Takes q, k, v, their offsets and their longest lengths."""
    return torch.ops.aten._flash_attention_forward(*arguments, 0.0, False, False, **window)[0]


def on_unaligned_keys(kernel: SDPBackend) -> Any:
    x, key = ones(1, 2, 2, 8), (ones(1, 2, 2, 9) * math.nan)[..., :8].fill_(1)
    return attend(kernel, x, key, x).flatten()[::8].tolist()


def cudnn_on_unaligned_keys() -> Any:
    return on_unaligned_keys(SDPBackend.CUDNN_ATTENTION)


def flash_on_unaligned_keys() -> Any:
    return on_unaligned_keys(SDPBackend.FLASH_ATTENTION)


def cudnn_row_without_keys() -> Any:
    x, seen = ones(1, 1, 2, 8), torch.tensor([[False, False], [True, True]], device="cuda")
    return attend(SDPBackend.CUDNN_ATTENTION, x, x, x, seen)[0, 0, :, 0].tolist()


def cudnn_gradient_of_low_scores() -> Any:
    x, key = (ones(1, 1, 1, 8) * -64).requires_grad_(), ones(1, 1, 64, 8)
    y = attend(SDPBackend.CUDNN_ATTENTION, x, key, key)
    return torch.autograd.grad(y.sum(), x)[0].tolist()


def flash_of_many_batches() -> Any:
    x = ones(65536, 1, 1, 8, dtype=torch.bfloat16)
    return attend(SDPBackend.FLASH_ATTENTION, x, x, x).min().item()


def flash_of_head_size_one() -> Any:
    x = ones(1, 24, 1, 3).permute(0, 3, 1, 2)
    return attend(SDPBackend.FLASH_ATTENTION, x, x, x).min().item()


def flash_window_before_keys() -> Any:
    # The first query stands at -3, so its window ends at -1.
    q, k = ones(1, 5, 1, 8), ones(1, 2, 1, 8)
    y = flash(q, k, k, None, None, 5, 2, window_size_left=-1, window_size_right=2)
    return y[0, :, 0, 0].tolist()


def flash_sequence_without_queries() -> Any:
    q, k = ones(1, 4, 8), ones(4, 1, 8)
    offsets = torch.tensor([[0, 0, 1], [0, 2, 4]], dtype=torch.int32, device="cuda")
    return flash(q, k, k, *offsets, 1, 2).min().item()


def long_adaptive_pool() -> Any:
    x = ones(1, 1, 1, 65526, dtype=torch.float32)
    return functional.adaptive_avg_pool2d(x, (1, 32775))[0, 0, 0, -2:].tolist()


def adaptive_pool_of_one_channel() -> Any:
    x = ones(8, dtype=torch.float32).cumsum(0).as_strided((2, 1, 2, 2), (4, 2, 2, 1))
    return functional.adaptive_avg_pool2d(x, (1, 2)).tolist()


def padded_pool_gradient() -> Any:
    x = ones(1, 2, 1, 3, dtype=torch.float32).contiguous(memory_format=torch.channels_last)
    y = functional.avg_pool2d(x.requires_grad_(), (1, 3), 1, (0, 1))
    return torch.autograd.grad(3 * y.sum(), x)[0][0, 0, 0].tolist()


def groups_beside_infinity() -> Any:
    x, w = ones(1, 12, 1, dtype=torch.bfloat16), ones(6, 4, 1, dtype=torch.bfloat16)
    x[0, 0] = math.inf
    return functional.conv1d(x, w, groups=3).tolist()


def transposed_beside_infinity() -> Any:
    x = ones(1, 64, 1, 1)
    x[0, -1] = math.inf
    return functional.conv_transpose2d(x, ones(64, 16, 3, 3), None, 2, 0, 1)[0, 0, 0].tolist()


def weight_gradient_beside_nan() -> Any:
    x, w = ones(2, 3, 8, 7), ones(32, 3, 7, 7).requires_grad_()
    x[0, 0, 7, 6] = math.nan  # Only the last tap meets it.
    return torch.autograd.grad(functional.conv2d(x, w).sum(), w)[0][0, 0, 0].tolist()


def negative_infinity() -> Any:
    x = ones(1, 1, 2, 2) * -math.inf
    return functional.conv2d(x, ones(8, 1, 1, 1), None, 2).tolist()


def error_of_exact_sums() -> Any:
    x = (torch.arange(32 * 9 * 36) * 7 % 5 - 2).view(1, 32, 9, 36).double()
    w = (torch.arange(32 * 32 * 25) * 5 % 3 - 1).view(32, 32, 5, 5).double()
    y = functional.conv2d(x.cuda().bfloat16(), w.cuda().bfloat16())
    return (y.cpu() - functional.conv2d(x, w).bfloat16()).abs().max().item()


def depthwise_of_one_column() -> Any:
    x = ones(16, dtype=torch.float32).cumsum(0)[4:10].view(1, 2, 1, 1, 3).mT
    w = ones(2, 1, 1, 1, 3, dtype=torch.float32)
    return functional.conv3d(x, w, None, 1, (0, 0, 1), 1, 2).tolist()


def cudnn_on_broadcast_queries() -> Any:
    x, key = ones(1, 1, 2, 32).expand(2, 4, 2, 32), ones(2, 4, 4, 32)
    return attend(SDPBackend.CUDNN_ATTENTION, x, key, ones(2, 4, 4, 16)).min().item()


def gradient_of_long_window() -> Any:
    x = ones(1, 1, 1, 65536).requires_grad_()
    y = functional.avg_pool2d(x, (1, 65536))
    return torch.autograd.grad(y, x, 32768 * y.detach())[0].max().item()


def adaptive_pool_of_long_rows() -> Any:
    x = ones(1, 2, 2, 65536).contiguous(memory_format=torch.channels_last)
    return functional.adaptive_avg_pool2d(x, (2, 1)).tolist()


def group_norm_gradient_of_one_pixel() -> Any:
    x, dy = torch.tensor([[127, 129], [0, 1.5]], dtype=torch.bfloat16, device="cuda").split(1)
    return torch.autograd.grad(functional.group_norm(x.requires_grad_(), 1, eps=0), x, dy)[
        0
    ].tolist()


def group_norm_with_small_epsilon() -> Any:
    return functional.group_norm(ones(1, 1, 2), 1, eps=1e-8).tolist()


def large_quotient() -> Any:
    # It is 11,909, which lies nearer to 11,912 than to 11,904.
    return (ones(1) * 132.75 // (ones(1) * 365 / 32768)).item() - 11900


def product_with_strided_bias() -> Any:
    x, w = (ones(rows, 16).to(torch.float8_e4m3fn) for rows in (1, 16))
    bias = torch.tensor([1, 100] * 16, dtype=torch.bfloat16, device="cuda")[::2]
    scale = ones(dtype=torch.float32)
    return torch._scaled_mm(x, w.T, scale, scale, bias, out_dtype=torch.bfloat16)[0, :2].tolist()


def lrn_with_rounded_exponent() -> Any:
    x = ones(1, 1, 1, dtype=torch.bfloat16)
    return functional.local_response_norm(x, 1, alpha=0, beta=1.8, k=2**20).item() * 2**36


def compiled_large_window() -> Any:
    pool = torch.compile(lambda image: functional.avg_pool2d(image, (31, 8)), dynamic=True)
    return pool(ones(2, 1, 31, 8, dtype=torch.float32)).tolist()


def compiled_maxpool_gradient() -> Any:
    def pool(image: torch.Tensor) -> torch.Tensor:
        return torch.max_pool2d(image, (2, 2), (1, 1), (1, 1), (1, 1), True)

    torch.manual_seed(0)
    x = torch.randn(6, 3, 8, 6, device="cuda").bfloat16().requires_grad_()
    results = pool(x), torch.compile(pool, dynamic=True)(x)
    eager, compiled = (torch.autograd.grad(y, x, torch.ones_like(y))[0] for y in results)
    return (eager != compiled).sum().item()


def compiled_transposed_window() -> Any:
    x = ones(1, 1, 32, 2, dtype=torch.float32).mT
    x[0, 0, 0, 5] = 2
    y = torch.compile(functional.max_pool2d)(x.requires_grad_(), (2, 32))
    return torch.autograd.grad(y, x)[0].argmax().item()


def compiled_argmax() -> Any:
    x = ones(529, dtype=torch.int8)
    x[275] = 2
    return torch.compile(torch.argmax)(x).item()


def compiled_cast() -> Any:
    return torch.compile(lambda x: x.to(torch.int8))(ones(1).to(torch.float8_e5m2)).tolist()


def compiled_int8_scales() -> Any:
    product = torch.compile(lambda x, w, scales: torch._weight_int8pack_mm(x, w, 2 * scales))
    x, w = ones(1, 8, dtype=torch.float32), ones(2, 8, dtype=torch.int8)
    return product(x, w, ones(2, dtype=torch.float32)).tolist()


def compiled_broadcast_scatter() -> Any:
    scatter = torch.compile(lambda x, index, updates: x.scatter_add(0, index, updates))
    index = torch.zeros(1, dtype=torch.int64, device="cuda")
    return scatter(ones(1), index.expand(40), ones(1).expand(40)).tolist()


ON_CUDA: list[Finding] = [
    ("cudnn-unaligned-rows", [1] * 4, cudnn_on_unaligned_keys),
    ("attention-misaligned-address", [1] * 4, flash_on_unaligned_keys),
    ("cudnn-row-without-keys", [0, 1], cudnn_row_without_keys),
    ("cudnn-gradient-of-low-scores", [0] * 8, cudnn_gradient_of_low_scores),
    ("flash-grid-limit", [1], flash_of_many_batches),
    ("flash-head-size-one", [1], flash_of_head_size_one),
    ("flash-window-dropped", [0, 1, 1, 1, 1], flash_window_before_keys),
    ("flash-sequence-without-queries", [1], flash_sequence_without_queries),
    ("adaptive-pool-index-overflow", [1, 1], long_adaptive_pool),
    ("adaptive-pool-channel-stride", [2, 3, 6, 7], adaptive_pool_of_one_channel),
    ("pool-gradient-ignores-padding", [2, 3, 2], padded_pool_gradient),
    ("grouped-conv-spreads-nan", [math.inf] * 2 + [4] * 4, groups_beside_infinity),
    ("transposed-conv-spreads-nan", [math.inf] * 3 + [0], transposed_beside_infinity),
    ("conv-gradient-spreads-nan", [4] * 7, weight_gradient_beside_nan),
    ("f16-conv-drops-negative-infinity", [-math.inf] * 8, negative_infinity),
    ("depthwise3d-lone-stride", [5, 6, 7, 8, 9, 10], depthwise_of_one_column),
    ("cudnn-output-stride", [1], cudnn_on_broadcast_queries),
    ("pool-gradient-16-bit-count", [0.5], gradient_of_long_window),
    ("adaptive-pool-16-bit-count", [1] * 4, adaptive_pool_of_long_rows),
    ("group-norm-gradient-16-bit-products", [0, 0], group_norm_gradient_of_one_pixel),
    ("group-norm-rounded-epsilon", [0, 0], group_norm_with_small_epsilon),
    ("floor-divide-rounds-twice", [12], large_quotient),
    ("scaled-mm-strided-bias", [17, 17], product_with_strided_bias),
    ("winograd-beyond-3x3", [0], error_of_exact_sums),
    ("lrn-rounded-exponent", [1], lrn_with_rounded_exponent),
    ("compiled-large-window", [1, 1], compiled_large_window),
    ("compiled-maxpool-gradient", [0], compiled_maxpool_gradient),
    ("compiled-transposed-window", [5], compiled_transposed_window),
    ("compiled-int8-index-wraps", [275], compiled_argmax),
    ("compiled-fp8-cast", [1], compiled_cast),
    ("compiled-int8-scales", [16, 16], compiled_int8_scales),
    ("compiled-scatter-repeats", [41], compiled_broadcast_scatter),
]
