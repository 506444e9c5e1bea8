"""PyTorch's flash attention kernel, as an example of a port that declares constraints.

    opcert run --backend backends/python/examples/torch_flash.py --op attention

`--device cpu` takes PyTorch's flash kernel for CPUs, which accepts more than is declared here.
"""

import itertools
import re
import warnings

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right

import opcert

# What can_use_flash_attention demands on CUDA. causal_lower_right warns against empty rows.
CONSTRAINTS = (
    "op == attention",
    "type in [f16, bf16]",
    "head_size <= 256 and vdim == head_size",
    "not mask and not empty_rows",
    "causal != top_left or queries == keys",
)
TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "bool": torch.bool}


def refusal(complaints: list[warnings.WarningMessage]) -> str:
    """PyTorch warns once for each kernel that it passes over, and then says why."""
    texts = [str(complaint.message) for complaint in complaints]
    for heading, why in itertools.pairwise(texts):
        if heading.startswith("Flash attention kernel not used"):
            return re.split(r"[.] ?Got| \(Triggered", why)[0]
    return "PyTorch has no flash kernel for it"


class TorchFlash(opcert.Backend):
    def variants(self) -> dict[str, dict[str, str]]:
        return {"constrained": {}, "unconstrained": {}}

    def open(self, variant: str, host: opcert.Host) -> None:
        self.device = torch.device(host.device or "cuda")
        if self.device.type == "cuda":
            host.declare("device", torch.cuda.get_device_name(self.device))
        host.declare("engine_version", f"PyTorch {torch.__version__}")
        host.declare("softmax", "online")
        host.declare("accumulator_rounding", "truncate")
        host.declare("math", "fast")
        for constraint in CONSTRAINTS if variant == "constrained" else ():
            host.declare("where", constraint)

    def run(self, call: opcert.Call) -> opcert.Outputs:
        opcert.require(call.op == "attention", "only attention")
        if call.inputs["x"].type != "f32":
            call.host.declare("intermediates.probabilities", call.inputs["x"].type)
        tensors = {
            name: torch.from_numpy(np.array(tensor.array)).to(self.device, TYPES[tensor.type])
            for name, tensor in call.inputs.items()
        }
        x, key, mask = tensors["x"], tensors["key"], tensors.get("mask")
        causal = call.word("causal")
        opcert.require(mask is None or causal == "none", "PyTorch takes a mask or causality")
        with warnings.catch_warnings(record=True) as complaints:
            warnings.simplefilter("always")
            if causal == "bottom_right":
                mask = causal_lower_right(x.shape[2], key.shape[2])
            try:
                # With the other kernels switched off, an answer is the flash kernel's.
                with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
                    y = torch.nn.functional.scaled_dot_product_attention(
                        x,
                        key,
                        tensors["value"],
                        attn_mask=mask,
                        is_causal=causal == "top_left",
                        scale=call.real("scale"),
                        enable_gqa=x.shape[1] != key.shape[1],
                    )
            except RuntimeError as error:
                if not re.search("No (available kernel|viable backend)", str(error)):
                    raise
                raise opcert.UnsupportedError(refusal(complaints)) from error
        return y.float().cpu().numpy()
