"""Remembers which tests failed when they last ran, for --rerun-failed. A build removes the JUnit files, but not this."""

from pathlib import Path

from winchain.files.disk import read_state, write_json
from winchain.reports.report import Report, outcomes


def _file(work: Path, target: str) -> Path:
    return work / f"failed-on-{target}.json"


def recall(work: Path, target: str) -> list[str]:
    return list(read_state(_file(work, target)))


def remember(work: Path, report: Report) -> None:
    ran = list(outcomes(Path(report.folder, step.junit) for step in report.steps if step.junit))
    if not ran:
        return
    untried = set(recall(work, report.on)).difference(name for name, _ in ran) if report.filter else set()
    failed = sorted(untried.union(name for name, outcome in ran if outcome == "failed"))
    write_json(_file(work, report.on), dict.fromkeys(failed, True))
