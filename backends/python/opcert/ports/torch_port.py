"""PyTorch: eager and compiled, on the CPU and CUDA, and each attention kernel alone.

The variants `f64` and `f32` widen every float. The first is the outside source that the library's
oracles are held to, and the second a real engine that must raise no alarm.
"""

import contextlib
import re

import torch
from torch.nn.attention import sdpa_kernel

import opcert
from opcert.ports.torch_ops.table import FUNCTIONS, Arguments, Compiler
from opcert.ports.torch_variants import arithmetic, compiler, tensors
from opcert.ports.torch_variants.constraints import constraints_of
from opcert.ports.torch_variants.op_sets import ops_of
from opcert.ports.torch_variants.variant import VARIANTS, Variant

# What depends on the card or on PyTorch's release, and so is no constraint.
REFUSALS = re.compile(
    r"No available kernel|No viable backend|\"\w+\" not implemented for '\w+'"
    r"|is only supported on CUDA devices with compute capability"
    r"|only supports per-tensor scaling|cutlass[FB]: no kernel found|is not correctly aligned"
)

_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def _environment(variant: Variant) -> dict[str, str]:
    compiling = compiler.ENVIRONMENT if variant.compiled else {}
    return {"OMP_NUM_THREADS": "1", **compiling, **(_AVX2 if variant.portable else {})}


def _can_run(variant: Variant) -> bool:
    if variant.device == "cuda":
        return torch.cuda.is_available()
    return not variant.portable or torch.cpu._is_avx2_supported()


class Torch(opcert.Backend):
    name = "torch"

    def variants(self) -> dict[str, dict[str, str]]:
        return {name: _environment(each) for name, each in VARIANTS.items() if _can_run(each)}

    def open(self, variant: str, host: opcert.Host) -> None:
        self._variant = VARIANTS[variant]
        self._ops = ops_of(self._variant)
        self._device = torch.device("cpu")
        self._compiler: Compiler | None = None
        if self._variant.device == "cuda":
            self._open_card(host)
        if self._variant.portable:
            torch._C._set_mkldnn_enabled(False)
            torch._C._set_nnpack_enabled(False)
        if self._variant.compiled:
            self._compiler = compiler.strict_compiler()
            host.declare("info.on_request", "most cases compile for seconds")
            host.declare("sweep_percent", 1)
        # A first call may import more of PyTorch, or have cuDNN build a kernel.
        host.declare("time_scale", 30 if self._variant.compiled else 6)
        host.declare("engine_version", f"PyTorch {torch.__version__}")
        host.declare("info.about", self._variant.about)
        host.declare("accepts", self._accepted())
        for name, value in arithmetic.of_variant(self._variant).items():
            host.declare(name, value)
        for op, condition in constraints_of(self._variant):
            host.declare(f"where.{op}", condition)

    def _open_card(self, host: opcert.Host) -> None:
        names = [torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count())]
        wanted = host.device or "0"
        found = [
            number
            for number, name in enumerate(names)
            if (wanted == str(number) if wanted.isdigit() else wanted.lower() in name.lower())
        ]
        opcert.require(found, f"no CUDA device '{wanted}' among: {', '.join(names)}")
        self._device = torch.device("cuda", found[0])
        torch.cuda.set_device(self._device)
        torch.set_default_device(self._device)
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = self._variant.tf32
        host.declare("device", names[found[0]])

    def _accepted(self) -> str:
        if self._variant.widened_to:
            return "type.*"
        # A fused attention kernel wants a dense last axis.
        fused = self._variant.attention_kernel is not None
        return "type.*,outer_strides" if fused else "type.*,strides,*.reading"

    def run(self, call: opcert.Call) -> opcert.Outputs:
        opcert.require(call.op in self._ops, f"the op {call.op}")
        for name, value in arithmetic.of_call(self._variant, call).items():
            call.host.declare(name, value)
        try:
            return self._compute_to_the_end(call)
        except torch.AcceleratorError as error:
            raise opcert.DeviceLostError(str(error)) from error
        except RuntimeError as error:
            if refusal := REFUSALS.search(str(error)):
                raise opcert.UnsupportedError(refusal[0]) from error
            raise

    def _compute_to_the_end(self, call: opcert.Call) -> opcert.Outputs:
        try:
            return self._compute(call)
        except Exception:
            # A kernel launched before the error may yet fault, and the next case would be blamed.
            torch.get_device_module(self._device).synchronize()
            raise

    def _compute(self, call: opcert.Call) -> opcert.Outputs:
        wide, kernel = self._variant.widened_to, self._variant.attention_kernel
        inputs = {
            name: tensors.widened(tensor, wide) if wide else tensors.as_stored(tensor, self._device)
            for name, tensor in call.inputs.items()
        }
        with contextlib.nullcontext() if kernel is None else sdpa_kernel(kernel):
            returned = FUNCTIONS[call.op](Arguments(call, inputs, wide, self._compiler))
        results = [returned] if isinstance(returned, torch.Tensor) else returned
        return [tensors.as_output(*pair) for pair in zip(results, call.outputs, strict=True)]
