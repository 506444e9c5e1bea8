"""The worker for Python ports: python -m opcert_worker PATH/libopcert_worker.so

The library speaks the protocol, guards the buffers and forks. This stands outside the package
because nothing that starts threads or reads the environment, NumPy included, may be imported
before that fork.
"""

import ctypes
import itertools
import os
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


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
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
