"""Backends for opcert, written in Python. docs/python-ports.md is the guide."""

from opcert.backend import Backend, Operator, Outputs
from opcert.call import Call, Host
from opcert.errors import DeviceLostError, InvalidError, UnsupportedError, require
from opcert.tensor import Array, Tensor

__all__ = [
    "Array",
    "Backend",
    "Call",
    "DeviceLostError",
    "Host",
    "InvalidError",
    "Operator",
    "Outputs",
    "Tensor",
    "UnsupportedError",
    "require",
]
