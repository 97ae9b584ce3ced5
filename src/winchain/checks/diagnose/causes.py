"""Reads the files in topics/, which say what each cause means and what to do. CONTRIBUTING.md describes their format."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Advice:
    """A fix for this log's own names and versions."""

    seen: str
    say: str
    anywhere: bool = False  # `seen` may also be above the error
    sure: bool | None = None  # whether the error then has one explanation, if the row's own answer does not hold

    def given(self, seen: re.Match[str]) -> str:
        """Return the advice with $1 replaced by the pattern's first group, and $l by the same in lower case."""
        groups = seen.groups("")
        return re.sub(
            r"\$([\dl])", lambda mark: groups[0].lower() if mark[1] == "l" else groups[int(mark[1]) - 1], self.say
        )


@dataclass(frozen=True)
class Cause:
    id: str
    topic: str
    explanation: str
    sources: Sequence[str]
    fix: str = ""
    either: Sequence[str] = ()  # in place of `fix`: several explanations, each with how to tell it and its fix
    advice: Sequence[Advice] = ()
    adds_up: bool = False  # each advice that is seen near the error applies, and not only the first

    @property
    def general_fix(self) -> str:
        return self.fix or "\n".join(["One of these:", *(f"- {line}" for line in self.either)])

    def advice_for(self, message: str, around: str) -> tuple[Advice, str] | None:
        """Return the first advice that applies, and the fix."""
        searches = (
            (each, re.search(each.seen, around if each.anywhere or self.adds_up else message)) for each in self.advice
        )
        fitting = [(advice, advice.given(seen)) for advice, seen in searches if seen]
        if fitting and self.adds_up:
            return fitting[0][0], " ".join(fix for _, fix in fitting)
        return next(iter(fitting), None)


@cache
def causes() -> dict[str, Cause]:
    found = {}
    for file in sorted(Path(__file__).with_name("topics").glob("*.toml")):
        topic = tomllib.loads(file.read_text("utf-8"))
        for row in topic["cause"]:
            advice = [Advice(**each) for each in row.get("advice", ())]
            found[row["id"]] = Cause(**{**row, "topic": topic["topic"], "advice": advice})
    return found
