"""Builds a mutant's plugin in a scratch folder, with the commands and objects of the real build.

Only what the changed file reaches is compiled. Its objects go before the kernels' library on the
linker's line, and so take the place of their namesakes there.
"""

import json
import shlex
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

from .operators import Mutant
from .sources import Sources, backend_of


class DroppedError(Exception):
    """The mutant is not worth running. The message is its outcome."""


NOT_COMPILED = "does not compile"
IDENTICAL = "identical code"


def real_plugin(build: Path, backend: str) -> Path:
    return build / f"lib/opcert/backends/{backend}.so"


class Builder:
    def __init__(self, sources: Sources, build: Path, kept: Path, target: str) -> None:
        """`kept` holds unchanged objects for Highway's `target`, and must not outlast the build."""
        self._target = target
        self._sources = sources
        self._build = build
        self._kept = kept
        self._lock = threading.Lock()
        listing = subprocess.check_output(["ninja", "-C", build, "-t", "compdb"])
        self._steps: list[dict[str, str]] = [s for s in json.loads(listing) if s["command"]]

    def has_one_target(self, path: str) -> bool:
        """Whether its mutants hold code for the best Highway target alone, to compile sooner."""
        texts = self._sources.texts
        return any("<hwy/foreach_target.h>" in texts[unit] for unit in self._sources.units(path))

    def mutant_plugin(self, mutant: Mutant, folder: Path) -> Path:
        shutil.copytree(self._sources.folder, folder / "kernels")
        text = self._sources.texts[mutant.path]
        (folder / "kernels" / mutant.path).write_text(mutant.apply(text))
        backend = backend_of(mutant.path)
        units = self._sources.units(mutant.path)
        if backend == "cpu":
            objects = [self._compile(unit, folder, folder) for unit in units]
            _require_change([(o, self._original(u)) for o, u in zip(objects, units, strict=True)])
            return self._link(backend, objects, folder)
        if backend == "opencl":
            # The device compiles the text, so whether it can is known only in the run.
            embedded = (self._build / "kernels/opencl/embedded/programs.inc").read_text()
            if text not in embedded:
                raise ValueError(f"{mutant.path} has changed since the last build")
            (folder / "programs.inc").write_text(embedded.replace(text, mutant.apply(text)))
            holder = "opencl/runtime/program_text.cc"
        else:
            self._compile_shaders(units, folder)
            holder = "vulkan/runtime/shader_code.cc"
        return self._link(backend, [self._compile(holder, folder, folder, "-O0")], folder)

    def control_plugin(self, path: str, folder: Path) -> Path:
        """What `mutant_plugin` gives without the mutation."""
        if not self.has_one_target(path):
            return real_plugin(self._build, backend_of(path))
        (folder / "control").mkdir()
        objects = [self._original(unit) for unit in self._sources.units(path)]
        return self._link("cpu", objects, folder / "control")

    def _steps_from(self, unit: str) -> list[dict[str, str]]:
        return [step for step in self._steps if step["file"] == str(self._sources.folder / unit)]

    def _original(self, unit: str) -> Path:
        if not self.has_one_target(unit):
            return self._build / self._steps_from(unit)[0]["output"]
        original = self._kept / _object_name(unit)
        with self._lock, tempfile.TemporaryDirectory(dir=self._kept) as folder:
            if not original.exists():
                try:
                    self._compile(unit, self._sources.folder.parent, Path(folder)).rename(original)
                except DroppedError as error:
                    raise ValueError(f"{unit} does not compile: {error.__cause__}") from error
        return original

    def _compile(self, unit: str, root: Path, folder: Path, *flags: str) -> Path:
        output = folder / _object_name(unit)
        compiler, *words = self._command(self._steps_from(unit)[0], root, output)
        if self.has_one_target(unit):
            # Left alone, Highway may take a target that the real build does not have.
            baseline = f"-DHWY_BASELINE_TARGETS=HWY_{self._target.upper()}"
            flags = (*flags, "-march=native", "-DHWY_COMPILE_ONLY_STATIC", baseline)
        self._run_compiler([compiler, f"-I{root}", *words, *flags])
        return output

    def _compile_shaders(self, units: list[str], folder: Path) -> None:
        built = self._build / "kernels/vulkan"
        for code in built.glob("*.inc"):
            shutil.copy(code, folder)
        pairs = []
        for step in (step for unit in units for step in self._steps_from(unit)):
            name = Path(step["output"]).name
            if (folder / name, built / name) not in pairs:
                self._run_compiler(self._command(step, folder, folder / name))
                pairs.append((folder / name, built / name))
        _require_change(pairs)

    def _link(self, backend: str, objects: list[Path], folder: Path) -> Path:
        real = real_plugin(self._build, backend)
        step = next(step for step in self._steps if self._build / step["output"] == real)
        plugin = folder / real.name
        linker, *words = self._command(step, folder, plugin)
        subprocess.run([linker, *objects, *words], cwd=self._build, check=True)
        return plugin

    def _command(self, step: dict[str, str], root: Path, output: Path) -> list[str]:
        """The step's own command, reading root/kernels and writing nothing but the output."""
        parts = (shlex.split(part) for part in step["command"].split(" && "))
        given = iter(next(words for words in parts if "-o" in words))
        words = []
        for word in given:
            if word in ("-o", "-MF", "-MT"):
                next(given)
            elif word not in ("ccache", "-MD", "-Werror") and "--dependency-file" not in word:
                words.append(word.replace(f"{self._sources.folder}/", f"{root}/kernels/"))
        return [*words, "-o", str(output)]

    def _run_compiler(self, command: list[str]) -> None:
        done = subprocess.run([*command, "-w"], cwd=self._build, capture_output=True, check=False)
        if done.returncode < 0:
            raise subprocess.CalledProcessError(done.returncode, command)
        if done.returncode:
            raise DroppedError(NOT_COMPILED) from ValueError(done.stderr.decode(errors="replace"))


def _object_name(unit: str) -> str:
    return f"{unit.replace('/', '_')}.o"


def _require_change(pairs: list[tuple[Path, Path]]) -> None:
    if all(new.read_bytes() == old.read_bytes() for new, old in pairs):
        raise DroppedError(IDENTICAL)
