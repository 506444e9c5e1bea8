"""The folder that a failure is saved in, beside the tensors that the core writes."""

import json
import pdb
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import opcert_core as core

from opcert_checker import standalone
from opcert_checker.errors import InputError
from opcert_checker.standalone import saved
from opcert_checker.standalone.invocation import Caller, Invocation

_FORMAT = 2
_SCRIPT = '''"""Runs the kernel on the tensors in this folder, and exits with 1 while it is wrong.

It needs the Python that saved it and the kernel's own imports, but not opcert.
"""

import sys
from pathlib import Path

from support.saved import reproduce

complaint = reproduce(Path(__file__).parent)
print(complaint or "every element is within its tolerance")
sys.exit(1 if complaint else 0)
'''


def new_folder(save: Path | None, op: str) -> Path:
    """Never one that is there already, so no earlier failure is lost."""
    try:
        if save:
            save.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"opcert-{op}-", dir=save and save.absolute()))
    except OSError as error:
        raise InputError(f"cannot make a folder in {save or 'TMPDIR'}: {error.strerror}") from None


def replay_command(folder: Path) -> str:
    return shlex.join([sys.executable, str(folder / "reproduce.py")])


def add_script(
    folder: Path, op: str, message: str, runs: Sequence[core.Run], kernels: bytes | str
) -> None:
    """In place of the pickled kernels, a string says why there are none."""
    call = {
        "format": _FORMAT,
        "op": op,
        "message": message,
        "numbers": [run.numbers for run in runs],
        "placements": [
            {"poison": run.poison, "views": run.views, "same_memory": run.same_memory}
            for run in runs
        ],
    }
    (folder / "call.json").write_text(json.dumps(call, indent=1) + "\n")
    if isinstance(kernels, str):
        excuse = f"the kernel was not saved ({kernels}); its inputs are the .npy files here"
        (folder / "reproduce.py").write_text(f"raise SystemExit({excuse!r})\n", "utf-8")
        return
    (folder / "kernel.pickle").write_bytes(kernels)
    (folder / "reproduce.py").write_text(_SCRIPT)
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(standalone.__file__).parent, folder / "support", ignore=ignored)


def debug(folder: Path, invocations: Mapping[str, Invocation]) -> None:
    call = json.loads((folder / "call.json").read_bytes())
    caller = Caller(invocations[call["op"]])
    runs = list(zip(saved.runs_in(folder), saved.calls_in(call), strict=True))
    try:
        for run, given in runs[:-1]:
            caller.run(saved.inputs_in(*run), *given)
        print(f"opcert: {call['message']}")
        caller.run(saved.inputs_in(*runs[-1][0]), *runs[-1][1], enter=_under_pdb)
    except _LeftError:
        pass
    finally:
        caller.close()


class _LeftError(Exception):
    """The kernel was run only to be looked at, and its result is of no use."""


def _under_pdb(kernel: object, *arguments: object) -> None:
    pdb.Pdb().runcall(getattr(kernel, "forward", kernel), *arguments)  # type: ignore[arg-type]
    raise _LeftError
