"""The files in topics/: what each cause means, and what to do about it. CONTRIBUTING.md describes their format."""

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
    sure: bool = False  # and then the error has one explanation

    def given(self, seen: re.Match[str]) -> str:
        """$1 is the pattern's first group, and $l the same in lower case."""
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

    @property
    def general_fix(self) -> str:
        return self.fix or "\n".join(["One of these:", *(f"- {line}" for line in self.either)])

    def advice_for(self, message: str, around: str) -> tuple[Advice, str] | None:
        for advice in self.advice:
            seen = re.search(advice.seen, around if advice.anywhere else message)
            if seen:
                return advice, advice.given(seen)
        return None


@cache
def causes() -> dict[str, Cause]:
    found = {}
    for file in sorted(Path(__file__).with_name("topics").glob("*.toml")):
        topic = tomllib.loads(file.read_text("utf-8"))
        for row in topic["cause"]:
            advice = [Advice(**each) for each in row.get("advice", ())]
            found[row["id"]] = Cause(**{**row, "topic": topic["topic"], "advice": advice})
    return found
