"""Presents a Backend to the worker library as an opcert_backend."""

import ctypes
import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from opcert import abi
from opcert.backend import Backend, Operator
from opcert.call import Call, Host, view_bytes
from opcert.errors import BadAccessError, DeviceLostError, InvalidError, UnsupportedError
from opcert.tensor import Tensor

_STATUSES = {
    UnsupportedError: abi.UNSUPPORTED,
    InvalidError: abi.INVALID,
    BadAccessError: abi.MEMORY,
    DeviceLostError: abi.LOST,
}


def load_backend(path: str) -> Backend:
    """Runs a port's file, and makes an instance of the backend that it defines."""
    file = Path(path)
    spec = importlib.util.spec_from_file_location("opcert_port", file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python file")
    # Last, so that a port can import its neighbours, and yet be named after its engine.
    sys.path.append(str(file.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    classes = {
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Backend)
        and value.__module__ == spec.name
        and not value.__subclasses__()
    }
    if len(classes) != 1:
        raise ImportError(f"{file} must define one subclass of opcert.Backend, not {len(classes)}")
    backend = classes.pop()()
    backend.name = backend.name or file.stem
    return backend


def _read_tensor(tensor: abi.Tensor) -> Tensor:
    # The worker of release 1 gives a shorter struct.
    placed = tensor.size > abi.Tensor.view.offset
    return Tensor(
        tensor.name.decode(),
        abi.TYPES[tensor.type],
        abi.LAYOUTS[tensor.layout],
        tuple(tensor.shape[: tensor.rank]),
        bool(tensor.constant),
        view_bytes(tensor.data, tensor.bytes) if tensor.data else None,
        tuple(tensor.strides[: tensor.rank]) if placed and tensor.view else None,
        tensor.buffer if placed else None,
        tensor.buffer_offset if placed else 0,
    )


def _read_call(call: abi.Call, host: Host) -> Call:
    attributes = (pointer[0] for pointer in call.attributes[: call.attribute_count])
    inputs = (_read_tensor(pointer[0]) for pointer in call.inputs[: call.input_count])
    return Call(
        call.op.decode(),
        {
            a.name.decode(): tuple(a.ints[: a.count]) or a.word.decode() or a.real
            for a in attributes
        },
        {tensor.name: tensor for tensor in inputs},
        [_read_tensor(pointer[0]) for pointer in call.outputs[: call.output_count]],
        host,
        call.poison,
    )


def _status(host: Host, action: Callable[[], None]) -> int:
    """ctypes would print an exception that left a callback, and return an arbitrary status."""
    try:
        action()
    except BaseException as error:
        for kind, status in _STATUSES.items():
            if isinstance(error, kind):
                host._explain(error)
                return status
        # Reports headline the last line, which in a long message may say little.
        summary = " ".join(traceback.format_exception_only(error)[-1].split())
        text = traceback.format_exc().rstrip()
        host._explain(text if text.endswith(summary) else f"{text}\n{summary}")
        return abi.ERROR
    return abi.OK


class Bridge:
    """The worker has one op alive at a time, so the C side's handles go unused."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._operator: Operator | None = None
        self._table = abi.Backend(
            ctypes.sizeof(abi.Backend),
            abi.VERSION,
            backend.name.encode(),
            abi.ListVariants(self._list_variants),
            abi.Open(self._open),
            abi.Release(lambda _: backend.close()),
            abi.Create(self._step(self._create)),
            abi.Step(self._step(self._reshape)),
            abi.Step(self._step(self._run)),
            abi.Release(lambda _: self._destroy()),
        )
        self.address = ctypes.addressof(self._table)

    def _list_variants(self, address: int) -> int:
        host = Host(address)

        def add_all() -> None:
            for name, environment in self._backend.variants().items():
                host._add_variant(name, environment)

        return _status(host, add_all)

    def _open(self, address: int, variant: bytes, _session: int) -> int:
        host = Host(address)
        return _status(host, lambda: self._backend.open(variant.decode(), host))

    @staticmethod
    def _step(method: Callable[[Call], None]) -> Callable[..., int]:
        def callback(_handle: int, pointer: Any, *_created: int) -> int:
            host = Host(pointer[0].host)
            return _status(host, lambda: method(_read_call(pointer[0], host)))

        return callback

    def _create(self, call: Call) -> None:
        operator = self._backend.create(call)
        if not isinstance(operator, Operator):
            raise TypeError(f"create must return an Operator, not {type(operator).__name__}")
        self._operator = operator

    def _reshape(self, call: Call) -> None:
        assert self._operator
        if not self._operator.reshape(call):
            self._destroy()
            self._create(call)

    def _run(self, call: Call) -> None:
        assert self._operator
        results = self._operator.run(call)
        if results is None:
            return
        arrays = results if isinstance(results, list | tuple) else [results]
        if len(arrays) != len(call.outputs):
            raise ValueError(f"{call.op} has {len(call.outputs)} output(s), not {len(arrays)}")
        for index, (output, result) in enumerate(zip(call.outputs, arrays, strict=True)):
            values = np.atleast_1d(result)
            call.host.report_shape(index, values.shape)
            if values.shape == output.shape:
                output.store(values)

    def _destroy(self) -> None:
        operator, self._operator = self._operator, None
        if operator:
            operator.close()
