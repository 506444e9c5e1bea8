"""The kernels' files: which are mutated, which include which, and what each one serves."""

import hashlib
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from .operators import Mutant, mutants_of

TABLE = tomllib.loads(Path(__file__).with_name("kernels.toml").read_text())


@dataclass(frozen=True)
class Duties:
    """An empty list stands for all."""

    ops: list[str]
    variants: list[str]


def backend_of(path: str) -> str:
    return path.split("/")[0]


def _matches(path: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(path, pattern) for pattern in patterns)


def _union(lists: list[list[str]]) -> list[str]:
    return list(dict.fromkeys(item for items in lists for item in items)) if all(lists) else []


class Sources:
    """Paths are relative to `folder`, which is kernels/."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.texts = {
            str(path.relative_to(folder)): path.read_text()
            for path in sorted(folder.rglob("*"))
            if path.suffix in (".cc", ".h", ".cl", ".comp", ".glsl")
            and not _matches(str(path.relative_to(folder)), TABLE["ignored"])
        }
        self._includers: dict[str, list[str]] = {path: [] for path in self.texts}
        for path, text in self.texts.items():
            for name in re.findall(r'^#include "(?:kernels/)?(.+)"', text, re.MULTILINE):
                for base in (str(Path(path).parent), "", "vulkan/shaders"):
                    if (included := str(Path(base, name))) in self.texts:
                        self._includers[included].append(path)
                        break

    def mutants(self, seed: int) -> list[Mutant]:
        """All of them, shuffled. A sample is the first so many, so a larger one extends it."""
        mutants = [
            mutant
            for path, text in self.texts.items()
            if _matches(path, TABLE["mutated"]) and not _matches(path, TABLE["left_out"])
            for mutant in mutants_of(path, text)
        ]
        return sorted(mutants, key=lambda m: hashlib.sha256(f"{seed} {m.name}".encode()).digest())

    def units(self, path: str) -> list[str]:
        """The files that are given to a compiler, and that are or include this one."""
        above = {unit for includer in self._includers[path] for unit in self.units(includer)}
        return sorted(above) or [path]

    def duties(self, path: str) -> Duties:
        variants = TABLE["variants"].get(backend_of(path), [])
        for entry in TABLE["serves"]:
            if _matches(path, entry["files"]):
                return Duties(entry["ops"], entry.get("variants", variants))
        above = [self.duties(includer) for includer in self._includers[path]]
        if not above:
            return Duties([], variants)
        united = _union([duties.variants for duties in above])
        # The backend's own first variant serves the most, so it stays first.
        united.sort(key=lambda variant: [variant] != variants[:1])
        return Duties(_union([duties.ops for duties in above]), united)
