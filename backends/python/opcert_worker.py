"""The worker for Python ports: python -m opcert_worker PATH/libopcert_worker.so

The library speaks the protocol, guards the buffers and forks. This stands outside the package
because nothing that starts threads or reads the environment, NumPy included, may be imported
before that fork.
"""

import ctypes
import io
import itertools
import os
import signal
import sys
import traceback


def adopt_environment() -> None:
    """Shows Python the variant's variables, which the library set after os.environ was read."""
    entries = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    lines = list(itertools.takewhile(bool, (entries[i] for i in itertools.count())))
    for name, _, value in (line.partition(b"=") for line in lines):
        if name:
            os.environb[name] = value
    # A job is one core.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")


def print_at_once() -> None:
    """What a port prints must reach the harness before its answer does, or its crash."""
    stream = io.FileIO(2, "w", closefd=False)
    sys.stdout = sys.stderr = io.TextIOWrapper(
        stream, "utf-8", "backslashreplace", write_through=True
    )


class Terminal(io.TextIOWrapper):
    """The harness's terminal, borrowed for each line that is read. Its clock stops meanwhile."""

    def __init__(self, harness_group: int) -> None:
        super().__init__(io.FileIO("/dev/tty", "r+"), errors="replace", write_through=True)
        self._harness_group = harness_group
        if os.tcgetpgrp(self.fileno()) != harness_group:
            raise OSError("the terminal is in other hands")
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        os.tcsetpgrp(self.fileno(), os.getpgrp())
        try:
            return super().readline(size)
        finally:
            os.tcsetpgrp(self.fileno(), self._harness_group)


def debug_on_terminal(harness_group: int) -> None:
    """Makes breakpoint() work, although stdin is not the port's to read."""

    def stop(*, header: str | None = None) -> None:
        import pdb

        try:
            terminal = Terminal(harness_group)
        except OSError:
            print(
                "breakpoint() was skipped: it needs opcert replay in the foreground of a terminal"
            )
            return
        debugger = pdb.Pdb(stdin=terminal, stdout=terminal, nosigint=True)
        if header:
            debugger.message(header)
        debugger.set_trace(sys._getframe(1))

    if "PYTHONBREAKPOINT" not in os.environ:
        sys.breakpointhook = stop


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    print_at_once()
    debug_on_terminal(os.getpgid(os.getppid()))
    bridges = []

    def load(plugin: bytes) -> int | None:
        try:
            adopt_environment()
            from opcert.bridge import Bridge, load_backend

            bridges.append(Bridge(load_backend(os.fsdecode(plugin))))
            return bridges[-1].address
        except ModuleNotFoundError as error:
            print(f"{sys.executable} lacks the module '{error.name}'", file=sys.stderr)
        except BaseException:
            traceback.print_exc()
        return None

    loader = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(load)
    return int(ctypes.CDLL(sys.argv[1]).opcert_worker_serve(loader))


if __name__ == "__main__":
    sys.exit(main())
