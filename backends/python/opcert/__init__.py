"""Checks kernels against their references (docs/python.md), and lets a backend be written in
Python (docs/python-ports.md)."""

import importlib
from typing import TYPE_CHECKING

from opcert.backend import Backend, Operator, Outputs
from opcert.call import Call, Host
from opcert.errors import BadAccessError, DeviceLostError, InvalidError, UnsupportedError, require
from opcert.tensor import Array, Tensor

if TYPE_CHECKING:
    from opcert_checker.api import InputError as InputError
    from opcert_checker.api import Report as Report
    from opcert_checker.api import TraceError as TraceError
    from opcert_checker.api import UnavailableError as UnavailableError
    from opcert_checker.api import assert_conforms as assert_conforms
    from opcert_checker.api import check as check

__all__ = [
    "Array",
    "Backend",
    "BadAccessError",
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


def __getattr__(name: str) -> object:
    """The checker loads on first use, since a port may be installed without the compiled core."""
    if name not in (
        "InputError",
        "Report",
        "TraceError",
        "UnavailableError",
        "assert_conforms",
        "check",
    ):
        raise AttributeError(f"module 'opcert' has no attribute '{name}'")
    return getattr(importlib.import_module("opcert_checker.api"), name)
