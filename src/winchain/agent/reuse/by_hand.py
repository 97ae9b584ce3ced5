"""Remembers when `winchain run` had Ninja build in a project's folder, so that the next run can keep its objects."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from winchain.files.disk import read_state, remove, write_json
from winchain.plan import Plan

_FILE = "by-hand.json"


def _settings(plan: Plan) -> str:
    return hashlib.sha256(repr((plan.compiler, plan.environment.env)).encode(errors="replace")).hexdigest()


def _only_builds(command: Sequence[str]) -> bool:
    """Return whether the command is a plain call of Ninja.

    Any other could give the compiler variables that Ninja does not see.
    """
    program = PureWindowsPath(command[0]).stem.lower() if command else ""
    return program == "ninja" or (program == "cmake" and list(command[1:2]) == ["--build"])


@contextmanager
def noted(plan: Plan, work: Path) -> Iterator[None]:
    began = time.time()
    try:
        yield
    finally:
        if _only_builds(plan.command):
            known = read_state(work / _FILE)
            earlier = known["periods"] if known.get("settings") == _settings(plan) else []
            write_json(work / _FILE, {"settings": _settings(plan), "periods": [*earlier, [began, time.time()]]})


def take_periods(plan: Plan, work: Path) -> list[list[float]]:
    """Return the start and the end of each such build since the last run, if it had today's settings."""
    known = read_state(work / _FILE)
    remove(work / _FILE)
    return list(known["periods"]) if known.get("settings") == _settings(plan) else []
