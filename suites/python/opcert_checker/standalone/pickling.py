"""Carries a kernel into another process: by name what can be imported, and the rest by value.

The rest is closures, what a script or a notebook defines, and the wrappers of Triton and PyTorch.
"""

import builtins
import contextlib
import ctypes
import functools
import importlib
import importlib.util
import io
import linecache
import marshal
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

from . import flags

_HOME = "opcert_checker.standalone"
_HEAP_TYPE = 1 << 9
# A class gets these when it is made.
_MADE_WITH_THE_CLASS = ("__dict__", "__weakref__", "__slots__", "_abc_impl", "_backward_cls")
_FUNCTION_ATTRIBUTES = (
    *("__defaults__", "__kwdefaults__", "__annotations__"),
    *("__dict__", "__module__", "__qualname__"),
)


def names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from names_in(constant)


def closure_of(function: types.FunctionType) -> dict[int, Any]:
    """By place, what has been assigned."""
    contents = {}
    for place, cell in enumerate(function.__closure__ or ()):
        with contextlib.suppress(ValueError):
            contents[place] = cell.cell_contents
    return contents


def _module(name: str, file: str | None) -> types.ModuleType:
    """By its file, if it was loaded from outside the path, as an extension built on the fly is."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        spec = importlib.util.spec_from_file_location(name, file)
        if not spec or not spec.loader:
            raise
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _member(module: object, path: str) -> Any:
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), module)


def _importable(name: object) -> types.ModuleType | None:
    module = sys.modules.get(name) if isinstance(name, str) and name != "__main__" else None
    return module if getattr(module, "__spec__", None) else None


def _bare_function(code: bytes, scope: dict[str, Any], cells: Any, _home: object) -> Any:
    loaded = marshal.loads(code)
    scope.setdefault("__builtins__", vars(builtins))
    return types.FunctionType(loaded, scope, loaded.co_name, None, cells)


def _fill_function(function: Any, state: tuple[dict[str, Any], dict[str, Any], Any]) -> None:
    used, attributes, contents = state
    function.__globals__.update(used)
    for name, value in attributes.items():
        setattr(function, name, value)
    for place, value in contents.items():
        function.__closure__[place].cell_contents = value


def _cell() -> types.CellType:
    return types.CellType()


def _fill_class(made: type, members: dict[str, Any]) -> None:
    for name, value in members.items():
        setattr(made, name, value)


def _triton_kernel(function: Any, lines: list[str], options: dict[str, Any]) -> Any:
    """Triton reads the source, which a notebook has only in memory."""
    file = function.__code__.co_filename
    linecache.cache[file] = (sum(map(len, lines)), None, lines, file)
    return importlib.import_module("triton").jit(function, **options)


def _compiled(target: Any, backend: Any, dynamic: bool | None) -> Any:
    return importlib.import_module("torch._dynamo").optimize(backend, dynamic=dynamic)(target)


def _custom_op(name: str, schema: str, mutated: Any, function: Any, parts: dict[str, Any]) -> Any:
    custom_op = importlib.import_module("torch").library.custom_op
    op = custom_op(name, function, mutates_args=mutated, schema=schema)
    if parts["fake"]:
        op.register_fake(parts["fake"])
    if parts["backward"]:
        op.register_autograd(parts["backward"], setup_context=parts["setup"])
    return op


def _compile_context(wrapper: Any) -> Any:
    """What torch.compile made a function or a module with, or None for anything else."""
    if type(wrapper).__name__ == "OptimizedModule":
        return wrapper.dynamo_ctx
    if isinstance(wrapper, types.FunctionType) and "_torchdynamo_orig_callable" in vars(wrapper):
        cells = dict(zip(wrapper.__code__.co_freevars, wrapper.__closure__ or (), strict=True))
        context = cells["self"].cell_contents if "self" in cells else None
        return context if type(context).__name__ == "OptimizeContext" else None
    return None


def is_compiled(value: object) -> bool:
    return _compile_context(value) is not None


def is_triton(value: object) -> bool:
    return type(value).__module__.startswith("triton.") and hasattr(value, "fn")


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._scopes: dict[int, dict[str, Any]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return _module, (value.__name__, getattr(value, "__file__", None))
        if isinstance(value, types.CellType):
            return _cell, ()
        if isinstance(value, staticmethod | classmethod):
            return type(value), (value.__func__,)
        if isinstance(value, property):
            return property, (value.fget, value.fset, value.fdel)
        if isinstance(value, types.MappingProxyType):
            return dict, (dict(value),)
        if isinstance(value, ctypes.CDLL):
            return ctypes.CDLL, (value._name,)
        if type(value).__name__ in ("OpOverload", "OpOverloadPacket"):
            return _member, (sys.modules["torch"].ops, str(value))
        if callable(value) or is_triton(value):
            named = self._by_name(value)
            return self._by_value(value) if named is None else named
        return NotImplemented

    @staticmethod
    def _by_name(value: Any) -> Any:
        named = value._init_fn if type(value).__name__ == "CustomOpDef" else value
        while is_triton(named):
            named = named.fn
        home = _importable(getattr(named, "__module__", None))
        if home and (home.__name__ in sys.stdlib_module_names or home.__name__.startswith(_HOME)):
            local = "<" in getattr(named, "__qualname__", "")
            return None if local or hasattr(named, "__wrapped__") else NotImplemented
        for attribute in ("__qualname__", "__name__") if home else ():
            path = getattr(named, attribute, None)
            if isinstance(path, str) and _member(home, path) is value:
                return _member, (home, path)
        return None

    def _by_value(self, value: Any) -> Any:
        if context := _compile_context(value):
            backend = context.callback
            while inner := getattr(backend, "_torchdynamo_orig_backend", None):
                backend = inner
            target = getattr(value, "_orig_mod", None) or value._torchdynamo_orig_callable
            return _compiled, (target, backend, context._dynamic)
        if type(value).__name__ in ("JITFunction", "InterpretedFunction"):
            lines = linecache.getlines(value.fn.__code__.co_filename)
            kept = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
            options = {name: getattr(value, name) for name in kept if hasattr(value, name)}
            return _triton_kernel, (value.fn, lines, options)
        if type(value).__name__ == "CustomOpDef":
            written = [a for a in value._opoverload._schema.arguments if a.alias_info]
            mutated = [a.name for a in written if a.alias_info.is_write]
            parts = {
                "fake": value._abstract_fn,
                "backward": value._backward_fn,
                "setup": value._setup_context_fn,
            }
            return _custom_op, (value._qualname, value._schema, mutated, value._init_fn, parts)
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, functools._lru_cache_wrapper):
            return functools.cache, (value.__wrapped__,)
        if isinstance(value, type) and value.__flags__ & _HEAP_TYPE:
            members = {
                name: member
                for name, member in vars(value).items()
                if name not in _MADE_WITH_THE_CLASS
                and not isinstance(member, types.MemberDescriptorType)
            }
            shape = (value.__name__, value.__bases__, {"__module__": value.__module__})
            return type(value), shape, members, None, None, _fill_class
        return NotImplemented

    def _function(self, function: types.FunctionType) -> Any:
        """Made bare and filled later, since its globals and its closure may lead back to it."""
        space = function.__globals__
        basics: dict[str, Any] = {
            name: space[name] for name in ("__name__", "__package__") if name in space
        }
        scope = self._scopes.setdefault(id(space), basics)
        used = {name: space[name] for name in names_in(function.__code__) if name in space}
        attributes = {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES}
        cells = function.__closure__
        # Its module may register the ops that it calls.
        home = _importable(space.get("__name__"))
        bare = (marshal.dumps(function.__code__), scope, cells, home)
        return (
            _bare_function,
            bare,
            (used, attributes, closure_of(function)),
            None,
            None,
            _fill_function,
        )


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """A saved failure has this package under another name."""
        return super().find_class(module.replace(_HOME, __package__ or _HOME), name)


def dumps(value: object) -> bytes:
    """With this process's path and PyTorch's flags, which `loads` adopts."""
    file = io.BytesIO()
    pickle.dump((sys.path, flags.current()), file)
    _Pickler(file).dump(value)
    return file.getvalue()


def loads(data: bytes) -> Any:
    file = io.BytesIO(data)
    path, settings = pickle.load(file)
    sys.path[:0] = [entry for entry in path if entry not in sys.path]
    flags.adopt(settings)
    return _Unpickler(file).load()
