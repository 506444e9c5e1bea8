"""Follows a function through PyTorch's dispatcher, as make_fx does, and records a program."""

import contextlib
import functools
import math
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from opcert_core import Value
from torch._decomp import decomposition_table
from torch._ops import OpOverload
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from opcert_checker.errors import TraceError
from opcert_checker.tracing.expr import Expr
from opcert_checker.tracing.memory import Memory, key_of
from opcert_checker.tracing.rules import REWRITES, RULES, Lazy, Rule, type_of

# These say where a result lies, or what its type is, which the result itself shows.
_PLACEMENT = {"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking"}
_VIEWS = {"_unsafe_view", "_reshape_alias", "lift_fresh"}
_TAKES_ONLY_A_SHAPE = {
    *("zeros_like", "ones_like", "full_like", "empty_like"),
    *("new_zeros", "new_ones", "new_full", "new_empty", "new_empty_strided"),
}
# Of constants, these give floats that no kernel could round otherwise.
_EXACT = {
    *("zeros", "ones", "full", "eye", "scalar_tensor", "empty", "empty_strided", "empty_permuted"),
    *("fill", "zero", "clone", "cat", "stack", "tril", "triu", "masked_fill", "where", "neg"),
}
_READS_DATA = {"numpy", "tolist", "data_ptr", "__array__", "__dlpack__"}
# A decomposition that comes back to its own op this often never ends.
_MOST_REENTRIES = 3


def _map(function: Callable[[torch.Tensor], Any], tree: Any) -> Any:
    if isinstance(tree, torch.Tensor):
        return function(tree)
    if isinstance(tree, dict):
        return {name: _map(function, item) for name, item in tree.items()}
    return [_map(function, item) for item in tree] if isinstance(tree, list | tuple) else tree


def _tensors(tree: Any) -> list[torch.Tensor]:
    found: list[torch.Tensor] = []
    _map(found.append, tree)
    return found


def _without_data(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def _on(device: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    placed = {"device": torch.device(device), "pin_memory": False}
    return {name: placed.get(name, item) for name, item in kwargs.items()}


def _is_composite(func: OpOverload) -> bool:
    """Whether PyTorch itself runs it as other ops."""
    return bool(
        torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), "CompositeImplicitAutograd")
    )


def _is_rounded(number: object, dtype: torch.dtype) -> bool:
    """A kernel may leave that rounding out, so the program must show it."""
    if not isinstance(number, float) or not dtype.is_floating_point or math.isnan(number):
        return False
    return bool(torch.tensor(number, dtype=dtype, device="cpu").item() != number)


def _source_line() -> str:
    """The innermost line of the user's own code, or else of a library's."""
    ours = (str(Path(torch.__file__).parent), str(Path(__file__).parents[1]))
    frames = [frame for frame in traceback.extract_stack() if not frame.filename.startswith(ours)]
    frames = [f for f in frames if Path(f.filename).parent != Path(sysconfig.get_path("stdlib"))]
    return f"\n  {frames[-1].filename}:{frames[-1].lineno}: {frames[-1].line}" if frames else ""


class _NoPeeking(TorchFunctionMode):
    """These calls pass the dispatcher by, and would read a traced tensor's unwritten memory."""

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self._memory = memory

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in _READS_DATA and self._memory.holds(args[0]):
            raise TraceError(
                f"cannot trace Tensor.{name}: the reference must compute with PyTorch's ops"
                + _source_line()
            )
        return func(*args, **kwargs or {})


class Tracer(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._memory = Memory()
        self._made_here: dict[int, torch.Tensor] = {}
        self._open: list[OpOverload] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """The default wraps the handler, which imports the compiler and takes seconds."""
        return False

    def input(self, value: Value, dtype: torch.dtype, shape: Sequence[int]) -> torch.Tensor:
        with _disable_current_modes():
            like = torch.empty(shape, dtype=dtype, device="meta")
            return self._memory.allocate(like, Expr(value).reshape(*shape))

    def value_of(self, tensor: torch.Tensor) -> Value:
        return self._memory.read(tensor).value

    def changed(self, tensor: torch.Tensor) -> bool:
        return key_of(tensor) in self._memory.written

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        with sdpa_kernel(SDPBackend.MATH), _NoPeeking(self._memory), self:
            yield

    def __torch_dispatch__(
        self, func: OpOverload, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self._open.append(func)
        try:
            with torch._C.DisableTorchFunction():
                return self._run(func, args, kwargs or {})
        except TraceError as error:
            if len(self._open) > 1:
                raise
            raise TraceError(f"cannot trace {func}: {error}{_source_line()}") from None
        finally:
            self._open.pop()

    def _run(self, func: OpOverload, args: Any, kwargs: dict[str, Any]) -> Any:
        name = func.overloadpacket.__name__
        if func.namespace == "prims" and hasattr(func, "impl_aten"):
            return self._decomposed(func.impl_aten, args, kwargs)
        if func.is_view or name in _VIEWS or torch.Tag.inplace_view in func.tags:
            return self._view(func, args, kwargs)
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise TraceError("it is random; for dropout, call eval() on the module")
        if self._is_constant(func, name, args, kwargs):
            return self._folded(func, name, args, kwargs)
        if (name.endswith("_") and not name.endswith("__")) or "out" in kwargs:
            return self._in_place(func, name, args, kwargs)
        if func.namespace == "aten":
            if found := RULES.get(f"{name}.{func._overloadname}") or RULES.get(name):
                return self._lowered(found, func, args, kwargs)
            if name in REWRITES:
                return self._decomposed(REWRITES[name], args, kwargs)
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(func.tags):
            raise TraceError("a shape or a branch would depend on the data")
        listed = None if _is_composite(func) else decomposition_table.get(func)
        result = self._decomposed(listed or func.decompose, args, kwargs)
        if result is NotImplemented:
            raise TraceError(f"{name} has no rule, and PyTorch has no decomposition of it")
        return result

    def _view(self, func: OpOverload, args: Any, kwargs: dict[str, Any]) -> Any:
        if func.overloadpacket.__name__ in ("resize_", "set_") and self._memory.holds(args[0]):
            raise TraceError("it changes a tensor's storage")
        # Such an op, as reshape or to, may copy.
        if _is_composite(func):
            return self._decomposed(func.decompose, args, kwargs)
        try:
            return func(*args, **kwargs)
        except RuntimeError:
            if func is not torch.ops.aten._unsafe_view.default:
                raise
            # A decomposition may have left other strides than the op itself does.
            return self._decomposed(torch.reshape, args, kwargs)

    def _is_constant(self, func: OpOverload, name: str, args: Any, kwargs: dict[str, Any]) -> bool:
        tensors = _tensors([args, kwargs])
        dtype = kwargs.get("dtype") or (tensors[0].dtype if tensors else torch.get_default_dtype())
        if any(_is_rounded(number, dtype) for number in args):
            return False
        if name in _TAKES_ONLY_A_SHAPE:
            return True
        if any(map(self._memory.holds, tensors)):
            return False
        if func._schema.is_mutable and key_of(tensors[0]) not in self._made_here:
            return False
        if name.removesuffix("_") in _EXACT:
            return True
        if name in ("_to_copy", "copy_"):
            source = tensors[-1].dtype
            return not source.is_floating_point or source == (kwargs.get("dtype") or args[0].dtype)
        if func._schema.is_mutable:
            return not tensors[0].is_floating_point()
        if name == "arange" and all(float(number).is_integer() for number in args):
            return True
        results = _tensors(self._folded(func, name, args, kwargs))
        return not any(result.is_floating_point() and result.numel() for result in results)

    def _folded(self, func: OpOverload, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        if func._schema.is_mutable:
            return func(*args, **kwargs)
        result = func(*_map(torch.Tensor.cpu, args), **_on("cpu", _map(torch.Tensor.cpu, kwargs)))
        for tensor in _tensors(result):
            self._made_here[key_of(tensor)] = tensor.detach()
        return result.zero_() if "empty" in name else result

    def _in_place(self, func: OpOverload, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        target = kwargs.pop("out") if "out" in kwargs else args[0]
        if target.numel() == 0:
            return target
        if name in ("copy_", "fill_", "zero_"):
            result = args[1] if len(args) > 1 else 0
            if not isinstance(result, torch.Tensor):
                result = torch.tensor(result, dtype=torch.float64)
        elif hasattr(torch.ops.aten, name.removesuffix("_")) and func.namespace == "aten":
            result = self._decomposed(getattr(torch.ops.aten, name.removesuffix("_")), args, kwargs)
        else:
            raise TraceError("it has no form that leaves its input alone")
        self._memory.write(target, self._memory.read(result))
        return target

    def _decomposed(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        func = self._open[-1]
        if self._open.count(func) > _MOST_REENTRIES:
            raise TraceError(f"{func.overloadpacket.__name__} has no rule")
        with self:
            return function(*args, **kwargs)

    def _operand(self, tensor: torch.Tensor) -> Expr | None:
        if tensor.numel() == 0:
            return None
        operand = self._memory.read(tensor)
        operand.assign = functools.partial(self._memory.write, tensor)
        return operand

    def _lowered(self, rule: Rule, func: OpOverload, args: Any, kwargs: dict[str, Any]) -> Any:
        shaped = func(*_map(_without_data, args), **_on("meta", _map(_without_data, kwargs)))
        results = _tensors(shaped)
        if not any(result.numel() for result in results):
            return self._wrapped(shaped, [self._empty] * len(results))
        if func.overloadpacket.__name__ != "cat" and not all(t.numel() for t in _tensors(args)):
            raise TraceError("programs have no empty tensors")
        positional, keywords = list(args), {}
        for place, formal in enumerate(func._schema.arguments):
            given = kwargs.get(formal.name, formal.default_value)
            if not formal.kwarg_only:
                positional += [given] if place >= len(args) else []
            elif formal.name in rule.keywords:
                keywords[formal.name] = given
            elif formal.name not in _PLACEMENT and given != formal.default_value:
                raise TraceError(f"its rule does not know {formal.name}")
        operands, named = _map(self._operand, [positional, keywords])
        values = rule.function(shaped, *operands, **named)
        return self._wrapped(shaped, values if isinstance(values, list | tuple) else [values])

    @staticmethod
    def _empty() -> Expr:
        raise TraceError("programs have no empty tensors")

    def _wrapped(self, shaped: Any, values: Sequence[Lazy]) -> Any:
        def allocate(like: torch.Tensor | None, value: Lazy) -> torch.Tensor | None:
            if like is None:
                return None
            fitted = functools.partial(_fitted, value, type_of(like.dtype), tuple(like.shape))
            return self._memory.allocate(like, fitted() if isinstance(value, Expr) else fitted)

        if isinstance(shaped, torch.Tensor):
            return allocate(shaped, values[0])
        return tuple(map(allocate, shaped, values))


def _fitted(value: Lazy, type_name: str, shape: tuple[int, ...]) -> Expr:
    result = (value if isinstance(value, Expr) else value()).to(type_name)
    same_count = torch.Size(result.shape).numel() == torch.Size(shape).numel()
    return result.reshape(*shape) if same_count else result.broadcast(shape)
