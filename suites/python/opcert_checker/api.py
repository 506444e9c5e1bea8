"""opcert.check and opcert.assert_conforms."""

import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import opcert_core as core

from opcert_checker import session
from opcert_checker.describing import arithmetic
from opcert_checker.describing.reading import read_signature
from opcert_checker.describing.reference import Reference
from opcert_checker.describing.subject import Subject, name_of, op_name
from opcert_checker.errors import InputError, TraceError, UnavailableError
from opcert_checker.standalone import arrays, trees
from opcert_checker.standalone.invocation import WrongResultsError, as_output
from opcert_checker.sweeping.compilers import ration_for
from opcert_checker.sweeping.report import Report
from opcert_checker.sweeping.sweep import ONE_AT_A_TIME, Sweep

__all__ = ["InputError", "Report", "TraceError", "UnavailableError", "assert_conforms", "check"]


def checked_device(device: object) -> str:
    name = str(device)
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdigit()):
        raise InputError(f"the device is cpu or cuda, such as cuda:1, and not '{name}'")
    if kind == "cpu":
        return kind
    import torch

    if int(number or 0) >= torch.cuda.device_count():
        raise UnavailableError(
            f"PyTorch finds {torch.cuda.device_count()} CUDA device(s), so no {name}"
        )
    return (
        name if number or not torch.cuda.is_initialized() else f"cuda:{torch.cuda.current_device()}"
    )


def _whole(name: str, value: Any, least: int) -> int:
    if not hasattr(value, "__index__") or not least <= value < 2**63:
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}")
    return int(value)


def _library(given: str | None, examples: Sequence[Any], reference: object, device: str) -> str:
    plain = isinstance(reference, str) and "torch" not in sys.modules
    library = given or (
        arrays.library_of(examples[0]) if examples else "numpy" if plain else "torch"
    )
    if library not in arrays.LIBRARIES:
        raise InputError(f"arrays is one of {', '.join(arrays.LIBRARIES)}, and not '{library}'")
    if library == ("cupy" if device == "cpu" else "numpy"):
        raise InputError(f"{library} has no arrays on the device {device}")
    return library


def check(
    kernel: Callable[..., Any],
    reference: Callable[..., Any] | str,
    inputs: Mapping[str, Any] | Sequence[Any],
    *,
    types: Mapping[str, Any] | None = None,
    sizes: Mapping[Any, Any] | None = None,
    device: object = None,
    cases: int | None = None,
    seed: int = 0,
    declare: Mapping[str, object] | None = None,
    backward: bool = False,
    isolate: bool = True,
    arrays: str | None = None,
    timeout: float = 10,
    save: str | os.PathLike[str] | None = None,
) -> Report:
    """Sweeps `kernel` against `reference`, and shrinks and explains what fails.

    `inputs` is a dictionary of patterns such as "T[m, n]", or a tuple of examples. docs/python.md
    describes the rest. A wrong kernel raises nothing: see `Report.conforms`.
    """
    if not callable(kernel):
        raise InputError("the kernel must be a function; to check one result, use assert_conforms")
    if not timeout > 0:
        raise InputError("timeout must be above 0 seconds")
    runner = session.current or session.Session()
    examples, place = _examples(inputs)
    device = checked_device(device or place or ("cuda" if arrays == "cupy" else "cpu"))
    library = _library(arrays, examples, reference, device)
    if backward and library != "torch":
        raise InputError("backward=True needs a kernel that PyTorch's autograd knows")
    stated = arithmetic.stated(declare)
    signature = read_signature(inputs, reference, library, types, sizes)
    traced = Reference(reference, signature, backward)
    subject = Subject(op_name(traced.function), signature, traced)
    report = Sweep(
        name_of(kernel),
        [subject],
        {subject.name: subject.invocation(kernel, library, device, may_see_reference=True)},
        device,
        stated,
        ration_for(kernel, library),
        cases=runner.cases or (0 if cases is None else _whole("cases", cases, 1)),
        seed=_whole("seed", seed, 0) if runner.seed is None else runner.seed,
        timeout=timeout,
        isolate=isolate,
        save=Path(save) if save else runner.save,
        earlier=runner.earlier,
    ).run()
    runner.take(report)
    return report


def _examples(inputs: Any) -> tuple[list[Any], str]:
    """The tensors, and their device if they say one."""
    tensors = [item for item in trees.leaves(inputs) if arrays.is_array(item)]
    return tensors, max(map(arrays.device_of, tensors), default="", key=len)


def _exactly(name: str, tensor: Any) -> arrays.Host:
    host = arrays.to_host(tensor)
    narrowed = host.narrowed()
    if narrowed is not host and not np.array_equal(narrowed.stored, host.stored, equal_nan=True):
        raise InputError(f"{name} has {host.dtype} values that {narrowed.dtype} cannot hold")
    return narrowed


def assert_conforms(
    actual: Any,
    reference: Callable[..., Any] | str,
    *inputs: Any,
    declare: Mapping[str, object] | None = None,
) -> None:
    """Raises AssertionError unless `actual` is what `reference` allows for these inputs.

    It also raises if the bounds are so wide that a wrong result would have passed.
    """
    __tracebackhide__ = True
    stated = arithmetic.stated(declare)
    tensors, _ = _examples(inputs)
    device = _examples([inputs, actual])[1]
    signature = read_signature(inputs, reference, "torch", fixed=True)
    source = Reference(reference, signature)
    source.judges_state = False
    values = signature.values_at({}, {})
    traced = source.trace(values, {})
    # What the reference changes in place is judged if it is given too, after what it returns.
    results = trees.leaves(actual)
    names = list(traced.outputs)[: max(len(results), len(traced.flow.returned), 1)]
    if len(results) != len(names):
        raise AssertionError(f"got {len(results)} tensor(s), and the reference gives {len(names)}")
    program = [traced.outputs[name] for name in names]
    try:
        outputs = [
            as_output(name, arrays.to_host(result), arrays.DTYPES[value.type], value.shape).bytes()
            for name, result, value in zip(names, results, program, strict=True)
        ]
    except WrongResultsError as error:
        raise AssertionError(str(error)) from None
    given = zip(signature.inputs, values, [*tensors, *source.tensors.values()], strict=True)
    data = [(value, _exactly(spec.name, tensor).bytes()) for spec, value, tensor in given]
    settings = arithmetic.of_device(device) | arithmetic.of_program(traced, device) | stated
    declared = {name: value for name, value in settings.items() if core.is_arithmetic(name, value)}
    op = op_name(source.function)
    root = (session.current and session.current.save) or Path(tempfile.gettempdir())
    folder = root.absolute() / f"opcert-{op}-{uuid.uuid4().hex[:8]}"
    jobs = len(os.sched_getaffinity(0))
    with ONE_AT_A_TIME:
        verdict, text = core.judge(op, data, names, program, outputs, declared, str(folder), jobs)
    if verdict != "pass":
        text = text.rstrip() if verdict == "fail" else f"inconclusive: {text}"
        raise AssertionError(f"{text}\n  declared  {arithmetic.text_of(declared)}")
