"""Runs the core's sweep over kernels, and saves what fails."""

import contextlib
import dataclasses
import functools
import json
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import opcert_core as core

from opcert.bridge import Bridge
from opcert_checker.describing import arithmetic
from opcert_checker.describing.subject import Subject
from opcert_checker.errors import InputError
from opcert_checker.standalone import pickling
from opcert_checker.standalone.invocation import Invocation
from opcert_checker.sweeping import failures
from opcert_checker.sweeping.compilers import Ration
from opcert_checker.sweeping.report import Report
from opcert_checker.worker.backend import Declared, KernelBackend
from opcert_checker.worker.server import compile_every_case, serving

_SHRINK_SECONDS = 30.0
# The core has one list of ops, and one way to be interrupted.
ONE_AT_A_TIME = threading.RLock()


@dataclass
class Sweep:
    kernel_name: str
    subjects: Sequence[Subject]
    invocations: Mapping[str, Invocation]  # By the name of the subject.
    device: str
    stated: arithmetic.Settings
    ration: Ration
    cases: int = 0
    seed: int = 0
    timeout: float = 10
    isolate: bool = True
    may_fork: bool = True
    may_probe: bool = True
    save: Path | None = None
    earlier: Sequence[str] = ()
    _folders: dict[str, tuple[Path, list[core.Run]]] = field(default_factory=dict)

    def run(self) -> Report:
        declared, notes = self._declared()
        with ONE_AT_A_TIME, self._backend(declared) as (command, address):
            request = SimpleNamespace(
                **dataclasses.asdict(self.ration),
                ops=self.subjects,
                cases=self.cases,
                seed=self.seed,
                example=self.subjects[0].example,
                specials=self._specials(declared.always),
                accepts=declared.always.get("accepts", ""),
                probes_views=self._probes_views(),
                kernel=self.kernel_name,
                command=command,
                backend_address=address,
                timeout=float(self.timeout),
                earlier=list(self.earlier),
                shrink_seconds=_SHRINK_SECONDS,
                notes=[*(subject.description() for subject in self.subjects), *notes],
                prepare_folder=self._prepare_folder,
            )
            as_json, text, html = core.sweep(request)
        found = json.loads(as_json)["failures"]
        folders = []
        for failure in (failure for failure in found if failure["case"] in self._folders):
            folder, runs = self._folders[failure["case"]]
            if folder not in folders:
                op = failure["case"].split()[0]
                try:
                    failures.add_script(folder, op, failure["message"], runs, self._pickled)
                except OSError as error:
                    text += f"note: {folder} has no script: {error.strerror}\n"
            folders.append(folder)
        invocations = self.invocations
        return Report(as_json, text, html, lambda at: failures.debug(folders[at], invocations))

    def _probes_views(self) -> bool:
        """Not where a crash is fatal, or where a compiler sees to the strides."""
        costly = self.ration.each_shape_specializes or not self.isolate
        return self.may_probe and not costly and "accepts" not in self.stated

    def _specials(self, declared: Mapping[str, str]) -> list[str]:
        """A right kernel often turns an infinity into NaN, so those come only when asked for."""
        specials = ["nan"] if declared["nonfinite"] == "propagate" else []
        specials += ["inf"] if self.stated.get("nonfinite") == "propagate" else []
        return specials + (["subnormal"] if declared.get("subnormals") == "preserve" else [])

    def _declared(self) -> tuple[Declared, list[str]]:
        always = arithmetic.of_device(self.device) | self.stated
        notes = [f"arithmetic on {self.device}: {arithmetic.text_of(always) or 'the default'}"]
        by_types = {}
        for subject in self.subjects:
            for types, implied in subject.implied(self.device).items():
                settings = {
                    name: value for name, value in implied.items() if name not in self.stated
                }
                by_types[subject.name, types] = settings
                if text := arithmetic.text_of(settings):
                    notes.append(f"and with {', '.join(dict.fromkeys(types))}: {text}")
        return Declared(always, by_types), list(dict.fromkeys(notes))

    @functools.cached_property
    def _pickled(self) -> bytes | str:
        """Or the reason why the kernels cannot be."""
        try:
            return pickling.dumps(self.invocations)
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    def _survives_fork(self) -> bool:
        """CUDA does not, nor do the threads of JAX and of autograd's devices."""
        torch, jax = sys.modules.get("torch"), sys.modules.get("jax._src.xla_bridge")
        return not (torch and torch.cuda.device_count()) and not (jax and jax._backends)

    @contextlib.contextmanager
    def _backend(self, declared: Declared) -> Iterator[tuple[list[str], int]]:
        """A worker's command, or the address of a backend in this process."""
        if not self.isolate:
            backend = KernelBackend(lambda: self.invocations, declared, False, compile_every_case)
            bridge = Bridge(backend)
            with contextlib.closing(backend):
                yield [], bridge.address
            return
        kernels: Mapping[str, Invocation] | bytes = self.invocations
        if not (self.may_fork and self._survives_fork()):
            if isinstance(self._pickled, bytes):
                kernels = self._pickled
            elif self.device != "cpu" or not self.may_fork:
                raise InputError(
                    f"the kernel cannot be sent to a worker ({self._pickled}). Define what it uses "
                    "in a module that can be imported, or pass isolate=False"
                )
        with serving(kernels, declared) as command:
            yield command, 0

    def _prepare_folder(self, line: str, runs: list[core.Run]) -> tuple[str, str]:
        if line not in self._folders:
            self._folders[line] = (failures.new_folder(self.save, line.split()[0]), runs)
        folder = self._folders[line][0]
        return str(folder), failures.replay_command(folder)
