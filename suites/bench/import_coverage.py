"""Imports each model of a folder, and holds its cases to ONNX Runtime: import_coverage.py FOLDER"""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx

from import_tests.comparison import PROGRAM, compare_with_runtime, run_whole, sizes_in

TARGET = 0.95


def imported(path: Path, *flags: str) -> tuple[int, int, int]:
    """The command's own counts: imported nodes, arithmetic nodes and distinct layers."""
    text = subprocess.run(
        [PROGRAM, "import", path, *flags], check=True, capture_output=True, text=True
    ).stderr
    found = re.search(r"Imported (\d+) of (\d+).*Distinct layers: (\d+)", text, re.DOTALL)
    assert found, text
    return int(found[1]), int(found[2]), int(found[3])


def measure(path: Path) -> bool:
    dims, compared = [], "no"
    if path.suffix == ".onnx":
        model, feeds = onnx.load(path), dict(np.load(path.with_suffix(".npz")))
        sizes = sizes_in(model, run_whole(model, feeds))
        # A user would leave the counts of NonZero at their default.
        dims = [f"--dim={name}={size}" for name, size in sizes.items() if "NonZero" not in name]
        compare_with_runtime(model, feeds)
        compared = "agrees"
    as_cases, arithmetic, layers = imported(path, *dims)
    with TemporaryDirectory() as folder:
        with_programs = imported(path, *dims, "--programs", folder)[0]
    print(
        f"| {path.name} | {arithmetic} | {as_cases} | {with_programs} | {layers} | {compared} |",
        flush=True,
    )
    return as_cases >= TARGET * arithmetic


if __name__ == "__main__":
    print("| Model | Arithmetic nodes | In the suite | With programs | Lines | ONNX Runtime |")
    models = sorted(p for p in Path(sys.argv[1]).iterdir() if p.suffix in (".onnx", ".pt2"))
    missed = [path.name for path in models if not measure(path)]
    sys.exit(f"Below {TARGET:.0%}: {', '.join(missed)}" if missed else 0)
