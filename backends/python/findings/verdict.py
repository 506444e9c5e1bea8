"""How the scripts here report. They use each engine's own API, and nothing of opcert."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np


def _text(values: Any) -> str:
    return " ".join(f"{value:.7g}" for value in values.ravel()[:20])


def report(name: str, expected: Any, compute: Callable[[], Any], tolerance: float = 1e-2) -> None:
    """Prints `reproduced NAME: ...` if the result is an error or far from the expected one."""
    wanted = np.asarray(expected, np.float64)
    try:
        # Some of these bugs crash, or corrupt memory.
        with ProcessPoolExecutor(1) as child:
            actual = np.asarray(child.submit(compute).result(), np.float64)
        right = actual.size == wanted.size and np.allclose(
            actual.ravel(), wanted.ravel(), tolerance, tolerance
        )
        outcome = _text(actual)
    except Exception as error:
        right, outcome = False, "the error ..." + " ".join(str(error).split())[-160:]
    state = "fixed" if right else "reproduced"
    print(f"{state} {name}: expected {_text(wanted)}, got {outcome}", flush=True)
