"""The wheel's opcert command: the program, with this Python for ports and `opcert check`."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parents[1] / "opcert" / "native" / "bin" / "opcert"
    os.environ.setdefault("OPCERT_PYTHON", sys.executable)
    os.execv(program, ["opcert", *sys.argv[1:]])
