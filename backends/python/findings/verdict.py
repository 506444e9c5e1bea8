"""How the scripts here report. They use each engine's own API, and nothing of opcert."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _text(values: Any) -> str:
    return " ".join(f"{value:.3g}" for value in values.ravel()[:20])


def report(name: str, expected: Any, compute: Callable[[], Any]) -> None:
    """Prints `reproduced NAME: ...` if the result is an error or far from the expected one."""
    wanted = np.asarray(expected, np.float64)
    try:
        actual = np.asarray(compute(), np.float64)
        right = actual.size == wanted.size and np.allclose(
            actual.ravel(), wanted.ravel(), 1e-2, 1e-2
        )
        outcome = _text(actual)
    except Exception as error:
        right, outcome = False, "the error ..." + " ".join(str(error).split())[-160:]
    state = "fixed" if right else "reproduced"
    print(f"{state} {name}: expected {_text(wanted)}, got {outcome}", flush=True)
