"""The record of one run: dist/<project>/report.json."""

import glob
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from winchain.config.pins import Pin
from winchain.runner import manifests
from winchain.runner.files import write_json
from winchain.runner.plan import Result, StepResult
from winchain.store import places


@dataclass
class Tests:
    passed: int = 0
    failed: int = 0
    skipped: int = 0


@dataclass
class Report:
    """`status` is passed, failed, skipped, refused, cancelled or, for a dry run, planned."""

    project: str
    phase: str
    on: str
    status: str
    reason: str = ""
    seconds: float = 0.0
    versions: Mapping[str, str] = field(default_factory=dict)
    matrix: str = ""  # the project that a cell belongs to
    cell: Mapping[str, str] = field(default_factory=dict)  # its axes
    inputs: str = ""  # a digest of the pins and options
    found: Mapping[str, str] = field(default_factory=dict)
    drift: list[str] = field(default_factory=list)
    commit: str | None = None
    image: str | None = None
    steps: list[StepResult] = field(default_factory=list)
    tests: Tests | None = None
    cache: Mapping[str, int] = field(default_factory=dict)
    slowest: list[tuple[str, float]] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    findings: list[Any] = field(default_factory=list)
    first_error: str | None = None
    audit: list[Any] | None = None
    notes: list[str] = field(default_factory=list)
    folder: str = ""
    artifacts: Mapping[str, list[str]] = field(default_factory=dict)
    sha256: Mapping[str, str] = field(default_factory=dict)
    pins: Mapping[str, Pin] = field(default_factory=dict)
    plan: Any = None
    emulator: str | None = None  # the Wine that ran the tests

    @property
    def exit_code(self) -> int:
        return {"failed": 1, "refused": 2, "cancelled": 130}.get(self.status, 0)

    def save(self) -> None:
        places.prepare(Path(self.folder))
        write_json(Path(self.folder, "report.json"), self)

    def take(self, result: Result) -> None:
        self.status, self.reason, self.steps = result.status, result.reason, result.steps
        self.found, self.drift, self.cache, self.slowest = (
            result.found,
            result.drift,
            result.cache,
            result.slowest,
        )
        self.made, self.emulator = result.made, result.emulator
        if files := [Path(self.folder, step.junit) for step in result.steps if step.junit]:
            self.tests = count_tests(files)
        if self.phase == "test" and self.status == "passed":
            steps = [step for step in result.steps if step.phase == "test"]
            if not (self.tests.passed if self.tests else any(step.status == "passed" for step in steps)):
                self.status = "skipped"
                self.reason = next((step.reason for step in steps if step.reason), "No test ran.")


def count_tests(files: Iterable[Path]) -> Tests:
    from xml.etree import ElementTree

    tests = Tests()
    for path in files:
        try:
            cases = list(ElementTree.parse(path).iter("testcase"))
        except (ElementTree.ParseError, OSError):  # a killed program leaves half a file; its step has failed
            continue
        for case in cases:
            inner = {child.tag: child.get("message", "") for child in case}
            # CTest files a test whose program is missing under "skipped", and yet fails the run for it.
            if inner.keys() & {"failure", "error"} or inner.get("skipped", "").startswith("Unable to find"):
                tests.failed += 1
            elif "skipped" in inner or case.get("status") in ("disabled", "notrun"):
                tests.skipped += 1
            else:
                tests.passed += 1
    return tests


def find_artifacts(out: Path, patterns: Mapping[str, str]) -> dict[str, list[str]]:
    found = {name: sorted(glob.glob(pattern, root_dir=out)) for name, pattern in patterns.items()}  # noqa: PTH207
    return {name: [Path(path).as_posix() for path in paths] for name, paths in found.items() if paths}


def hash_artifacts(out: Path, artifacts: Mapping[str, list[str]], memo: Path) -> dict[str, str]:
    tops = [top for paths in artifacts.values() for top in paths]
    names = [f"{top}/{name}" for top in tops for name in manifests.everything(out / top)]
    found = manifests.scan(out, [*names, *(top for top in tops if (out / top).is_file())], memo)
    return {name: entry[:64] for name, entry in found.items() if not entry.startswith(manifests.LINK)}
