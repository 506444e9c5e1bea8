"""Runs a kernel on the tensors of a saved failure."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import pickling
from .arrays import DTYPES, FLOAT8, Host
from .guards import Damage
from .invocation import Caller, Numbers, Placement, WrongResultsError, as_output
from .views import View


def runs_in(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each run's folder and its op."""
    while (folder / "op.json").exists():
        yield folder, json.loads((folder / "op.json").read_bytes())
        folder /= "second_run"


def calls_in(saved: dict[str, Any]) -> Iterator[tuple[Numbers, Placement]]:
    """Those of call.json, one for each run."""
    for numbers, run in zip(saved["numbers"], saved["placements"], strict=True):
        views = {
            name: View(buffer, tuple(strides), offset)
            for name, (buffer, strides, offset) in run["views"].items()
        }
        yield numbers, Placement(run["poison"], views, run["same_memory"])


def inputs_in(folder: Path, op: dict[str, Any]) -> dict[str, Host]:
    return {
        spec["name"]: Host.of(np.load(folder / f"{spec['name']}.npy"), DTYPES[spec["type"]])
        for spec in op["inputs"]
    }


def _complaint(folder: Path, name: str, several: bool, result: Host) -> str:
    suffix = f"_{name}.npy" if several else ".npy"
    expected, tolerance = (np.load(folder / (stem + suffix)) for stem in ("expected", "tolerance"))
    narrowed = result.narrowed()
    actual = as_output(name, narrowed, narrowed.dtype, expected.shape).values().astype(np.float64)
    with np.errstate(invalid="ignore"):
        same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        # A float8 may overflow to NaN.
        any_value = ~np.isfinite(expected) | (result.dtype in FLOAT8)
        free = np.isinf(tolerance) & (np.isfinite(actual) | any_value)
        wrong = np.argwhere(~(same | free | (np.abs(actual - expected) <= tolerance)))
    if len(wrong):
        at = tuple(wrong[0].tolist())
        return (
            f"{name}{list(at)} is {actual[at]:.9g}, expected {expected[at]:.9g} "
            f"± {tolerance[at]:.3g}; {len(wrong)} of {actual.size} elements are wrong"
        )
    return ""


def _as_before(folder: Path, name: str, result: Host) -> bool:
    path = folder / f"actual_{name}.npy"
    values = result.narrowed().values().ravel()
    return path.exists() and np.array_equal(np.load(path).ravel(), values, equal_nan=True)


def reproduce(folder: Path) -> str:
    """What is still wrong, or ""."""
    saved = json.loads((folder / "call.json").read_bytes())
    caller = Caller(pickling.loads((folder / "kernel.pickle").read_bytes())[saved["op"]])
    unchanged = True
    for (run, op), call in zip(runs_in(folder), calls_in(saved), strict=True):
        try:
            results = caller.run(inputs_in(run, op), *call)
            for name, result in zip(op["outputs"], results, strict=True):
                if complaint := _complaint(run, name, len(results) > 1, result):
                    return complaint
                unchanged = unchanged and _as_before(run, name, result)
        except (Damage, WrongResultsError) as error:
            return str(error)
    # Errors that are each within their tolerance can still be too large or biased as a whole.
    return f"the results are those that failed: {saved['message']}" if unchanged else ""
