"""The types that describe how the run of a plan went."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["passed", "failed", "skipped", "current", "refused", "cancelled"]


@dataclass(frozen=True)
class Frame:
    """One call on a stack. Without debug information it has no file and no line, and perhaps no function."""

    module: str
    offset: int
    function: str = ""
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class Crash:
    """A test that crashed or hung."""

    test: str
    fault: str  # in words
    threads: Sequence[Sequence[Frame]] = ()  # each one's innermost frame is first
    notes: Sequence[str] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Crash:
        return cls(**{**data, "threads": [[Frame(**frame) for frame in thread] for thread in data["threads"]]})


@dataclass(frozen=True)
class StepResult:
    name: str
    phase: str
    status: Status
    seconds: float = 0.0
    exit_code: int | None = None
    reason: str = ""
    log: str | None = None  # below @{out}
    junit: str | None = None
    is_test: bool = False  # the step writes no JUnit file, and counts as one test itself
    crashes: Sequence[Crash] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> StepResult:
        return cls(**{**data, "crashes": list(map(Crash.from_json, data.get("crashes", ())))})


@dataclass(frozen=True)
class Lookup:
    """The places that have something which a failed step missed: libraries for a symbol, or folders for a header.

    The best is first.
    """

    kind: str
    name: str
    places: Sequence[str]


@dataclass
class Result:
    status: Status = "passed"
    reason: str = ""
    steps: list[StepResult] = field(default_factory=list)
    found: dict[str, str] = field(default_factory=dict)  # versions, as the tools themselves report them
    drift: list[str] = field(default_factory=list)
    cache: dict[str, int] = field(default_factory=dict)
    made: list[str] = field(default_factory=list)  # the programs and libraries that Ninja linked
    slowest: list[tuple[str, float]] = field(default_factory=list)
    emulator: str | None = None  # the Wine that ran the tests
    reads: list[str] = field(default_factory=list)  # files and folders outside the source, and .git for its history
    project_version: str = ""  # as the project told its build system
    build_type: str = ""  # as a preset chose it
    supplied: dict[str, str] = field(default_factory=dict)  # the toolchain's DLLs, and whose each is
    lookups: list[Lookup] = field(default_factory=list)
    bundled: list[str] = field(default_factory=list)  # below @{out}: libraries and licences beside single artifacts

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Result:
        steps, lookups = data["steps"], data.get("lookups", ())
        return cls(
            **{**data, "steps": list(map(StepResult.from_json, steps)), "lookups": [Lookup(**each) for each in lookups]}
        )
