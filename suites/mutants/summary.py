"""The table of a sample, and its survivors with their stored labels."""

import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .builder import IDENTICAL, NOT_COMPILED
from .operators import Mutant
from .sources import backend_of
from .trial import CAUGHT, SURVIVED, Result

TARGET_PERCENT = 98
# A survivor with one of these labels does not count against `quick`. Any other does.
EXCUSES = ("equivalent", "speed", "unreachable")
MISSES = ("refuses", "real")
LABELS = (*EXCUSES, *MISSES)
UNLABELLED = "unlabelled"


@dataclass(frozen=True)
class Label:
    kind: str
    reason: str


def read_labels(path: Path) -> dict[str, Label]:
    try:
        table = tomllib.loads(path.read_text())
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path}: {error}") from error
    if table.pop("format", None) != 1:
        raise ValueError(f"{path}: the format must be 1")
    for name, entry in table.items():
        if not (isinstance(entry, dict) and entry.get("label") in LABELS and entry.get("reason")):
            raise ValueError(f"{path}: {name} needs a reason, and a label of {', '.join(LABELS)}")
    return {name: Label(entry["label"], entry["reason"]) for name, entry in table.items()}


def one_line(mutant: Mutant) -> str:
    return f"{mutant.name} kernels/{mutant.path}:{mutant.line}: {mutant.diff()}"


def summarize(sample: list[tuple[Mutant, Result]], labels: dict[str, Label]) -> tuple[str, bool]:
    """Markdown, and whether the target is met."""
    rows: dict[str, Counter[str]] = {}
    survivors = []
    for mutant, result in sorted(sample, key=lambda pair: (pair[0].path, pair[0].line)):
        column = result.outcome
        if column == SURVIVED:
            label = labels.get(mutant.name, Label(UNLABELLED, "read it, and add a label"))
            column = label.kind
            survivors.append(f"{one_line(mutant)}\n    {label.kind}: {label.reason}")
        rows.setdefault(backend_of(mutant.path), Counter())[column] += 1
    total = rows["all"] = sum(rows.values(), Counter())
    columns = [NOT_COMPILED, IDENTICAL, CAUGHT, *LABELS, UNLABELLED]
    table = [["kernels", *columns], ["---"] + ["--:"] * len(columns)]
    table += [[name, *(str(row[column]) for column in columns)] for name, row in rows.items()]
    caught = total[CAUGHT]
    counted = caught + sum(total[miss] for miss in (*MISSES, UNLABELLED))
    ran = counted + sum(total[excuse] for excuse in EXCUSES)
    met = 100 * caught >= TARGET_PERCENT * counted
    verdict = (
        f"`quick` caught {caught} of the {ran} that ran, and {caught} of the {counted} that no "
        f"label excuses. The target of {TARGET_PERCENT}% of those is {'met' if met else 'missed'}."
    )
    lines = [*(f"| {' | '.join(cells)} |" for cells in table), "", verdict, "", *survivors]
    return "\n".join(lines).rstrip(), met
