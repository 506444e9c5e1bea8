"""Tells a compiler that takes its time from a kernel that hangs."""

import contextlib
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator

_SECONDS = 0.05
_COMPILERS = (
    *("triton/compiler/", "triton/runtime/build", "triton/backends/nvidia/compiler"),
    *("torch/_dynamo/convert_frame", "torch/_inductor/compile_fx", "torch/_inductor/codecache"),
    *("torch/_inductor/async_compile", "torch/utils/cpp_extension"),
    *("cupy/cuda/compiler", "jax/_src/compiler", "numba/core/compiler", "<frozen importlib"),
)


def _interpreter_position() -> object:
    """Triton's interpreter is slow, but it is not stuck while it goes from block to block."""
    interpreter = sys.modules.get("triton.runtime.interpreter")
    return getattr(getattr(interpreter, "interpreter_builder", None), "grid_idx", None)


class CompileWatch:
    def __init__(self, report_busy: Callable[[], None]) -> None:
        self._report_busy = report_busy
        self._lock = threading.Lock()
        self._calling = False
        threading.Thread(target=self._watch, daemon=True).start()

    @contextlib.contextmanager
    def calling(self) -> Iterator[None]:
        """Outside this, a report could land in the middle of an answer."""
        self._calling = True
        try:
            yield
        finally:
            with self._lock:
                self._calling = False

    def _watch(self) -> None:
        position = None
        while True:
            time.sleep(_SECONDS)
            last, position = position, _interpreter_position()
            stacks = map(traceback.walk_stack, sys._current_frames().values())
            files = {frame.f_code.co_filename for stack in stacks for frame, _ in stack}
            busy = position != last or any(part in file for part in _COMPILERS for file in files)
            with self._lock:
                if busy and self._calling:
                    self._report_busy()
