"""Chooses the line of a log that an expert would point at."""

from collections.abc import Callable
from dataclasses import dataclass

from winchain.checks.diagnose import progress
from winchain.checks.diagnose.lines import (
    ERROR,
    WARNING,
    command_of,
    is_wrapper,
    page_of,
    says_failure,
    shorten,
    sums_up_failure,
    with_message,
)
from winchain.checks.diagnose.table import Passage

LINES_ABOVE = 4  # a wrapper, searched for what it passes on
LAST_LINES = 25  # searched for any sign of failure, if no line is an error


@dataclass(frozen=True)
class FirstError:
    line: str
    line_number: int
    command: str | None
    page: str | None = None  # where its vendor explains its code


@dataclass(frozen=True)
class Excerpt:
    """A part of a log.

    Its line numbers and the text above it are computed on demand, as most excerpts never need them.
    """

    passage: Passage
    first_number: Callable[[], int]
    above: Callable[[], str]
    rows: range  # those that may hold the error. The others are only its context


@dataclass(frozen=True)
class ErrorLocation:
    error: FirstError
    passage: Passage
    index: int


def _spot(excerpt: Excerpt, index: int) -> ErrorLocation:
    lines = excerpt.passage.lines
    mark = ERROR.search(lines[index])
    shown = shorten(with_message(lines[index:]), mark.start() if mark else 0)
    command = command_of(lines[index], [*excerpt.above().split("\n"), *lines[:index]])
    return ErrorLocation(
        FirstError(shown, excerpt.first_number() + index, command, page_of(shown)), excerpt.passage, index
    )


def _first(says: Callable[[str], bool], excerpt: Excerpt, end: int, count: int) -> ErrorLocation | None:
    """Return the first of the `count` lines before `end` for which `says` is true, and after which the build stopped."""
    lines = excerpt.passage.lines
    indexes = range(max(excerpt.rows.start, end - count), end)
    return next((_spot(excerpt, at) for at in indexes if says(lines[at]) and not progress.carried_on(lines[at:])), None)


class Candidates:
    """The lines that may be the first error.

    From the best kind to the worst, they are: a line that is marked as an error or is in the table, a failure just
    above a wrapper's message, a failure among the last lines, a wrapper's message, and a summary among the last lines.
    """

    def __init__(self) -> None:
        self.marked: ErrorLocation | None = None
        self.passed_on: ErrorLocation | None = None
        self.wrapper: ErrorLocation | None = None
        self._before_success: ErrorLocation | None = None

    def look(self, excerpt: Excerpt) -> None:
        lines = excerpt.passage.lines
        known = {hit.index for hit in excerpt.passage.by_text if not hit.row.common}
        for index in excerpt.rows:
            mark = ERROR.search(lines[index])
            is_error = mark and not WARNING.search(lines[index][: mark.end()])
            if not (is_error or index in known) or progress.carried_on(lines[index:]):
                continue
            if not is_wrapper(lines[index:]):
                self.marked = _spot(excerpt, index)
                return
            self.passed_on = self.passed_on or _first(says_failure, excerpt, index, LINES_ABOVE)
            if not self.wrapper or (index in known and not self.passed_on):
                self.wrapper = _spot(excerpt, index)

    def succeeded(self) -> None:
        self._before_success = self.marked or self._before_success
        self.marked = self.passed_on = self.wrapper = None

    def best(self, end: Excerpt) -> ErrorLocation | None:
        """Return the best candidate, or None if the build succeeded. `end` holds the log's last lines."""
        lines, count = end.passage.lines, end.rows.stop
        if progress.ends_with_success(lines):
            return None
        has_failed = any(map(progress.BUILD_FAILED.search, lines[end.rows.start :]))
        return (
            self.marked
            or self.passed_on
            or _first(says_failure, end, count, LAST_LINES)
            or (self._before_success if has_failed else None)
            or self.wrapper
            or _first(sums_up_failure, end, count, LAST_LINES)
        )
