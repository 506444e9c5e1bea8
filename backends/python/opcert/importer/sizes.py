"""The sizes that --dim gives."""

from collections.abc import Collection, Mapping, Sequence

from opcert.importer.errors import ModelError


def read_sizes(settings: Sequence[str]) -> dict[str, int]:
    sizes = {}
    for setting in settings:
        name, _, size = setting.rpartition("=")
        if not name or not (size.isascii() and size.isdigit()) or len(size) > 9:
            raise ModelError(f"--dim takes NAME=SIZE, not '{setting}'")
        sizes[name] = int(size)
    return sizes


def refuse_unknown(given: Collection[str], symbols: Collection[str]) -> None:
    if unknown := [name for name in given if name not in symbols]:
        known = ", ".join(symbols) or "none"
        raise ModelError(f"has no dimension '{unknown[0]}'; its symbolic ones are: {known}")


def refuse_missing(sizes: Mapping[str, int], symbols: Collection[str]) -> None:
    if missing := [f"--dim '{name}=N'" for name in symbols if name not in sizes]:
        raise ModelError(f"has symbolic dimensions; set them with {' '.join(missing)}")
