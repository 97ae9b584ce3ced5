"""Chooses the line of a log that an expert would point at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from winchain.checks.diagnose.causes import squeeze
from winchain.checks.diagnose.lines import (
    ERROR,
    WARNING,
    command_of,
    is_wrapper,
    says_failure,
    shorten,
    sums_up_failure,
    with_message,
)

LINES_ABOVE = 4  # a wrapper, searched for what it passes on
LAST_LINES = 25  # searched for any sign of failure, if no line is an error
ABOVE, BELOW = 6000, 3000  # characters around a line that a rule may look at


@dataclass(frozen=True)
class FirstError:
    line: str
    line_number: int
    command: str | None


@dataclass(frozen=True)
class Excerpt:
    """Some cleaned lines of a log. Most excerpts never need the text above them, so that is made on demand."""

    lines: Sequence[str]
    first_number: Callable[[], int]
    above: Callable[[], str]

    def around(self, row: int) -> str:
        above = self.above() + "".join(self.lines[:row])
        return squeeze(above[-ABOVE:] + "".join(self.lines[row:])[:BELOW])


@dataclass(frozen=True)
class Spot:
    error: FirstError
    around: str


def _spot(excerpt: Excerpt, row: int) -> Spot:
    lines = excerpt.lines
    mark = ERROR.search(lines[row])
    shown = shorten(with_message(lines[row:]), mark.start() if mark else 0)
    command = command_of(lines[row], [*excerpt.above().split("\n"), *lines[:row]])
    return Spot(FirstError(shown, excerpt.first_number() + row, command), excerpt.around(row))


def _first(says: Callable[[str], bool], excerpt: Excerpt, end: int, count: int) -> Spot | None:
    """The first line that `says` it, of the `count` lines before row `end`."""
    rows = range(max(0, end - count), end)
    return next((_spot(excerpt, row) for row in rows if says(excerpt.lines[row])), None)


class Candidates:
    """From the best to the worst: a line that is marked as an error, a failure just above a wrapper, a failure
    among the last lines, a wrapper, and a summary among the last lines."""

    def __init__(self) -> None:
        self.marked: Spot | None = None
        self.passed_on: Spot | None = None
        self.wrapper: Spot | None = None

    def look(self, excerpt: Excerpt, rows: int) -> None:
        if self.marked:
            return
        for row, line in enumerate(excerpt.lines[:rows]):
            mark = ERROR.search(line)
            if not mark or WARNING.search(line[: mark.end()]):
                continue
            if not is_wrapper(excerpt.lines[row:]):
                self.marked = _spot(excerpt, row)
                return
            self.passed_on = self.passed_on or _first(says_failure, excerpt, row, LINES_ABOVE)
            self.wrapper = self.wrapper or _spot(excerpt, row)

    def best(self, end: Excerpt) -> Spot | None:
        """`end` has the log's last lines."""
        rows = len(end.lines)
        return (
            self.marked
            or self.passed_on
            or _first(says_failure, end, rows, LAST_LINES)
            or self.wrapper
            or _first(sums_up_failure, end, rows, LAST_LINES)
        )
