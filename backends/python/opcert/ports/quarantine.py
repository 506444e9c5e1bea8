"""For cases in which an engine is known to corrupt the heap, which would crash later cases."""

import os
import pickle
import signal
import traceback
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def in_child(compute: Callable[[], Result]) -> Result:
    """The engine runs and is judged as ever, but its damage dies with a forked process."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            # Whether a wild access lands in one of the worker's guards is chance.
            signal.signal(signal.SIGSEGV, signal.SIG_DFL)
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(compute(), pipe)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        answer = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code != 0:
        raise RuntimeError(f"the engine died: {signal.strsignal(-code) if code < 0 else code}")
    result: Result = pickle.loads(answer)
    return result
