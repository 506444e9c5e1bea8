"""Moves tensors between NumPy, PyTorch, JAX and CuPy."""

import importlib
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

LIBRARIES = ("torch", "numpy", "jax", "cupy")
# By the names of programs' types, and then of those that a program knows by a narrower one.
DTYPES = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3fn": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
    "e8m0": "float8_e8m0fnu",
    "s32": "int32",
    "s8": "int8",
    "u8": "uint8",
    "bool": "bool",
    "f64": "float64",
    "s64": "int64",
    "s16": "int16",
}
STANDS_FOR = {"float64": "float32", "int64": "int32", "int16": "int32"}
FLOAT8 = tuple(dtype for dtype in DTYPES.values() if dtype.startswith("float8"))
# NumPy lacks these.
_HELD_AS = {"bfloat16": "uint16"} | dict.fromkeys(FLOAT8, "uint8")


def _converted(host: "Host", dtype: str) -> "Host":
    """By the library that the float8 came from."""
    if "torch" in sys.modules:
        copy = from_host(Host(host.dtype, host.stored.copy()), "torch")
        return to_host(copy.to(getattr(sys.modules["torch"], dtype)))
    numpy_dtype = getattr(importlib.import_module("ml_dtypes"), dtype, dtype)
    return to_host(from_host(host, "numpy").astype(numpy_dtype))


@dataclass(frozen=True, eq=False)
class Host:
    """A tensor in this process's memory. A float that NumPy lacks is held as its bits."""

    dtype: str
    stored: NDArray[Any]

    @staticmethod
    def of(values: NDArray[Any], dtype: str) -> "Host":
        """From values that the type holds exactly."""
        if dtype == "bfloat16":
            return Host(dtype, (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16))
        if dtype in FLOAT8:
            return _converted(Host.of(values, "float32"), dtype)
        return Host(dtype, values.astype(dtype, copy=False))

    def values(self) -> NDArray[Any]:
        if self.dtype == "bfloat16":
            return (self.stored.astype(np.uint32) << 16).view(np.float32)
        return _converted(self, "float32").stored if self.dtype in FLOAT8 else self.stored

    def bytes(self) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self.stored).reshape(-1).view(np.uint8)

    def narrowed(self) -> "Host":
        """In the type that a program has for it. An integer beyond that becomes the extreme."""
        if self.dtype not in STANDS_FOR:
            return self
        limits = np.iinfo(np.int32)
        values = self.stored.clip(limits.min, limits.max) if self.dtype == "int64" else self.stored
        with np.errstate(over="ignore", invalid="ignore"):
            return Host.of(np.asarray(values), STANDS_FOR[self.dtype])


def is_array(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, type)


def library_of(array: Any) -> str:
    """Any other library's kernels get PyTorch's tensors, which they can take by DLPack."""
    packages = {kind.__module__.partition(".")[0].removesuffix("lib") for kind in type(array).mro()}
    return next((library for library in LIBRARIES if library in packages), "torch")


def dtype_of(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def device_of(array: Any) -> str:
    kind, number = array.__dlpack_device__()
    return f"cuda:{number}" if kind == 2 else "cpu"


def to_torch(array: Any) -> Any:
    torch = importlib.import_module("torch")
    if isinstance(array, torch.Tensor):
        return array.detach()
    return (
        from_host(to_host(array), "torch")
        if library_of(array) == "numpy"
        else torch.from_dlpack(array)
    )


def to_host(array: Any) -> Host:
    """It may share the array's memory."""
    if is_array(array) and library_of(array) != "numpy" and "torch" in sys.modules:
        tensor = to_torch(array).cpu()
        dtype = dtype_of(tensor)
        if dtype in _HELD_AS:
            tensor = tensor.view(getattr(sys.modules["torch"], _HELD_AS[dtype]))
        return Host(dtype, tensor.numpy(force=True))
    values = np.asarray(array)
    dtype = dtype_of(values)
    return Host(dtype, values.view(_HELD_AS[dtype]) if dtype in _HELD_AS else values)


def from_torch(tensor: Any, library: str) -> Any:
    if library == "torch":
        return tensor
    if library == "numpy":
        return from_host(to_host(tensor), library)
    module = importlib.import_module("jax.dlpack" if library == "jax" else library)
    return module.from_dlpack(tensor)


def from_host(host: Host, library: str) -> Any:
    """It shares the memory, where the library allows that."""
    if library == "torch":
        torch = importlib.import_module("torch")
        return torch.from_numpy(host.stored).view(getattr(torch, host.dtype))
    values = host.stored
    if host.dtype in _HELD_AS:
        values = values.view(getattr(importlib.import_module("ml_dtypes"), host.dtype))
    return values if library == "numpy" else importlib.import_module("jax.numpy").asarray(values)
