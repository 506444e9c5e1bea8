"""Shows PyTorch's findings. Each expected value follows from the formula in the op's docstring.

With --compile it also shows those of torch.compile, which takes about a minute.
"""

import ctypes
import math
import mmap
import os
import sys
from typing import Any

import torch
from torch.nn import functional
from torch_cuda_findings import ON_CUDA
from verdict import Finding, report


def bf16(values: Any) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.bfloat16)


def ones_before_a_guard(count: int, dtype: torch.dtype) -> torch.Tensor:
    """The page after them cannot be read."""
    memory, size = mmap.mmap(-1, 2 * mmap.PAGESIZE), count * dtype.itemsize
    ones = torch.frombuffer(memory, dtype=dtype, count=count, offset=mmap.PAGESIZE - size).fill_(1)
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(ones.data_ptr() + size), mmap.PAGESIZE, 0)
    return ones


def conv_of_one_column() -> Any:
    x = bf16(range(1, 11)).view(1, 1, 5, 2)
    return functional.conv2d(x, bf16([[[[1, 1]]]]), bf16([0]), stride=(1, 2)).tolist()


def conv_beside_infinity() -> Any:
    return functional.conv1d(bf16([[[1, 1, 1, math.inf]]]), bf16([[[1, 1, 1]]]))[0, 0, :1].tolist()


def gradient_of_narrow_image() -> Any:
    def taps() -> torch.Tensor:
        # Only the middle tap meets the image. Freed memory holds 100s.
        freed = [bf16([100] * 4**power) for power in range(3, 9)]
        del freed
        x, w = (torch.ones(1, 16, side, side, dtype=torch.bfloat16) for side in (1, 3))
        y = functional.conv2d(x, w.requires_grad_(), stride=2, padding=1)
        return torch.autograd.grad(y.sum(), w)[0][0].amax(0)

    return torch.stack([taps() for _ in range(4)]).amax(0).tolist()


def gradient_of_dilated_filter() -> Any:
    x, w = (
        torch.ones(1, 17, *size, dtype=torch.bfloat16).to(memory_format=torch.channels_last)
        for size in ((5, 32), (3, 2))
    )
    y = functional.conv2d(x, w.requires_grad_(), dilation=(2, 1))
    return torch.autograd.grad(y.sum(), w)[0][0, 16].tolist()


def gradient_of_tall_filter() -> Any:
    x, w = torch.ones(2, 1, 13, 1), torch.ones(1, 1, 31, 1, requires_grad=True)
    sums = (functional.conv2d(x, w, padding=(15, 0)).sum() for _ in range(12))
    return max(torch.autograd.grad(total, w)[0].sum().item() for total in sums)


def transposed_conv_of_many_channels() -> Any:
    x, w, bias = torch.ones(1, 16384, 5), torch.ones(16384, 1, 3), torch.zeros(1)
    # The allocator may take a few calls to notice.
    return min(functional.conv_transpose1d(x, w, bias, 2).min().item() for _ in range(12))


def grouped_conv_of_one_column() -> Any:
    values = torch.tensor([1.0, 3, 2, 4, 5, 7, 6, 8])
    x = torch.tensor([1.0, 3, 5, 7, 2, 4, 6, 8]).as_strided((1, 4, 2, 1), (8, 1, 4, 4))
    return functional.conv2d(x, values.as_strided((2, 2, 2, 1), (4, 1, 2, 1)), groups=2).tolist()


def int8_conv(
    x: torch.Tensor,
    w: torch.Tensor,
    stride: int = 1,
    padding: int = 0,
    dilation: int = 1,
    groups: int = 1,
) -> Any:
    """Every scale is 1, and the zero point of x is 1."""
    x, w, filters = x.to(torch.uint8), w.to(torch.int8), len(w)
    scales, zeros = torch.ones(filters), torch.zeros(filters, dtype=torch.int64)
    geometry = (1, stride), (padding, padding), (1, dilation), groups
    packed = torch.ops.onednn.qconv_prepack(w, scales, 1.0, 1, *geometry, x.shape)
    operands = x, 1.0, 1, packed, scales, zeros, None
    return torch.ops.onednn.qconv_pointwise(*operands, *geometry, 1.0, 0, None, "none", [], "")


def int8_channel_multiplier() -> Any:
    y = int8_conv(torch.full((1, 2, 2, 2), 2), torch.ones(66, 1, 2, 2), groups=2)
    return [y.min().item(), y.max().item()]


def int8_window_in_padding() -> Any:
    return int8_conv(torch.ones(1, 1, 1, 1), torch.ones(1, 1, 1, 2), padding=1, dilation=2).tolist()


def int8_strided_pointwise() -> Any:
    os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    x = ones_before_a_guard(4, torch.uint8).view(1, 1, 1, 4)
    return int8_conv(x, torch.ones(1, 1, 1, 1), stride=2).tolist()


def gradient_of_many_queries() -> Any:
    queries, value = torch.zeros(1, 1, 1 << 17, 1).bfloat16(), bf16([[[[1]]]]).requires_grad_()
    y = functional.scaled_dot_product_attention(queries, bf16([[[[0]]]]), value)
    return torch.autograd.grad(y, value, torch.ones_like(y))[0].item()


def running_mean() -> Any:
    mean = bf16([1000])
    functional.batch_norm(bf16([[0], [0]]), mean, bf16([1]), training=True, momentum=0.999)
    return mean.tolist()


def constant_channel_without_epsilon() -> Any:
    y = torch.batch_norm(torch.ones(2, 1), None, None, None, None, True, 0.1, 0.0, False)
    return y.isnan().tolist()


def gradient_of_many_images() -> Any:
    torch._C._set_mkldnn_enabled(False)
    x, w = torch.ones(512, 1, 1, 1, dtype=torch.bfloat16), bf16([[[[1]]]]).requires_grad_()
    return torch.autograd.grad(functional.conv2d(x, w).sum(), w)[0].tolist()


def smoothed_loss() -> Any:
    logits, target = torch.zeros(8, 4096, dtype=torch.float16), torch.zeros(8, dtype=torch.int64)
    return functional.cross_entropy(logits, target, label_smoothing=0.1).item()


def mean_loss_of_many_rows() -> Any:
    logits = torch.zeros(65536, 2, dtype=torch.float16)
    return functional.cross_entropy(logits, torch.zeros(65536, dtype=torch.int64)).item()


def long_logsumexp() -> Any:
    return torch.zeros(65536, dtype=torch.float16).logsumexp(0).item()


def long_log_softmax() -> Any:
    return torch.zeros(65536, dtype=torch.float16).log_softmax(0)[0].item()


def gelu_of_infinity() -> Any:
    return functional.gelu(torch.tensor([math.inf, 0])).tolist()


def quantize_huge() -> Any:
    x = torch.tensor([1e10, -1e10])
    return torch.quantize_per_tensor(x, 1, -128, torch.qint8).int_repr().tolist()


def int8_avgpool_of_one_pixel() -> Any:
    x = torch.quantize_per_tensor(torch.tensor([1.0, 2.0]).view(1, 2, 1, 1), 1, 0, torch.quint8)
    return functional.avg_pool2d(x, (1, 2), 1, (0, 1), count_include_pad=False).int_repr().tolist()


def int8_maxpool() -> Any:
    x = torch.ones(1, 8, 16, 2, dtype=torch.int8).permute(0, 3, 1, 2)
    return functional.max_pool2d(x, 8).tolist()


def group_norm_channels_last() -> Any:
    x = 1000 + torch.tensor([0, 0, 1, 1, 3, 3]).view(1, 1, 3, 2).permute(0, 3, 1, 2) / 64
    return functional.group_norm(x, 1)[0, 0].tolist()


def layer_norm_dbeta() -> Any:
    x, gamma, beta = bf16([[0, 2]] * 1024), bf16([1, 1]), bf16([0, 0]).requires_grad_()
    y = functional.layer_norm(x, [2], gamma, beta)
    return torch.autograd.grad(y.sum(), beta)[0].tolist()


def floor_divide() -> Any:
    return torch.floor_divide(bf16([65] * 64), bf16([0.5390625] * 64))[:1].tolist()


def strided_rsqrt() -> Any:
    return torch.rsqrt(bf16([0.028442383] * 4)[::2]).tolist()


def gru_with_closed_gate() -> Any:
    # The update gate is 1, so the state must stay. The candidate is 1.
    zero, weights = bf16([[0]]), bf16([[0]] * 3)
    state = torch.gru_cell(
        zero, bf16([[2**-9]]), weights, weights, bf16([0, 64, 64]), bf16([0] * 3)
    )
    return (state * 2**9).tolist()


def dynamic_scale() -> Any:
    scale, _ = torch._choose_qparams_per_tensor(torch.tensor([255e-6]))
    return scale * 1e6


def compiled_padding() -> Any:
    x = ones_before_a_guard(3 * 17, torch.float32).view(3, 17)
    pad = torch.compile(lambda rows: functional.pad(rows, (0, 0, 1, 1)), dynamic=True)
    return pad(x).sum().item()


def compiled_gradient_of_overhang() -> Any:
    """The second window holds two elements, and the forward pass divides by two."""
    x = torch.ones(1, 1, 1, 4, requires_grad=True)
    pool = torch.compile(lambda row: functional.avg_pool2d(row, (1, 3), (1, 2), ceil_mode=True))
    return torch.autograd.grad(pool(x).sum(), x)[0].tolist()


def compiled_variance() -> Any:
    variance = torch.compile(lambda x: x.var(correction=0))
    return variance(torch.tensor([math.nan])).isnan().item()


def compiled_maximum() -> Any:
    return torch.compile(torch.amax)(torch.full((32,), -5, dtype=torch.int8)).item()


FINDINGS: list[Finding] = [
    ("bf16-conv-one-column", [3, 7, 11, 15, 19], conv_of_one_column),
    ("bf16-conv-spreads-nan", [3], conv_beside_infinity),
    ("bf16-conv-gradient-stale", [0, 0, 0, 0, 1, 0, 0, 0, 0], gradient_of_narrow_image),
    ("bf16-dilated-conv-gradient", [31] * 6, gradient_of_dilated_filter),
    ("conv-gradient-tall-padding", [2 * 13 * 13], gradient_of_tall_filter),
    ("transposed-conv-corrupts-heap", [16384], transposed_conv_of_many_channels),
    ("grouped-conv-weight-order", [30, 174], grouped_conv_of_one_column),
    ("int8-channel-multiplier", [4, 4], int8_channel_multiplier),
    ("strided-pointwise-reads-past", [0, 0], int8_strided_pointwise),
    ("int8-window-in-padding", [0, 0, 0], int8_window_in_padding),
    ("batch-norm-16-bit-momentum", [1], running_mean),
    ("batch-norm-of-zero-over-zero", [1, 1], constant_channel_without_epsilon),
    ("conv-gradient-16-bit-batch-sum", [512], gradient_of_many_images),
    ("attention-gradient-16-bit-sums", [1 << 17], gradient_of_many_queries),
    ("f16-smoothed-loss-overflows", [math.log(4096)], smoothed_loss),
    ("f16-mean-loss-overflows", [math.log(2)], mean_loss_of_many_rows),
    ("f16-logsumexp-overflows", [math.log(65536)], long_logsumexp),
    ("f16-log-softmax-overflows", [-math.log(65536)], long_log_softmax),
    ("gelu-of-infinity", [math.inf, 0], gelu_of_infinity),
    ("quantize-wraps", [127, -128], quantize_huge),
    ("int8-avgpool-one-pixel", [1, 1, 2, 2], int8_avgpool_of_one_pixel),
    ("int8-maxpool-channels-last", [1] * 4, int8_maxpool),
    ("group-norm-channels-last", [-1.0551, -0.2638, 1.3188], group_norm_channels_last),
    ("layer-norm-16-bit-sums", [1024, 1024], layer_norm_dbeta),
    ("floor-divide-16-bit-steps", [120], floor_divide),
    ("rsqrt-16-bit-strided", [5.9375] * 2, strided_rsqrt),
    ("gru-16-bit-cancels", [1], gru_with_closed_gate),
    ("least-dynamic-scale", [1], dynamic_scale),
]
COMPILED: list[Finding] = [
    ("compiled-int8-idle-lanes", [-5], compiled_maximum),
    ("compiled-variance-of-nan", [1], compiled_variance),
    ("compiled-padding-reads-past", [3 * 17], compiled_padding),
    (
        "compiled-avgpool-gradient-overhang",
        [1 / 3, 1 / 3, 5 / 6, 1 / 2],
        compiled_gradient_of_overhang,
    ),
]


def main() -> None:
    torch.set_num_threads(1)  # Each thread has sums of its own.
    # Unlike is_available, this leaves CUDA usable in the forked process.
    has_cuda = torch.cuda.device_count() > 0
    for findings, lacks in (
        (FINDINGS, ""),
        (COMPILED, "" if "--compile" in sys.argv else "--compile"),
        (ON_CUDA, "" if has_cuda else "a CUDA device"),
    ):
        for name, expected, compute in findings:
            if lacks:
                print(f"skipped {name}: it needs {lacks}")
            else:
                report(name, expected, compute, tolerance=4e-3)


if __name__ == "__main__":
    main()
