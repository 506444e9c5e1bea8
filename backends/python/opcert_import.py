"""The half of `opcert import` that reads models: opcert_import.py MODEL PROGRAMS [NAME=SIZE]...

PROGRAMS is a folder, or empty. It prints one JSON object, which has `error` or else `layers`.
"""

import hashlib
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opcert.importer.errors import ModelError
from opcert.importer.sizes import read_sizes

if TYPE_CHECKING:
    from opcert.importer.layer import Case, Layer


def read_layers(path: Path, sizes: dict[str, int]) -> "list[Layer]":
    """Only the modules that this kind of file needs are loaded."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ModelError(f"cannot be read: {error.strerror}") from error
    if magic == b"GGUF":
        from opcert.importer.gguf_file import gguf_layers

        return gguf_layers(path, sizes)
    from opcert.importer.layers import find_layers
    from opcert.importer.model import Model, load_onnx
    from opcert.importer.torch_file import load_exported

    graph = load_exported(path, sizes) if magic == b"PK\3\4" else load_onnx(path)
    return find_layers(Model(graph, sizes, path.parent))


def write_program(case: "Case", root: Path) -> str:
    digest = hashlib.sha256(case.files["program.json"]).hexdigest()[:8]
    folder = root / f"{case.line.split()[0]}-{digest}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in case.files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise ModelError(f"--programs cannot be written: {error}") from error
    return str(folder)


def text(words: str) -> str:
    return words.encode(errors="backslashreplace").decode()


def describe(layer: "Layer", root: str) -> dict[str, Any]:
    programs = [case for case in layer.cases if case.files]
    unwritten = "no built-in op fits; --programs DIR writes it as a program"
    return {
        "label": text(layer.label),
        "arithmetic": layer.arithmetic,
        "lines": [text(case.line) for case in layer.cases if not case.files],
        "programs": [text(write_program(case, Path(root))) for case in programs if root],
        "reason": text(unwritten if programs and not root else layer.reason),
        "notes": [text(note) for note in layer.notes],
    }


def main(model: str, programs: str, *dims: str) -> int:
    try:
        layers = read_layers(Path(model), read_sizes(dims))
        print(json.dumps({"layers": [describe(layer, programs) for layer in layers]}))
    except ModuleNotFoundError as error:
        print(f"{sys.executable} lacks the module '{error.name}'", file=sys.stderr)
        return 3
    except ModelError as error:
        print(json.dumps({"error": text(str(error))}))
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
