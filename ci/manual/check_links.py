"""check_links.py ROOT: every link, anchor and path of the manual exists, as does each page that a
source names, and the README leads to every page."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pages import Page, read_manual

LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
# Capitals stand for a part that varies.
SOURCE_PATH = re.compile(r"`((?:backends|ci|generators|kernels|reference|suites)/[a-z\d_./-]*)[` ]")


def anchors(page: Page) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", page.prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def targets(page: Page) -> Iterator[tuple[re.Match[str], Path]]:
    for link in LINK.finditer(page.prose):
        yield link, (page.path.parent / link[1]).resolve() if link[1] else page.path


def broken_references(root: Path, manual: Sequence[Page]) -> Iterator[str]:
    known = {page.path: anchors(page) for page in manual}
    for page in manual:
        for link, target in targets(page):
            if not target.exists() or (link[2] and link[2] not in known.get(target, ())):
                yield f"{page.path}:{page.line_at(link.start())}: there is no {link[0][2:-1]}"
        for path in SOURCE_PATH.finditer(page.prose):
            if not (root / path[1]).exists():
                yield f"{page.path}:{page.line_at(path.start())}: there is no {path[1]}"


def unreachable_pages(manual: Sequence[Page]) -> Iterator[str]:
    left = {page.path: page for page in manual[1:]}
    reached = [manual[0]]
    for page in reached:
        reached.extend(left.pop(target) for _, target in targets(page) if target in left)
    for path in left:
        yield f"{path}: no link leads here from the README"


def missing_pages(root: Path) -> Iterator[str]:
    """Another project's page is written as its own, as in "ncnn's docs/..."."""
    command = ["git", "grep", "-noP", r"(?<!'s |./)docs/[\w/-]+\.md", "--", ":!*.md", ":!ci/manual"]
    for mention in subprocess.check_output(command, cwd=root, text=True).splitlines():
        place, _, path = mention.rpartition(":")
        if not (root / path).exists():
            yield f"{place}: there is no {path}"


def main(root: Path) -> str | None:
    manual = read_manual(root)
    problems = [*broken_references(root, manual), *unreachable_pages(manual), *missing_pages(root)]
    return "\n".join(problems) or None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
