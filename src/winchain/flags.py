"""The flags of a run, the same for sessions, tasks and programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Flags:
    on: str | None = None
    dry_run: bool = False
    locked: bool = False
    offline: bool = False
    source: str | Path | None = None
    jobs: int | None = None
    clean: bool = False
    filter: str | None = None
    allow_drift: bool = False
    accept_licenses: bool = False
    require_tests: bool = False
    set: Sequence[str] | None = None
    toolchain: str | None = None
    verbose: bool = False
    rerun_failed: bool = False
    allow_no_tests: bool = False
    reproduce: bool = False
    in_build: bool = False  # for run


def tests_required(flags: Flags, by_project: bool) -> bool:
    """Return whether a run in which no test ran has failed. A flag overrides the project's `require-tests`."""
    return flags.require_tests or (by_project and not flags.allow_no_tests)
