"""Presents kernels to the harness as a backend, with one op for each."""

import bdb
import contextlib
import platform
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import opcert_core as core

import opcert
from opcert_checker.standalone.arrays import DTYPES, Host
from opcert_checker.standalone.guards import Damage, NoRoomError
from opcert_checker.standalone.invocation import Caller, Invocation, Placement, as_output
from opcert_checker.standalone.views import View

Settings = Mapping[str, str]
Types = tuple[str, ...]


@dataclass(frozen=True)
class Declared:
    always: Settings
    # By the op and the types of its inputs.
    by_types: Mapping[tuple[str, Types], Settings]


def _device_is_lost() -> bool:
    try:
        sys.modules["torch"].cuda.synchronize()
    except RuntimeError:
        return True
    return False


def _views_in(inputs: Mapping[str, opcert.Tensor]) -> dict[str, View]:
    views = {}
    for name, tensor in inputs.items():
        sharing = [other for other in inputs if inputs[other].storage == tensor.storage]
        if tensor.strides or len(sharing) > 1:
            strides = tensor.strides or View.dense(name, tensor.shape).strides
            views[name] = View(sharing[0], strides, tensor.storage_offset // tensor.stored.itemsize)
    return views


class KernelBackend(opcert.Backend):
    name = "kernel"

    def __init__(
        self,
        load: Callable[[], Mapping[str, Invocation]],
        declared: Declared,
        isolated: bool,
        calling: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext,
    ) -> None:
        self._load = load
        self._declared = declared
        self._isolated = isolated
        self._calling = calling
        self._invocations: Mapping[str, Invocation] = {}
        self._callers: dict[str, Caller] = {}
        self._addresses: list[int] = []  # Of the last call's inputs.

    def open(self, variant: str, host: opcert.Host) -> None:
        with self._calling():
            self._invocations = self._load()
        device = next(iter(self._invocations.values())).device
        on_cpu = device == "cpu"
        name = platform.machine() if on_cpu else sys.modules["torch"].cuda.get_device_name(device)
        host.declare("device", name)
        if "torch" in sys.modules:
            host.declare("engine_version", f"PyTorch {sys.modules['torch'].__version__}")
        # It gets only the types that its own signature names.
        host.declare("accepts", "type.*")
        for setting in self._declared.always.items():
            host.declare(*setting)

    def close(self) -> None:
        while self._callers:
            self._callers.popitem()[1].close()

    def run(self, call: opcert.Call) -> None:
        seeds = self._invocations[call.op].flow.seeds.values()
        types = tuple(tensor.type for name, tensor in call.inputs.items() if name not in seeds)
        for setting in self._declared.by_types.get((call.op, types), {}).items():
            call.host.declare(*setting)
        try:
            with self._calling():
                results = self._results(call)
        except Damage as damage:
            raise opcert.BadAccessError(str(damage)) from None
        except NoRoomError as error:
            raise opcert.UnsupportedError(str(error)) from None
        except (KeyboardInterrupt, bdb.BdbQuit) as stop:
            if not self._isolated:
                core.stop(stop)
            raise
        except Exception as error:
            if self._invocations[call.op].device != "cpu" and _device_is_lost():
                raise opcert.DeviceLostError(str(error).partition("\n")[0]) from None
            raise
        for output, result in zip(call.outputs, results, strict=True):
            output.stored[...] = as_output(
                output.name, result, DTYPES[output.type], output.shape
            ).stored

    def _results(self, call: opcert.Call) -> list[Host]:
        if call.op not in self._callers:
            self.close()
            self._callers[call.op] = Caller(self._invocations[call.op])
        caller = self._callers[call.op]
        if caller.unmatched:
            print(f"The kernel has no tensor for {', '.join(caller.unmatched)}", file=sys.stderr)
        inputs = {name: Host(DTYPES[t.type], t.stored) for name, t in call.inputs.items()}
        numbers = {name: call.integer(name) or call.real(name) for name in call.attributes}
        earlier, self._addresses = self._addresses, [x.stored.ctypes.data for x in inputs.values()]
        placement = Placement(call.poison, _views_in(call.inputs), self._addresses == earlier)
        # In the caller's own process, a guard page would take everything down.
        return caller.run(inputs, numbers, placement, lend=self._isolated)
