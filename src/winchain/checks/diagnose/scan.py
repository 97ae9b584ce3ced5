"""Reads a log of any size in blocks.

An automaton finds the few places worth a look. Only there is the text cleaned of colours, time stamps and
wrapping, and held against the signs.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, chain
from pathlib import Path

import re2

from winchain.checks.diagnose.causes import Cause, Sign, causes, causes_by_id, squeeze
from winchain.checks.diagnose.first_error import Candidates, Excerpt, FirstError, Spot
from winchain.checks.diagnose.lines import ERROR, ERROR_MARKS, WARNING, clean, shorten
from winchain.checks.diagnose.messages import cause_by_form, cause_by_words, remarks_on

CONTEXT = 2**16
REACH = 1500  # bytes on each side of a place
MAX_LOOKS = 2000  # for one anchor. Past that it is plainly part of this log's noise

# Progress output ends its lines so. A run is tried only from its start, or a long one would take quadratic time.
_LONE_CRS = re.compile(rb"\r(?<!\r\r)\r*+(?=[^\n])")


@dataclass(frozen=True)
class Finding:
    cause: str
    line: str
    line_number: int
    explanation: str
    fix: str
    sure: bool  # otherwise the line is a symptom, and this is only its commonest cause


@dataclass
class Diagnosis:
    findings: list[Finding] = field(default_factory=list)
    first_error: FirstError | None = None
    member: str | None = None  # which file of a zip archive


@cache
def _signs() -> dict[str, list[tuple[Cause, Sign]]]:
    by_text: dict[str, list[tuple[Cause, Sign]]] = {}
    for cause in causes():
        for sign in cause.signs:
            for text in sign.text:
                by_text.setdefault(squeeze(text), []).append((cause, sign))
    return by_text


@cache
def _finder() -> tuple[re2.Set, list[str]]:
    """Tells in one pass which of the signs' texts are present."""
    finder = re2.Set.SearchSet()
    for text in _signs():
        finder.Add(re2.escape(text))
    finder.Compile()
    return finder, list(_signs())


def _hits(text: str) -> list[tuple[int, str]]:
    """Where each sign's text starts, in order."""
    finder, texts = _finder()
    present = (texts[index] for index in finder.Match(text) or ())
    return sorted((match.start(), sign) for sign in present for match in re.finditer(re.escape(sign), text))


def anchors() -> list[str]:
    """A text that was wrapped once still has one whole half. A short one follows one of the error marks."""
    texts = [text for cause in causes() for sign in cause.signs if sign.rare for text in sign.text]
    halves = (
        half.strip() for text in texts if len(text) >= 12 for half in (text[: len(text) // 2], text[len(text) // 2 :])
    )
    return list(dict.fromkeys([*ERROR_MARKS, *texts, *halves]))


def _finding(cause: Cause, line: str, number: int, around: str, sure: bool) -> Finding:
    fix = " ".join([cause.fix_for(around), *(() if sure else remarks_on(line, around))])
    return Finding(cause.id, line, number, cause.explanation, fix, sure)


def _excerpt(data: bytes, begin: int, end: int, lines_before: int) -> Excerpt:
    return Excerpt(
        clean(data[begin:end]).rstrip().split("\n"),
        first_number=lambda: lines_before + data.count(b"\n", 0, begin) + 1,
        above=cache(lambda: clean(data[max(0, begin - CONTEXT) : begin])),
    )


class _Scan:
    def __init__(self) -> None:
        self.looks: Counter[bytes] = Counter()
        self.found: dict[str, Finding] = {}
        self.candidates = Candidates()
        self._use([anchor.encode() for anchor in anchors()])

    def _use(self, wanted: list[bytes]) -> None:
        self.anchors = wanted
        options = re2.Options()
        options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 2**25  # any byte is a character
        self.automaton = re2.compile(b"|".join(map(re2.escape, wanted)), options)

    def block(self, data: bytes, start: int, end: int, lines_before: int) -> None:
        """Looks at the anchors in data[start:end]. The rest of `data` is their context."""
        seen = start
        while self.anchors and (match := self.automaton.search(data, seen, end + 200)) and match.start() < end:
            self.looks[anchor := match[0]] += 1
            seen = self.look(data, match.start(), lines_before)
            if self.looks[anchor] >= MAX_LOOKS:
                self._use([other for other in self.anchors if other != anchor])

    def look(self, data: bytes, at: int, lines_before: int) -> int:
        """Returns how far the look reached with enough text after it."""
        earliest = max(0, at - REACH)
        begin = data.find(b"\n", earliest, at) + 1 if earliest else 0
        begin = begin or earliest
        excerpt = _excerpt(data, begin, at + 2 * REACH, lines_before)
        lines = excerpt.lines
        parts = [squeeze(line) for line in lines]
        starts, text = [0, *accumulate(map(len, parts))], "".join(parts)
        last_row = data.count(b"\n", begin, at + REACH)
        for first, wording in _hits(text):
            last = first + len(wording)
            row, end_row = bisect_right(starts, first) - 1, bisect_right(starts, last - 1) - 1
            line = "".join(line.rstrip("\r") for line in lines[row : end_row + 1])
            if row and lines[row - 1].rstrip().endswith("error:"):  # wrapped just before the message
                line = lines[row - 1].rstrip("\r") + line
            if row > last_row or (WARNING.search(line) and not ERROR.search(line)):
                continue
            near = text[max(starts[row], first - 400) : last + 400]
            for cause, sign in _signs()[wording]:
                if (
                    cause.id not in self.found
                    and re.search(sign.near, near)
                    and not (sign.unless and re.search(sign.unless, line))
                    and (not sign.before or re.search(sign.before, squeeze(excerpt.above()) + text[: starts[row]]))
                ):
                    shown, number = shorten(line, first - starts[row]), excerpt.first_number() + row
                    self.found[cause.id] = _finding(cause, shown, number, excerpt.around(row), sure=not cause.broad)
        self.candidates.look(excerpt, last_row + 1)
        return at + REACH

    def findings(self, spot: Spot | None) -> list[Finding]:
        """In the log's order, without those that only follow from another. Of unsure ones, there is one at most."""
        by_id = causes_by_id()
        kept = [
            finding for finding in self.found.values() if self.found.keys().isdisjoint(by_id[finding.cause].follows)
        ]
        kept.sort(key=lambda finding: finding.line_number)
        sure = [finding for finding in kept if finding.sure]
        if sure:
            return sure
        if not spot:
            return kept[:1]
        line, number = spot.error.line, spot.error.line_number
        marked = self.candidates.marked
        broad = [finding for finding in kept if not marked or finding.line_number <= number + 8][:1]
        cause = cause_by_form(line, spot.around) or (None if broad else cause_by_words(line, spot.around))
        return [_finding(cause, line, number, spot.around, sure=False)] if cause else broad


def _windows(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, int, int, int]]:
    """Each block's text with what is around it, and the number of lines before that."""
    data, start, lines = b"", 0, 0
    for block in chain(blocks, [None]):
        data += _LONE_CRS.sub(lambda run: b"\n" * len(run[0]), block or b"")
        end = len(data) if block is None else max(start, len(data) - 2 * REACH)
        yield data, start, end, lines
        cut = max(0, end - CONTEXT - REACH)
        data, start, lines = data[cut:], end - cut, lines + data.count(b"\n", 0, cut)


def scan(blocks: Iterable[bytes]) -> Diagnosis:
    """`blocks` are UTF-8, or any encoding that agrees with ASCII."""
    state = _Scan()
    for window in _windows(blocks):
        state.block(*window)
    data, _, _, lines_before = window
    state.look(data, max(0, len(data) - REACH), lines_before)  # a log's end is worth a look even without an anchor
    spot = state.candidates.best(_excerpt(data, max(0, len(data) - CONTEXT), len(data), lines_before))
    return Diagnosis(state.findings(spot), spot.error if spot else None)


def scan_file(log: Path) -> Diagnosis:
    with log.open("rb") as stream:
        return scan(iter(lambda: stream.read(2**20), b""))
