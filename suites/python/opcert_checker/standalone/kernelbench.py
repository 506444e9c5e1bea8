"""Files in KernelBench's convention, which define a module and what it is made and called with."""

import ast
import linecache
import sys
import types
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

Sizes = Mapping[str, int | tuple[int, ...]]

_DROPOUTS = torch.nn.modules.dropout._DropoutNd


def _set_sizes(tree: ast.Module, sizes: Sizes) -> None:
    """Right after each top-level assignment, so that what is computed from a size follows it."""
    body: list[ast.stmt] = []
    for statement in tree.body:
        body.append(statement)
        for name in assigned_by(statement) & sizes.keys():
            setting = ast.parse(f"{name} = {sizes[name]}").body[0]
            body.append(ast.increment_lineno(setting, statement.lineno - 1))
    tree.body = body


def assigned_by(statement: ast.stmt) -> set[str]:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return set()
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def parse(path: str) -> ast.Module:
    return ast.parse(Path(path).read_bytes(), path)


def load(path: str, name: str, sizes: Sizes) -> types.ModuleType:
    tree = parse(path)
    _set_sizes(tree, sizes)
    linecache.checkcache(path)
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    # Last, so that it can import its neighbours, and yet be named after a library.
    sys.path.append(str(Path(path).parent))
    exec(compile(tree, path, "exec"), vars(module))
    return module


def build(kind: Any, arguments: Sequence[Any]) -> torch.nn.Module:
    """Both models draw the same constants. Dropout is off, since no two draws of it agree."""
    torch.manual_seed(0)
    model: torch.nn.Module = kind(*arguments)
    for part in model.modules():
        if isinstance(part, _DROPOUTS):
            part.eval()
    return model


def _candidate(path: str, sizes: Sizes, arguments: Sequence[Any], device: str) -> Any:
    return build(load(path, "opcert_candidate", sizes).ModelNew, arguments).to(device)


@dataclass(frozen=True)
class Candidate:
    """Unpickles as the model itself, so only a worker ever runs its file."""

    path: str
    sizes: Sizes
    arguments: Sequence[Any]
    device: str

    def __reduce__(self) -> Any:
        return _candidate, (self.path, self.sizes, self.arguments, self.device)
