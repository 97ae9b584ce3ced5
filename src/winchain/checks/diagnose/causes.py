"""The files in rules/, typed. docs/architecture.md describes their format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from winchain.checks.diagnose.tables import read_folder


@dataclass(frozen=True)
class Sign:
    text: Sequence[str]
    near: str = ""
    before: str = ""
    unless: str = ""
    rare: bool = True  # otherwise its text is everywhere, and is looked for only around errors


@dataclass(frozen=True)
class Hint:
    """A fix for this log's own names and versions. `$1` in `say` is the first group of the pattern `seen`."""

    seen: str
    say: str


@dataclass(frozen=True)
class Cause:
    id: str
    topic: str
    explanation: str
    fix: str
    sources: Sequence[str]
    signs: Sequence[Sign]
    follows: Sequence[str] = ()
    hints: Sequence[Hint] = ()
    codes: Sequence[int] = ()
    broad: bool = False

    def fix_for(self, context: str) -> str:
        for hint in self.hints:
            seen = re.search(hint.seen, context)
            if seen:
                said = hint.say
                for number, group in enumerate(seen.groups(""), 1):
                    said = said.replace(f"${number}", group.lower())
                return f"{said} {self.fix}"
        return self.fix


@cache
def causes() -> tuple[Cause, ...]:
    found = []
    for rules in read_folder("rules"):
        for row in rules["cause"]:
            row["signs"] = [Sign(**sign) for sign in row.get("signs", ())]
            row["hints"] = [Hint(**hint) for hint in row.get("hints", ())]
            found.append(Cause(topic=rules["topic"], **row))
    return tuple(found)


@cache
def causes_by_id() -> dict[str, Cause]:
    return {cause.id: cause for cause in causes()}


def squeeze(text: str) -> str:
    return "".join(text.split())
