"""The record of one run: dist/<project>/report.json."""

import glob
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from winchain.config.pins import Pin
from winchain.files import manifests
from winchain.files.ledger import Ledger
from winchain.plan import Result, StepResult
from winchain.store.results import REPORT, Results

# Of report.json and of the --json documents. It rises when a field goes or changes its meaning, and not for a new one.
FORMAT_VERSION = 1
NO_TESTS_FIX = "To accept a run without tests, pass --allow-no-tests, or give the project require-tests = false."
BAD = ("failed", "refused", "cancelled")  # statuses


@dataclass(frozen=True)
class Tests:
    passed: int = 0
    failed: int = 0
    skipped: int = 0


@dataclass(frozen=True)
class Verdict:
    """How a run ended. `status` is passed, failed, skipped, refused, cancelled or, for a dry run, planned."""

    project: str
    phase: str
    on: str
    status: str
    reason: str = ""
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class RunInputs:
    """What the run was given."""

    versions: Mapping[str, str] = field(default_factory=dict)
    matrix: str = ""  # the project that a cell belongs to
    cell: Mapping[str, str] = field(default_factory=dict)  # its axes
    inputs: str = ""  # a digest of the pins and options
    fingerprints: Mapping[str, str] = field(default_factory=dict)  # of all the inputs, part by part
    commit: str | None = None
    image: str | None = None
    filter: str | None = None  # --filter
    tests_required: bool = True  # a test run in which none ran exits with 1
    rerun_failed: bool = False  # only the tests that had failed ran
    notes: list[str] = field(default_factory=list)
    pins: Mapping[str, Pin] = field(default_factory=dict)
    plan: Any = None  # only of a dry run


@dataclass(frozen=True, kw_only=True)
class RunnerFacts:
    """What the runner saw. `Result` explains these."""

    steps: list[StepResult] = field(default_factory=list)
    found: Mapping[str, str] = field(default_factory=dict)
    drift: list[str] = field(default_factory=list)
    cache: Mapping[str, int] = field(default_factory=dict)
    slowest: list[tuple[str, float]] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    emulator: str | None = None
    reads: list[str] = field(default_factory=list)
    project_version: str = ""


@dataclass(frozen=True, kw_only=True)
class RunOutputs:
    """What the run left in `folder`, and what that shows."""

    folder: str = ""
    tests: Tests | None = None
    artifacts: Mapping[str, list[str]] = field(default_factory=dict)
    sha256: Mapping[str, str] = field(default_factory=dict)
    shipped: Mapping[str, str] = field(default_factory=dict)  # the toolchain's libraries in those, and whose each is
    findings: list[Any] = field(default_factory=list)
    first_error: str | None = None
    audit: list[Any] | None = None


@dataclass(frozen=True)
class Report(RunOutputs, RunnerFacts, RunInputs, Verdict):
    """The record of one run, with the fields of all its base classes."""

    @property
    def exit_code(self) -> int:
        if self.status == "skipped" and self.tests_required:
            return 1
        return {"failed": 1, "refused": 2, "cancelled": 130}.get(self.status, 0)

    def save(self, results: Results | None = None) -> None:
        document = {"format_version": FORMAT_VERSION, **vars(self)}
        (results or Results(Path(self.folder))).write(REPORT, json.dumps(document, indent=1, default=vars) + "\n")

    def with_result(self, result: Result) -> "Report":
        files = [Path(self.folder, step.junit) for step in result.steps if step.junit]
        counts = Counter(outcome for _, outcome in outcomes(files))
        counts.update(step.status for step in result.steps if step.is_test and step.status in ("passed", "failed"))
        tests = Tests(**counts) if files or counts else None
        status, reason = result.status, result.reason
        if status == "failed" and tests == Tests():
            reason += " No test was found, or none matches the filter."
        if status == "passed" and tests and tests.failed:
            status, reason = "failed", f"The test results list {tests.failed} that failed, although their step passed."
        if self.phase == "test" and status == "passed" and not (tests and tests.passed):
            reasons = (step.reason for step in result.steps if step.phase == "test" and step.reason)
            plainly = f"Every test was skipped ({tests.skipped})." if tests and tests.skipped else "None was found."
            status, reason = "skipped", "No test ran. " + next(reasons, plainly)
        ran = {part.name: getattr(result, part.name) for part in fields(RunnerFacts)}
        return replace(self, status=status, reason=reason, tests=tests, **ran)


def outcomes(files: Iterable[Path]) -> Iterator[tuple[str, str]]:
    """Yield each test's name in some JUnit files, and whether it passed, failed or was skipped."""
    for path in files:
        try:
            cases = list(ElementTree.parse(path).iter("testcase"))
        except (ElementTree.ParseError, OSError):  # a killed program leaves half a file; its step has failed
            continue
        for case in cases:
            inner = {child.tag: child.get("message", "") for child in case}
            # CTest files a test whose program is missing under "skipped", and yet fails the run for it.
            if inner.keys() & {"failure", "error"} or inner.get("skipped", "").startswith("Unable to find"):
                yield case.get("name", ""), "failed"
            elif "skipped" in inner or case.get("status") in ("disabled", "notrun"):
                yield case.get("name", ""), "skipped"
            else:
                yield case.get("name", ""), "passed"


def find_artifacts(out: Path, patterns: Mapping[str, str]) -> dict[str, list[str]]:
    found = {name: sorted(glob.glob(pattern, root_dir=out)) for name, pattern in patterns.items()}  # noqa: PTH207
    return {name: [Path(path).as_posix() for path in paths] for name, paths in found.items() if paths}


def hash_artifacts(results: Ledger, patterns: Mapping[str, str]) -> dict[str, str]:
    found = results.contents(patterns.values())
    return {name: content for name, content in found.items() if not content.startswith(manifests.LINK)}
