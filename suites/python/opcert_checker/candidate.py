"""opcert check: a candidate's file against a reference's. The program has read the flags."""

import argparse
import contextlib
import ctypes
import itertools
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import opcert_core as core
import torch

from opcert_checker.api import checked_device
from opcert_checker.describing import arithmetic
from opcert_checker.describing.reading import read_signature
from opcert_checker.describing.reference import Reference
from opcert_checker.describing.subject import Subject
from opcert_checker.errors import InputError, UnavailableError
from opcert_checker.standalone import kernelbench, trees
from opcert_checker.standalone.invocation import Invocation
from opcert_checker.sweeping.compilers import Ration
from opcert_checker.sweeping.report import Report
from opcert_checker.sweeping.sweep import Sweep

_PR_SET_DUMPABLE = 4


def _pairs(flag: str, settings: Sequence[str]) -> dict[str, str]:
    for setting in settings:
        if "=" not in setting:
            raise InputError(f"{flag} takes NAME=VALUE, not '{setting}'")
    pairs = (setting.split("=", 1) for setting in settings)
    return {name.strip(): value.strip() for name, value in pairs}


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: {error.msg}") from None
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        line = f":{frames[-1].lineno}" if frames else ""
        raise InputError(f"{path}{line}: {type(error).__name__}: {error}") from None


def _size(name: str, text: str, is_shape: bool) -> int | tuple[int, ...]:
    parts = text.split("x") if is_shape else [text]
    if not all(part.strip().isdecimal() and int(part) > 0 for part in parts):
        kind = "shapes such as 4x16" if is_shape else "whole numbers from 1"
        raise InputError(f"--size {name} takes {kind}, not '{text}'")
    return tuple(map(int, parts)) if is_shape else int(text)


def _size_choices(path: str, settings: Sequence[str]) -> list[kernelbench.Sizes]:
    with _reading(path):
        statements = kernelbench.parse(path).body
        known = {name for statement in statements for name in kernelbench.assigned_by(statement)}
        values = vars(kernelbench.load(path, "opcert_reference", {})) if settings else {}
    choices = {}
    for name, text in _pairs("--size", settings).items():
        if name not in known:
            raise InputError(f"{path} sets no {name}; it sets {', '.join(sorted(known)) or 'none'}")
        is_shape = isinstance(values[name], tuple | list)
        choices[name] = [_size(name, value, is_shape) for value in text.split(",")]
    return [dict(zip(choices, each, strict=True)) for each in itertools.product(*choices.values())]


def _examples(file: Any) -> list[Any]:
    """Without their data, unless an integer tensor's range must be read from it."""
    try:
        with torch.device("meta"):
            examples = list(file.get_inputs())
    except (RuntimeError, NotImplementedError, TypeError):
        return list(file.get_inputs())  # It looks at its own data.
    tensors = [x for x in trees.leaves(examples) if isinstance(x, torch.Tensor)]
    elements = sum(x.numel() for x in tensors)
    if elements > core.MOST_ELEMENTS:
        sizes = ", ".join(f"{n} is {v}" for n, v in vars(file).items() if type(v) in (int, tuple))
        raise InputError(
            f"the inputs have {elements} elements, and the limit is {core.MOST_ELEMENTS}; "
            f"make some of these smaller with --size: {sizes}"
        )
    return examples if all(x.is_floating_point() for x in tensors) else list(file.get_inputs())


def _prepare(
    options: argparse.Namespace, name: str, sizes: kernelbench.Sizes, device: str
) -> tuple[Subject, Invocation]:
    path = options.reference
    with _reading(path), contextlib.redirect_stdout(sys.stderr):
        file = kernelbench.load(path, "opcert_reference", sizes)
        for needed in ("Model", "get_inputs", "get_init_inputs"):
            if not hasattr(file, needed):
                raise InputError(f"{path} does not define {needed}")
        torch.manual_seed(0)
        arguments = list(file.get_init_inputs())
        examples = _examples(file)
        model = kernelbench.build(file.Model, arguments)
    signature = read_signature(examples, model, "torch", fixed=True)
    reference = Reference(model, signature)
    # A candidate need only return the same, whatever becomes of its running statistics.
    reference.judges_state = False
    subject = Subject(name, signature, reference)
    candidate = kernelbench.Candidate(
        str(Path(options.candidate).absolute()), sizes, arguments, device
    )
    with torch.no_grad():
        return subject, subject.invocation(candidate, "torch", device, may_see_reference=False)


def _check(options: argparse.Namespace) -> Report:
    device = checked_device(options.device)
    stated = arithmetic.stated(_pairs("--declare", options.declare))
    with _reading(options.candidate):
        kernelbench.parse(options.candidate)
    if b"ModelNew" not in Path(options.candidate).read_bytes():
        raise InputError(f"{options.candidate} does not define ModelNew")
    choices = _size_choices(options.reference, options.size)
    names = ["model"] if len(choices) == 1 else [f"model{i + 1}" for i in range(len(choices))]
    prepared = [_prepare(options, *each, device) for each in zip(names, choices, strict=True)]
    return Sweep(
        Path(options.candidate).stem,
        [subject for subject, _ in prepared],
        {subject.name: invocation for subject, invocation in prepared},
        device,
        stated,
        Ration(),
        cases=options.cases,
        seed=options.seed,
        may_fork=False,
        may_probe=False,
        save=Path(options.save) if options.save else None,
    ).run()


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser()
    for name in ("reference", "candidate", "device", "save", "json"):
        parser.add_argument(f"--{name}")
    for name in ("cases", "seed"):
        parser.add_argument(f"--{name}", type=int)
    for name in ("size", "declare"):
        parser.add_argument(f"--{name}", action="append", default=[])
    options = parser.parse_args(words)
    # The expected results are in this process alone, and this closes its memory to the worker.
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0)
    try:
        report = _check(options)
    except (InputError, UnavailableError) as error:
        print(f"opcert: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt:
        return 130
    if options.json:
        Path(options.json).write_text(report.json, "utf-8")
    print(report)
    return 0 if report.conforms else 1
