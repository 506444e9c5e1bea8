"""The op library on PyTorch's CPU kernels, with every float widened to f64 or to f32.

The first is the outside source that the oracles are held to, and the second a real engine that
must raise no alarm.
"""

import importlib
import pkgutil

import numpy as np
import torch

import opcert
from opcert.ports import torch_ops
from opcert.ports.torch_ops.table import FUNCTIONS, Arguments

REAL_TYPES = {"f64": torch.float64, "f32": torch.float32}

for family in pkgutil.iter_modules(torch_ops.__path__):
    importlib.import_module(f"{torch_ops.__name__}.{family.name}")


def as_output(result: torch.Tensor, output: opcert.Tensor) -> opcert.Array:
    values = np.atleast_1d(result.detach().numpy())
    return values if output.is_float else values.astype(output.array.dtype)


class Torch(opcert.Backend):
    name = "torch"

    def variants(self) -> dict[str, dict[str, str]]:
        return {name: {"OMP_NUM_THREADS": "1"} for name in REAL_TYPES}

    def open(self, variant: str, host: opcert.Host) -> None:
        self.real_type = REAL_TYPES[variant]
        host.declare("engine_version", f"PyTorch {torch.__version__}")
        host.declare("accepts", "type.*")
        if self.real_type == torch.float32:
            host.declare("math", "library")

    def run(self, call: opcert.Call) -> opcert.Outputs:
        opcert.require(call.op in FUNCTIONS, f"the op {call.op}")
        returned = FUNCTIONS[call.op](Arguments(call, self.real_type))
        results = [returned] if isinstance(returned, torch.Tensor) else returned
        return [as_output(*pair) for pair in zip(results, call.outputs, strict=True)]
