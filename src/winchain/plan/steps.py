"""One step of a plan."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from winchain.plan import actions
from winchain.plan.actions import Action, CTest, Finish, MesonTest, Run
from winchain.plan.names import SYMBOLS


@dataclass(frozen=True)
class Step:
    """One program to run. No shell sees `argv`; an argument that starts with @{glob} is a pattern."""

    name: str
    argv: Sequence[str] = ()
    phase: Literal["configure", "build", "test"] = "build"
    cwd: str = "@{build}"
    env: Mapping[str, str] = field(default_factory=dict)
    rerun: Literal["always", "on-change", "on-edit"] = "always"
    remove: Sequence[str] = ()  # paths to delete first
    copy: Mapping[str, str] = field(default_factory=dict)  # patterns and the folders to copy them to, after
    makes: Sequence[str] = ()  # patterns that must match afterwards; without them the step is not current
    timeout: float | None = None
    junit: str | None = None
    skip: str | None = None  # why the step cannot run here
    skip_code: int | None = None  # the exit code that means skipped
    gpu: Literal["cuda", "xpu"] | None = None  # the step is skipped on a machine without one
    essential: bool = False  # after a failed test step the others still run, unless it was essential
    # The rest is for winchain's own recipes, and may change.
    action: Action = field(default_factory=Run)
    after: Sequence[Finish] = ()
    # What its programs need: to be started through @{wine}, a machine that runs x86, or one that runs AddressSanitizer.
    requires: Sequence[Literal["wine", "x86", "asan"]] = ()

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Step:
        after = [actions.from_json(each) for each in data["after"]]
        return cls(**{**data, "action": actions.from_json(data["action"]), "after": after})

    def requiring(self, *needs: Literal["wine", "x86", "asan"]) -> Step:
        return replace(self, requires=(*self.requires, *needs))

    @property
    def runs_tests(self) -> bool:
        """Return whether the step runs tests, and does not only compile them or prepare for them."""
        is_command = isinstance(self.action, Run) and bool(self.argv)
        return self.phase == "test" and (is_command or isinstance(self.action, CTest | MesonTest))

    @property
    def log(self) -> str:
        return f"logs/{re.sub(r'[^A-Za-z0-9._-]', '-', self.name)}.log"

    @property
    def results(self) -> list[str]:
        """Return patterns below @{out} for what the step says that it writes or removes."""
        copies = (f"{folder}/{pattern.rpartition('/')[2]}" for pattern, folder in self.copy.items())
        declared = [text for text in (*self.remove, *self.makes, *copies) if text.startswith("@{out}/")]
        patterns = [re.sub(r"@\{[\w-]+\}", "*", text.removeprefix("@{out}/")) for text in declared]
        return [
            self.log,
            *([self.junit] if self.junit else []),
            *patterns,
            *([self.symbols_folder] if self.after else []),
        ]

    @property
    def symbols_folder(self) -> str:
        return f"{SYMBOLS}/{self.name}"
