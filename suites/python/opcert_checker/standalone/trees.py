"""Arguments and results, whose tensors may lie in lists, tuples and dictionaries."""

from collections.abc import Callable, Mapping
from typing import Any


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """A container in which nothing changes stays the same object, of its own class."""
    if not isinstance(tree, Mapping | list | tuple):
        return function(tree)
    before = list(tree.values() if isinstance(tree, Mapping) else tree)
    after = [mapped(function, item) for item in before]
    if all(old is new for old, new in zip(before, after, strict=True)):
        return tree
    if isinstance(tree, Mapping):
        return dict(zip(tree, after, strict=True))
    if hasattr(tree, "_make"):
        return tree._make(after)
    return after if isinstance(tree, list) else tuple(after)


def leaves(tree: Any) -> list[Any]:
    """All but None, in order."""
    if isinstance(tree, Mapping | list | tuple):
        items = tree.values() if isinstance(tree, Mapping) else tree
        return [leaf for item in items for leaf in leaves(item)]
    return [] if tree is None else [tree]
