"""Options for every check of a test run, and each failure's shrunk case in its summary."""

import hashlib
import json
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from opcert_checker import session
from opcert_checker.sweeping.report import Report

_FORMAT = 1
_SESSION = pytest.StashKey[session.Session]()
# In these, the kernel would take pytest down with it.
_FATAL = ("crash", "timeout", "memory")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("opcert")
    group.addoption("--opcert-cases", type=int, metavar="N", help="cases of every opcert.check")
    group.addoption("--opcert-seed", type=int, metavar="N", help="the seed of every opcert.check")
    group.addoption("--opcert-report", metavar="FILE", help="write all their reports as JSON")
    group.addoption("--opcert-save", metavar="DIR", help="where to save failures")


def pytest_configure(config: pytest.Config) -> None:
    for option, least in (("cases", 1), ("seed", 0)):
        value = config.getoption(f"opcert_{option}")
        if value is not None and not least <= value < 2**63:
            raise pytest.UsageError(f"--opcert-{option} must be a whole number from {least}")
    config.pluginmanager.register(_Summary(config))


def _debug(config: pytest.Config, report: Report) -> None:
    capture: Any = config.pluginmanager.getplugin("capturemanager")
    safe = (at for at, failure in enumerate(report.failures) if failure.kind not in _FATAL)
    if (failure := next(safe, None)) is None:
        return
    if capture:
        capture.suspend(in_=True)
    try:
        report.debug(failure)
    finally:
        if capture:
            capture.resume()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    config = item.config
    # A key for each test, since the workers of xdist share the cache.
    key = f"opcert/{hashlib.sha256(item.nodeid.encode()).hexdigest()[:32]}"
    cache = getattr(config, "cache", None)
    save = config.getoption("opcert_save")
    outer = session.current
    session.current = item.stash[_SESSION] = own = session.Session(
        cases=config.getoption("opcert_cases"),
        seed=config.getoption("opcert_seed"),
        save=config.invocation_params.dir / save if save else None,
        earlier=cache.get(key, []) if cache else [],
        on_failure=(lambda report: _debug(config, report)) if config.getoption("usepdb") else None,
    )
    try:
        return (yield)
    finally:
        session.current = outer
        failed = [failure.case for report in own.reports for failure in report.failures]
        if cache and own.reports and failed != own.earlier:
            cache.set(key, failed)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
    result = yield
    if call.when == "call" and _SESSION in item.stash:
        reports = item.stash[_SESSION].reports
        # Plain data, so that xdist carries it to the controller.
        result.opcert_reports = [report.json for report in reports]
        # pytest shortens the message of an assertion.
        result.sections += [("opcert", str(report)) for report in reports if not report.conforms]
        del item.stash[_SESSION]
    return result


class _Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._checks: list[dict[str, Any]] = []
        file = None if hasattr(config, "workerinput") else config.getoption("opcert_report")
        self._file: Path | None = config.invocation_params.dir / file if file else None
        try:
            if self._file:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._file.open("a").close()
        except OSError as error:
            raise pytest.UsageError(f"cannot write {self._file}: {error.strerror}") from None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for text in getattr(report, "opcert_reports", ()):
            check = {"test": report.nodeid, "outcome": report.outcome, "report": json.loads(text)}
            self._checks.append(check)

    def pytest_sessionfinish(self) -> None:
        if self._file:
            checks = sorted(self._checks, key=lambda check: check["test"])
            self._file.write_text(
                json.dumps({"format": _FORMAT, "checks": checks}, indent=1) + "\n"
            )

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = [
            f"{check['test']}: {failure['case']}"
            for check in self._checks
            if check["outcome"] == "failed"
            for failure in check["report"]["failures"]
        ]
        if lines:
            terminalreporter.section("opcert: shrunk cases")
            terminalreporter.write_line("\n".join(lines))
