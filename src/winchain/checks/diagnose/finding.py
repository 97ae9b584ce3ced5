"""Finds the cause of a log's first error, and the fix that applies to it."""

import re
from dataclasses import dataclass, replace

from winchain.checks.diagnose.causes import causes
from winchain.checks.diagnose.first_error import ErrorLocation
from winchain.checks.diagnose.lines import ERROR, is_wrapper
from winchain.checks.diagnose.table import Hit, first_in_table

FOLLOWING = 8  # lines after an error that may still tell its cause
ABOVE, BELOW = 6000, 3000  # characters around an error that a row's `around` may look at
# The tools that fixes advise, and how a log without white space shows that the tool itself has just failed.
_ADVISED_TOOLS = {
    "with delvewheel": r"delvewheel(repair|[\\/])",
    "git submodule update": r"intosubmodulepath|insubmodulepath|submoduleupdate.{0,80}(failed|non-zero)",
    "run its vcvarsall.bat": r"vcvarsall\.bat.{0,80}(failed|returned)",
    "nuget restore": r"(?i)nuget(\.exe)?.?restore.{0,200}exitedwithcode",
}


@dataclass(frozen=True)
class Finding:
    cause: str
    line: str
    line_number: int
    explanation: str
    fix: str
    sure: bool  # otherwise the line has several explanations, and the fix says how to tell them apart


def _end_of_message(spot: ErrorLocation) -> int:
    """Return the line where an error's message ends.

    CMake's is a block that may hold a compiler's; any other ends at the next error.
    """
    lines = spot.passage.lines
    is_block = "CMake Error" in lines[spot.index] or is_wrapper(lines[spot.index :])
    for index in range(spot.index + 1, len(lines)):
        if is_block and lines[index].lstrip().startswith(("CMake Error", "CMake Warning", "-- Configuring")):
            return index
        if not is_block and (ERROR.search(lines[index]) or index > spot.index + FOLLOWING):
            return index
    return len(lines)


def _end_of_following(spot: ErrorLocation) -> int:
    """Return the end of the lines after an error that may still tell its cause. A traceback among them counts whole."""
    lines, end = spot.passage.lines, spot.index + FOLLOWING + 1
    if not any(line.startswith("Traceback (most recent call last)") for line in lines[spot.index : end]):
        return end
    while end < len(lines) and lines[end - 1].startswith((" ", "Traceback ")):
        end += 1
    return end


def _around(spot: ErrorLocation) -> str:
    passage = spot.passage
    return passage.before(spot.index)[-ABOVE:] + passage.between(spot.index, len(passage.lines))[:BELOW]


def deciding_row(spot: ErrorLocation) -> tuple[Hit, bool] | None:
    """Return the row that names the cause, and whether it is certain.

    Only the error's own message can make it certain.
    """
    passage, end = spot.passage, _end_of_message(spot)
    hits = [hit for hit in passage.by_text if spot.index <= hit.index < max(end, _end_of_following(spot))]
    hits += passage.by_pattern(spot.index, spot.error.line, _around(spot))
    own = first_in_table([hit for hit in hits if hit.index < end])
    if own and own.row.sure:
        return own, True
    hit = first_in_table(hits)
    return (hit, False) if hit else None


def _advises_what_failed(fix: str, around: str) -> bool:
    return any(words in fix and re.search(failure, around) for words, failure in _ADVISED_TOOLS.items())


def finding_at(spot: ErrorLocation, is_own_run: bool = False) -> Finding | None:
    decided = deciding_row(spot)
    if not decided or (decided[0].row.own_runs_only and not is_own_run):
        return None
    hit, is_sure = decided
    cause, end, around = causes()[hit.row.cause], max(_end_of_message(spot), hit.index + 2), _around(spot)
    cause = replace(cause, either=[way for way in cause.either if not _advises_what_failed(way, around)])
    advice, fix = cause.advice_for(spot.passage.between(spot.index, end)[:BELOW], around) or (None, cause.general_fix)
    if _advises_what_failed(fix, around) or not (advice or cause.fix or cause.either):
        return None
    if advice and advice.sure is not None:
        is_sure = advice.sure
    number = spot.error.line_number + hit.index - spot.index
    return Finding(cause.id, hit.line, number, cause.explanation, fix, is_sure)
