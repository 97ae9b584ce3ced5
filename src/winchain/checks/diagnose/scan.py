"""Reads a log of any size in blocks, to find its first error.

An automaton finds the few places worth a look. Only there is the text cleaned of colours, time stamps and wrapping.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import re2

from winchain.checks.diagnose import progress
from winchain.checks.diagnose.finding import Finding, finding_at
from winchain.checks.diagnose.first_error import Candidates, ErrorLocation, Excerpt, FirstError
from winchain.checks.diagnose.lines import ERROR_MARKS, NO_COMMAND, clean
from winchain.checks.diagnose.table import Passage, rows

CONTEXT = 2**16  # bytes above a place
REACH = 1500  # bytes on each side of a place, in which the error may be
MESSAGE = 2**14  # bytes below it, for the rest of an error's message
MAX_LOOKS = 500  # for one anchor. Past that it is plainly part of this log's noise

# Progress output ends its lines with a bare carriage return. A run is tried only from its start, or a long one would take quadratic time.
_LONE_CRS = re.compile(rb"\r(?<!\r\r)\r*+(?=[^\n])")


@dataclass
class Diagnosis:
    findings: list[Finding] = field(default_factory=list)  # one at most
    first_error: FirstError | None = None
    member: str | None = None  # which file of a zip archive


@dataclass(frozen=True)
class _Window:
    """A block of the log, from `start` to `end`, with what is around it."""

    data: bytes
    start: int
    end: int
    bytes_before: int
    lines_before: int


def anchors() -> list[str]:
    """Return the texts to search a log for.

    They include each half of a row's text, since a line may be wrapped once.
    """
    texts = [*NO_COMMAND, *(text for row in rows() if not row.common for text in row.text)]
    halves = (
        half.strip() for text in texts if len(text) >= 12 for half in (text[: len(text) // 2], text[len(text) // 2 :])
    )
    return list(dict.fromkeys([*ERROR_MARKS, *texts, *halves]))


def _automaton(patterns: Iterable[bytes]) -> Any:
    options = re2.Options()
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 2**25  # any byte is a character
    return re2.compile(b"|".join(patterns), options)


class _Scan:
    def __init__(self) -> None:
        self.candidates = Candidates()
        self.has_ended = False
        self._looks: Counter[bytes] = Counter()
        self._floor = 0  # where the last success ends, in the whole log
        self._endings = _automaton(pattern.encode() for pattern in (f"({progress.JOB_FAILED})", *progress.SUCCESS))
        self._use([anchor.encode() for anchor in anchors()])

    def _use(self, wanted: list[bytes]) -> None:
        self._anchors = wanted
        self._places = _automaton(re2.escape(anchor).replace(b"\\'", b"['\"]") for anchor in wanted)

    def block(self, window: _Window) -> int:
        """Search one block, and return the offset at which the relevant part of the log ends so far."""
        data, at = window.data, max(window.start, self._floor - window.bytes_before)
        while (ending := self._endings.search(data, at, window.end + 200)) and ending.start() < window.end:
            line_start, line_end = (
                data.rfind(b"\n", 0, ending.start()) + 1,
                data.find(b"\n", ending.end()) + 1 or len(data),
            )
            self.has_ended = bool(ending[1])
            stop = line_end if self.has_ended else line_start
            self._search(window, at, stop, stop)
            if self.has_ended:
                return line_end
            self.candidates.succeeded()
            at, self._floor = line_end, window.bytes_before + line_end
        self._search(window, at, window.end, len(data))
        return len(data)

    def _search(self, window: _Window, at: int, end: int, limit: int) -> None:
        """Examine the anchors that start between `at` and `end`, without reading past `limit`."""
        while not self.candidates.marked and at < end:
            match = self._places.search(window.data, at, min(limit, end + 200))
            if not match or match.start() >= end:
                return
            at = match.start() + REACH
            self.candidates.look(self.excerpt(window, match.start() - REACH, at, limit))
            self._looks[match[0]] += 1
            if self._looks[match[0]] >= MAX_LOOKS:
                self._use([other for other in self._anchors if other != match[0].replace(b'"', b"'")])

    def excerpt(self, window: _Window, first: int, last: int, limit: int) -> Excerpt:
        """Return the excerpt for an error that may lie between the offsets `first` and `last`."""
        data, floor = window.data, max(0, self._floor - window.bytes_before)
        begin = floor if first <= floor else data.find(b"\n", first, first + REACH) + 1 or first
        above = cache(lambda: clean(data[max(0, begin - CONTEXT) : begin]))
        lines = clean(data[begin : min(limit, last + MESSAGE)]).rstrip().split("\n")
        return Excerpt(
            Passage(lines, above),
            first_number=lambda: window.lines_before + data.count(b"\n", 0, begin) + 1,
            above=above,
            rows=range(min(len(lines), data.count(b"\n", begin, last) + 1)),
        )


def _windows(blocks: Iterable[bytes]) -> Iterator[_Window]:
    data, start, offset, lines = b"", 0, 0, 0
    for block in chain(blocks, [None]):
        data += _LONE_CRS.sub(lambda run: b"\n" * len(run[0]), block or b"")
        end = len(data) if block is None else max(start, len(data) - REACH - MESSAGE)
        yield _Window(data, start, end, offset, lines)
        cut = max(0, end - CONTEXT - REACH)
        data, start, offset, lines = data[cut:], end - cut, offset + cut, lines + data.count(b"\n", 0, cut)


def first_spot(blocks: Iterable[bytes]) -> ErrorLocation | None:
    """Return the error that stopped the build. `blocks` are UTF-8, or in any encoding that agrees with ASCII."""
    state = _Scan()
    for window in _windows(blocks):
        end = state.block(window)
        if state.has_ended:
            break
    if not state.candidates.marked:  # a log's end is worth a look even without an anchor
        state.candidates.look(state.excerpt(window, end - REACH, end, end))
    return state.candidates.best(state.excerpt(window, end - CONTEXT, end, end))


def scan(blocks: Iterable[bytes], is_own_run: bool = False) -> Diagnosis:
    """Return a log's first error, with its cause if that is known."""
    spot = first_spot(blocks)
    finding = spot and finding_at(spot, is_own_run)
    return Diagnosis([finding] if finding else [], spot.error if spot else None)


def scan_file(log: Path, ending: str = "") -> Diagnosis:
    """Diagnose the log of one of winchain's own steps. `ending` is one more line, for what the program itself did not say."""
    with log.open("rb") as stream:
        return scan(chain(iter(lambda: stream.read(2**20), b""), [f"\n{ending}".encode()]), is_own_run=True)
