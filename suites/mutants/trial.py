"""Runs `quick` on one mutant."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .builder import NOT_COMPILED, Builder, DroppedError
from .operators import Mutant
from .sources import Sources, backend_of

CAUGHT = "caught"
SURVIVED = "survived"

# A mutant may loop for ever, so it is kept off any real GPU.
_DEVICE = {"cpu": [], "opencl": ["--device", "pthread"], "vulkan": ["--device", "llvmpipe"]}
_POCL_REFUSES = "failed to build the program"
# The variants of `cpu` that run on its best target, besides the one of that name.
_ON_THE_BEST_TARGET = ("threads", "winograd", "amx")
# A mutant may also allocate without end, or crash on every case.
_CONFINED = ["prlimit", f"--data={4 << 30}", "--core=0"]
_CANNOT_START = 3


class CannotStartError(ValueError):
    """A variant does not open."""


@dataclass(frozen=True)
class Result:
    outcome: str
    detail: str = ""


@cache
def _variants(opcert: Path, backend: str) -> list[str]:
    command = [opcert, "list", "backends", "--backend", backend, *_DEVICE[backend]]
    lines = subprocess.check_output([str(word) for word in command], text=True).splitlines()
    return [line.split()[0].split(":")[1] for line in lines if line.startswith(f"{backend}:")]


def _backends(plugin: Path, variants: list[str]) -> list[str]:
    return [f"--backend={plugin}:{variant}" for variant in variants]


def best_target(opcert: Path) -> str:
    return _variants(opcert, "cpu")[0]


@dataclass(frozen=True)
class Trials:
    sources: Sources
    builder: Builder
    opcert: Path
    scratch: Path

    def run(self, mutant: Mutant) -> Result:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            try:
                return self._run(mutant, Path(folder))
            except DroppedError as error:
                return Result(str(error))

    def _run(self, mutant: Mutant, folder: Path) -> Result:
        plugin = self.builder.mutant_plugin(mutant, folder)
        backend = backend_of(mutant.path)
        duties = self.sources.duties(mutant.path)
        variants = duties.variants or _variants(self.opcert, backend)
        if self.builder.has_one_target(mutant.path):
            best = best_target(self.opcert)
            variants = [name for name in variants if name in (best, *_ON_THE_BEST_TARGET)]
        command = ["run", "--suite", "quick", "--fail-fast", "--no-shrink", "--jobs", "1"]
        command += [*_DEVICE[backend], *(f"--op={op}" for op in duties.ops)]
        checks = 0
        # The first variant catches most mutants, before the others have compiled anything.
        for group in filter(None, (variants[:1], variants[1:])):
            try:
                report = self._report([*command, *_backends(plugin, group)], folder)
            except CannotStartError as error:
                control = self.builder.control_plugin(mutant.path, folder)
                self._report([*command, "--cases=1", *_backends(control, group)], folder)
                return Result(CAUGHT, str(error))
            if report["failures"]:
                return self._confirmed(mutant, report["failures"][0], folder)
            checks += report["summary"]["passed"]
        return Result(SURVIVED, f"{checks} checks passed")

    def _confirmed(self, mutant: Mutant, failure: dict[str, Any], folder: Path) -> Result:
        if failure["kind"] == "error" and _POCL_REFUSES in failure["message"]:
            raise DroppedError(NOT_COMPILED)
        control = f"{self.builder.control_plugin(mutant.path, folder)}:{failure['variant']}"
        replay = ["replay", failure["original"], "--backend", control]
        if self._report(replay + _DEVICE[backend_of(mutant.path)], folder)["failures"]:
            raise ValueError(
                f"{failure['variant']} fails without a mutation: {failure['original']}"
            )
        return Result(CAUGHT, f"{failure['kind']} on {failure['variant']}: {failure['original']}")

    def _report(self, arguments: list[str], folder: Path) -> Any:
        path = folder / "report.json"
        path.unlink(missing_ok=True)
        command = [*_CONFINED, str(self.opcert), *arguments, "--json", str(path)]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode not in (0, 1):
            said = done.stderr.decode(errors="replace").strip()
            kind = CannotStartError if done.returncode == _CANNOT_START else ValueError
            raise kind(f"opcert exited with {done.returncode}: {said}")
        return json.loads(path.read_text())
