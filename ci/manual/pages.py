"""The manual's pages, as prose and fenced blocks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

FENCED = re.compile(r"^( *)```(.*)\n((?s:.*?))^\1```$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    line: int  # Of the opening fence, from 1.
    language: str
    marks: Mapping[str, str]  # The NAME=VALUE words after the language.
    text: str


@dataclass(frozen=True)
class Page:
    path: Path
    prose: str  # With empty lines in place of the blocks.
    blocks: tuple[Block, ...]

    def line_at(self, offset: int) -> int:
        return self.prose.count("\n", 0, offset) + 1


def read_page(path: Path) -> Page:
    text = path.read_text()
    blocks = []
    for match in FENCED.finditer(text):
        language, *words = match[2].split() or [""]
        marks = dict(word.partition("=")[::2] for word in words)
        body = re.sub(f"(?m)^{match[1]}", "", match[3])
        blocks.append(Block(text.count("\n", 0, match.start()) + 1, language, marks, body))
    return Page(path, FENCED.sub(lambda match: "\n" * match[0].count("\n"), text), tuple(blocks))


def read_manual(root: Path) -> list[Page]:
    """The README comes first."""
    return [read_page(path) for path in (root / "README.md", *sorted(root.glob("docs/**/*.md")))]
