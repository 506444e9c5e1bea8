"""torch.compile, set up so that an answer is always that of compiled code."""

import functools
import sys

import torch

from opcert.ports.torch_ops.table import Compiler

# Each would make it run eagerly. An empty value is off.
_ESCAPES = "TORCH_COMPILE_DISABLE", "TORCHDYNAMO_DISABLE", "TORCHDYNAMO_SUPPRESS_ERRORS"
ENVIRONMENT = {**dict.fromkeys(_ESCAPES, ""), "TORCHINDUCTOR_COMPILE_THREADS": "1"}


def strict_compiler(backend: str = "inductor") -> Compiler:
    """One graph serves all sizes. Other types, ranks and attributes get graphs of their own."""
    import torch._dynamo.config as config

    config.recompile_limit = config.accumulated_recompile_limit = sys.maxsize
    config.specialize_int = config.specialize_float = True
    return functools.partial(torch.compile, backend=backend, fullgraph=True, dynamic=True)
