"""What a test runner says of every check, and learns from it. It imports nothing that is slow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from opcert_checker.sweeping.report import Report


@dataclass
class Session:
    cases: int | None = None
    seed: int | None = None
    save: Path | None = None
    on_failure: Callable[[Report], None] | None = None
    earlier: list[str] = field(default_factory=list)  # Case lines that failed last time.
    reports: list[Report] = field(default_factory=list)

    def take(self, report: Report) -> None:
        self.reports.append(report)
        if self.on_failure and report.failures:
            self.on_failure(report)


# The pytest plugin sets it for each test.
current: Session | None = None
