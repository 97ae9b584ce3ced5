"""What every place that can carry out a plan offers."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from winchain.lock.workspace import Selection, Workspace
from winchain.runner.plan import Plan, Result


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    selection: Selection
    plan: Plan
    source: Path | None  # None when the target clones it
    out: Path
    offline: bool = False


class Target(Protocol):
    name: str
    image: str | None
    clones: bool

    def platform(self) -> str:
        """The kind of machine. This is the first contact, so it refuses what can never work."""

    def run(self, job: Job) -> Result:
        """Streams the output, and leaves artifacts, logs and test results in `job.out`."""


def to_screen(block: bytes) -> None:
    sys.stdout.buffer.write(block)
    sys.stdout.buffer.flush()
