"""Forks a worker whenever the harness wants one, so that none has to import PyTorch again."""

import contextlib
import gc
import importlib
import io
import os
import pickle
import signal
import socket
import sys
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import opcert_core as core

from opcert.bridge import Bridge
from opcert_checker.standalone import pickling
from opcert_checker.standalone.invocation import Invocation
from opcert_checker.worker.backend import Declared, KernelBackend
from opcert_checker.worker.compile_watch import CompileWatch

Load = Callable[[], Mapping[str, Invocation]]

_STACK_BYTES = 1 << 26
# Past its limit, torch.compile would run the function as it is, and that would be what passes.
_RECOMPILES = 1 << 12
_LAUNCHER = (
    "import sys; sys.path[:] = sys.argv[1:]; from opcert_checker.worker.server import main; main()"
)


def compile_every_case() -> contextlib.AbstractContextManager[None]:
    config = sys.modules.get("torch._dynamo.config")
    if not config:
        return contextlib.nullcontext()
    patch: contextlib.AbstractContextManager[None] = config.patch(
        recompile_limit=_RECOMPILES, accumulated_recompile_limit=_RECOMPILES
    )
    return patch


@contextlib.contextmanager
def _as_a_child() -> Iterator[None]:
    """Never returns into the code of the process that forked."""
    try:
        yield
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _fork() -> int:
    # The child leaves the parent's threads alone: it serves on a new one, with pools of its own.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return os.fork()


def _work(load: Load, declared: Declared) -> None:
    stream = io.FileIO(2, "w", closefd=False)
    sys.stdout = sys.stderr = io.TextIOWrapper(
        stream, "utf-8", "backslashreplace", write_through=True
    )
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    channel = core.split_off_backend()
    watch = CompileWatch(channel.report_busy)

    @contextlib.contextmanager
    def calling() -> Iterator[None]:
        if inductor := sys.modules.get("torch._inductor.config"):
            inductor.compile_threads = 1  # type: ignore[attr-defined]
        with watch.calling(), compile_every_case():
            yield

    bridge = Bridge(KernelBackend(load, declared, isolated=True, calling=calling))
    threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=channel.serve, args=[bridge.address])
    thread.start()
    thread.join()


def _serve(door: socket.socket, load: Load, declared: Declared) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    if faulthandler := sys.modules.get("faulthandler"):
        faulthandler.disable()
    # Or a collection in each worker would copy every page that it shares.
    gc.freeze()
    while True:
        group, pipes, _, _ = socket.recv_fds(door, 32, 3)
        if not pipes:
            return
        if _fork() == 0:
            with _as_a_child():
                door.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for number, pipe in enumerate(pipes):
                    os.dup2(pipe, number)
                    os.close(pipe)
                os.setpgid(0, int(group))
                _work(load, declared)
        for pipe in pipes:
            os.close(pipe)


def main() -> None:
    """The kernel is unpickled after the fork, since that may start CUDA, which survives none."""
    libraries, declared, kernels = pickle.load(sys.stdin.buffer)
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    for library in libraries:
        importlib.import_module(library)
    _serve(socket.socket(fileno=3), lambda: pickling.loads(kernels), declared)


def _start_afresh(door: socket.socket, kernels: bytes, declared: Declared) -> int:
    libraries = [name for name in ("torch", "triton", "cupy") if name in sys.modules]
    with tempfile.TemporaryFile() as file:
        pickle.dump((libraries, declared, kernels), file)
        file.seek(0)
        actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), 0), (os.POSIX_SPAWN_DUP2, door.fileno(), 3)]
        words = [sys.executable, "-c", _LAUNCHER, *map(str, sys.path)]
        return os.posix_spawn(sys.executable, words, os.environ, file_actions=actions)


@contextlib.contextmanager
def serving(kernels: Mapping[str, Invocation] | bytes, declared: Declared) -> Iterator[list[str]]:
    """Gives the command for a worker. Pickled kernels get a new process, and others a fork."""
    ours, door = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, door:
        if isinstance(kernels, bytes):
            pid = _start_afresh(door, kernels, declared)
        elif (pid := _fork()) == 0:
            with _as_a_child():
                ours.close()
                _serve(door, lambda: kernels, declared)
        door.close()
        ours.set_inheritable(True)
        try:
            relay = str(Path(__file__).with_name("relay.py"))
            yield [sys.executable, "-I", "-S", relay, str(ours.fileno())]
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
