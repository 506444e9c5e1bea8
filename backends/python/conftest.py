import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = os.environ.get("OPCERT", str(Path(__file__).resolve().parents[2] / "build/bin/opcert"))


@pytest.fixture
def opcert():
    """Runs the program with this interpreter, and returns its exit code and all that it printed."""

    def run(*arguments, python=sys.executable):
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            env={**os.environ, "OPCERT_PYTHON": str(python)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout

    return run
