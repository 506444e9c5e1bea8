"""What a check found."""

import json
from collections.abc import Callable
from typing import Any


class Record(dict[str, Any]):
    """An object of the JSON report, whose members are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the report has no '{name}' here; it has {', '.join(self)}")
        return self[name]


class Report:
    """docs/formats.md describes the members."""

    def __init__(self, as_json: str, text: str, html: str, debug: Callable[[int], None]) -> None:
        self.json = as_json
        self.html = html
        self._text = text
        self._debug = debug
        members = json.loads(as_json, object_hook=Record)
        self.conforms: bool = members.conforms
        self.summary: Record = members.summary
        self.failures: list[Record] = members.failures
        self.notes: list[str] = members.notes

    def debug(self, failure: int = 0) -> None:
        """Stops in pdb at the kernel's first line, with that failure's tensors as its arguments."""
        self._debug(failure)

    def __bool__(self) -> bool:
        """Or `assert report` could never fail."""
        return self.conforms

    def __repr__(self) -> str:
        return self._text.rstrip()
