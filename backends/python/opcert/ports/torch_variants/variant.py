"""The table of variants."""

from dataclasses import dataclass

import torch
from torch.nn.attention import SDPBackend


@dataclass(frozen=True)
class Variant:
    about: str
    device: str = "cpu"
    widened_to: torch.dtype | None = None
    attention_kernel: SDPBackend | None = None  # Every other one is switched off.
    compiled: bool = False
    tf32: bool = False
    portable: bool = False  # The choice of kernel does not depend on the processor.


_FLASH, _MATH = SDPBackend.FLASH_ATTENTION, SDPBackend.MATH

VARIANTS = {
    "f64": Variant("the op library, widened to f64", widened_to=torch.float64),
    "f32": Variant("the op library, widened to f32", widened_to=torch.float32),
    "cpu": Variant("eager"),
    "cpu_portable": Variant("eager, with AVX2 and without oneDNN's float kernels", portable=True),
    "cpu_flash": Variant("flash attention", attention_kernel=_FLASH),
    "cpu_math": Variant("unfused attention", attention_kernel=_MATH),
    "cpu_compile": Variant("torch.compile", compiled=True),
    "cuda": Variant("eager, without TF32", "cuda"),
    "cuda_tf32": Variant("f32 products with TF32", "cuda", tf32=True),
    "cuda_flash": Variant("flash attention", "cuda", attention_kernel=_FLASH),
    "cuda_efficient": Variant(
        "memory-efficient attention", "cuda", attention_kernel=SDPBackend.EFFICIENT_ATTENTION
    ),
    "cuda_cudnn": Variant("cuDNN attention", "cuda", attention_kernel=SDPBackend.CUDNN_ATTENTION),
    "cuda_math": Variant("unfused attention", "cuda", attention_kernel=_MATH),
    "cuda_compile": Variant("torch.compile, without TF32", "cuda", compiled=True),
}
