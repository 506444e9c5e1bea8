"""PyTorch's settings that choose a kernel's arithmetic, for another process to adopt."""

import contextlib
import functools
import importlib
import sys
import warnings
from typing import Any

# The older flags come first. PyTorch refuses to read them once only the newer ones were set.
_BACKEND_FLAGS = (
    *("cuda.matmul.allow_tf32", "cudnn.allow_tf32"),
    *("cuda.matmul.fp32_precision", "cudnn.conv.fp32_precision"),
    *("mkldnn.matmul.fp32_precision", "mkldnn.conv.fp32_precision"),
    "cuda.matmul.allow_fp16_reduced_precision_reduction",
    "cuda.matmul.allow_bf16_reduced_precision_reduction",
    "cuda.matmul.allow_fp16_accumulation",
    *("cudnn.enabled", "cudnn.benchmark", "cudnn.deterministic", "mkldnn.enabled"),
)
_ATTENTION_KERNELS = ("flash", "mem_efficient", "math", "cudnn")


def backend_flag(path: str) -> Any:
    return functools.reduce(getattr, path.split("."), sys.modules["torch"].backends)


def current() -> dict[str, Any]:
    torch = sys.modules.get("torch")
    if not torch:
        return {}
    flags: dict[str, Any] = {
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "default_dtype": str(torch.get_default_dtype()).removeprefix("torch."),
        "default_device": str(torch.get_default_device()),
        "libraries": sorted(torch.ops.loaded_libraries),
    }
    for path in _BACKEND_FLAGS:
        with contextlib.suppress(RuntimeError):
            flags[path] = backend_flag(path)
    for kernel in _ATTENTION_KERNELS:
        flags[kernel] = backend_flag(f"cuda.{kernel}_sdp_enabled")()
    # Only if a setting was changed, since importing Inductor costs each worker over a second.
    inductor = sys.modules.get("torch._inductor.config")
    if inductor and inductor.codegen_config():
        flags["inductor"] = inductor.save_config()
    return flags


def adopt(flags: dict[str, Any]) -> None:
    if not flags:
        return
    torch = importlib.import_module("torch")
    for path in _BACKEND_FLAGS:
        if path in flags and backend_flag(path) != flags[path]:
            owner, _, name = path.rpartition(".")
            setattr(backend_flag(owner), name, flags[path])
    for kernel in _ATTENTION_KERNELS:
        backend_flag(f"cuda.enable_{kernel}_sdp")(flags[kernel])
    if flags["deterministic"]:
        torch.use_deterministic_algorithms(True)
    if flags["default_device"] != "cpu":
        torch.set_default_device(flags["default_device"])
    torch.set_default_dtype(getattr(torch, flags["default_dtype"]))
    for library in flags["libraries"]:
        torch.ops.load_library(library)
    if "inductor" in flags:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            importlib.import_module("torch._inductor.config").load_config(flags["inductor"])
