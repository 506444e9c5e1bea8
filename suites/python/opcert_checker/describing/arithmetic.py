"""The declarations that a device, PyTorch's flags and the reference itself imply."""

import sys
from collections.abc import Mapping

import opcert_core as core

from opcert_checker.describing.graph import stored_type, values_behind
from opcert_checker.describing.reference import Traced
from opcert_checker.errors import InputError
from opcert_checker.standalone.flags import backend_flag

Settings = dict[str, str]
_EVERYWHERE = {
    "alignment": "64",
    "math": "library",
    "nonfinite": "propagate",
    "rewrites": "algebraic",
    "softmax": "online",
}
_FLAG_OWNERS = {
    "cpu": {"matmul": "mkldnn.matmul", "attention": "mkldnn.matmul", "convolution": "mkldnn.conv"},
    "cuda": {"matmul": "cuda.matmul", "attention": "cuda.matmul", "convolution": "cudnn.conv"},
}


def stated(declare: Mapping[str, object] | None) -> Settings:
    """Raises InputError for an unknown name or a bad value."""
    if not isinstance(declare or {}, Mapping):
        raise InputError('declare is a dictionary, such as {"operands": "tf32"}')
    words = {True: "yes", False: "no"}
    settings = {
        str(name): words[value] if isinstance(value, bool) else str(value)
        for name, value in (declare or {}).items()
    }
    for setting in settings.items():
        core.is_arithmetic(*setting)
    return settings


def of_device(device: str) -> Settings:
    """What the libraries and compilers there do without being asked."""
    settings = dict(_EVERYWHERE)
    if device != "cpu":
        # Triton's division is the approximate instruction.
        settings["division_ulps"] = "2"
        if not sys.modules["torch"].are_deterministic_algorithms_enabled():
            settings["deterministic"] = "no"
    return settings


def _of_product(primitive: str, type_name: str, device: str) -> Settings:
    kind = device.partition(":")[0]
    tensor_cores = {"accumulator_rounding": "any"} if kind == "cuda" else {}
    if type_name == "f32":
        precision = backend_flag(f"{_FLAG_OWNERS[kind][primitive]}.fp32_precision")
        narrowed = {"operands": precision, "operand_rounding": "any", **tensor_cores}
        return narrowed if precision in ("tf32", "bf16") else {}
    if kind == "cpu" or type_name not in ("f16", "bf16") or primitive != "matmul":
        return tensor_cores
    if type_name == "f16" and backend_flag("cuda.matmul.allow_fp16_accumulation"):
        return {**tensor_cores, "accumulator": "f16"}
    flag = (
        f"cuda.matmul.allow_{'fp16' if type_name == 'f16' else 'bf16'}_reduced_precision_reduction"
    )
    return {
        **tensor_cores,
        **({"intermediates.partial_sums": type_name} if backend_flag(flag) else {}),
    }


def of_program(traced: Traced, device: str) -> Settings:
    settings: Settings = {}
    for node in values_behind(traced.outputs.values()):
        if node.primitive not in _FLAG_OWNERS["cpu"]:
            continue
        # PyTorch widens and scales an attention's query and key, but only widens its values.
        type_name = stored_type(node.operands[2 if node.primitive == "attention" else 0])
        if "torch" in sys.modules:
            settings |= _of_product(node.primitive, type_name, device)
        if node.primitive == "attention":
            settings["empty_rows"] = "any"
    return settings


def text_of(settings: Mapping[str, str]) -> str:
    told = (f"{n}={value}" for n, value in sorted(settings.items()) if core.is_arithmetic(n, value))
    return " ".join(told)
