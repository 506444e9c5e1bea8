"""How the scripts here report. They use each engine's own API, and nothing of opcert."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

# Its name, the right result, and what computes the engine's.
Finding = tuple[str, Any, Callable[[], Any]]


def _text(values: Any) -> str:
    shape = f" of shape {values.shape}" if values.ndim > 1 else ""
    return " ".join(f"{value:.9g}" for value in values.ravel()[:20]) + shape


def _attempt(compute: Callable[[], Any]) -> Any:
    try:
        return compute()
    except Exception as error:
        # An engine's own error may not survive pickling.
        raise RuntimeError(str(error)) from None


def report(name: str, expected: Any, compute: Callable[[], Any], tolerance: float = 1e-2) -> None:
    """Prints `reproduced NAME: ...` if the result is an error or far from the expected one.

    A flat `expected` fits any shape of its size.
    """
    wanted = np.asarray(expected, np.float64)
    try:
        # Some of these bugs crash, or corrupt memory.
        with ProcessPoolExecutor(1) as child:
            actual = np.asarray(child.submit(_attempt, compute).result(), np.float64)
        if wanted.ndim == 1:
            actual = actual.ravel()
        right = actual.shape == wanted.shape and np.allclose(actual, wanted, tolerance, tolerance)
        outcome = _text(actual)
    except Exception as error:
        right, outcome = False, "the error ..." + " ".join(str(error).split())[-160:]
    state = "fixed" if right else "reproduced"
    print(f"{state} {name}: expected {_text(wanted)}, got {outcome}", flush=True)
