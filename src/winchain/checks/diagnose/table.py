"""The one ordered table that names an error's cause. Its parts are in rows/, and CONTRIBUTING.md describes them."""

import re
import tomllib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path

import re2

from winchain.checks.diagnose.lines import ERROR, WARNING, codes_in, plain, shorten, squeeze

NEAR = 400  # characters on each side of a text


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Row:
    cause: str
    source: str
    sure: bool = False
    text: Sequence[str] = ()
    near: str = ""
    before: str = ""
    unless: str = ""
    common: bool = False  # its text is everywhere, and counts only in an error
    own_runs_only: bool = False  # it is too often wrong, unless the toolchain is known to be sound
    line: Sequence[str] = ()
    codes: Sequence[int] = ()
    around: str = ""


@dataclass(frozen=True)
class Hit:
    row: Row
    index: int  # of the line, in a passage
    line: str


@cache
def rows() -> tuple[Row, ...]:
    files = sorted(Path(__file__).with_name("rows").glob("*.toml"))
    return tuple(Row(**row) for file in files for row in tomllib.loads(file.read_text("utf-8"))["row"])


@cache
def _by_text() -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for row in rows():
        for text in row.text:
            found.setdefault(squeeze(text), []).append(row)
    return found


@cache
def _finder() -> tuple[re2.Set, list[str]]:
    """Return a matcher that tells in one pass which of the rows' texts are present, and those texts."""
    finder = re2.Set.SearchSet()
    for text in _by_text():
        finder.Add(re2.escape(text))
    finder.Compile()
    return finder, list(_by_text())


class Passage:
    """Some lines of a log. Texts are found in them without white space, so that wrapping changes nothing."""

    def __init__(self, lines: Sequence[str], above: Callable[[], str]) -> None:
        self.lines, self._above = lines, above
        parts = [squeeze(line) for line in lines]
        self._starts, self.text = [0, *accumulate(map(len, parts))], "".join(parts)

    @cached_property
    def above(self) -> str:
        return squeeze(self._above())

    def between(self, first: int, end: int) -> str:
        return self.text[self._starts[first] : self._starts[min(end, len(self.lines))]]

    def before(self, index: int) -> str:
        return self.above + self.between(0, index)

    def _line_with(self, first: int, last: int) -> tuple[int, str]:
        """Return the number and text of the line that holds these offsets, joined again if it was wrapped."""
        index, end = bisect_right(self._starts, first) - 1, bisect_right(self._starts, last - 1)
        is_wrapped = index and self.lines[index - 1].rstrip().endswith("error:")
        return index, "".join(line.rstrip("\r") for line in self.lines[index - bool(is_wrapped) : end])

    @cached_property
    def by_text(self) -> list[Hit]:
        """Return the rows whose texts occur here, in the order of the lines. A warning is never a hit."""
        finder, texts = _finder()
        present = (texts[number] for number in finder.Match(self.text) or ())
        places = sorted((match.start(), text) for text in present for match in re.finditer(re.escape(text), self.text))
        hits = []
        for first, text in places:
            index, line = self._line_with(first, first + len(text))
            if WARNING.search(line) and not ERROR.search(line):
                continue
            near = self.text[max(self._starts[index], first - NEAR) : first + len(text) + NEAR]
            for row in _by_text()[text]:
                is_ruled_out = row.unless and re.search(row.unless, plain(line))
                if (
                    re.search(row.near, near)
                    and not is_ruled_out
                    and (not row.before or re.search(row.before, self.before(index)))
                ):
                    hits.append(Hit(row, index, shorten(line, first - self._starts[index])))
        return hits

    def by_pattern(self, index: int, shown: str, around: str) -> Iterator[Hit]:
        """Yield the rows whose patterns or codes match the error that starts at that line."""
        error = plain(shown)
        codes = codes_in(error)
        for row in rows():
            fits = any(re.search(pattern, error) for pattern in row.line) or any(code in codes for code in row.codes)
            if fits and re.search(row.around, around):
                yield Hit(row, index, shown)


def first_in_table(hits: Sequence[Hit]) -> Hit | None:
    order = {row: number for number, row in enumerate(rows())}
    return min(hits, key=lambda hit: (order[hit.row], hit.index), default=None)
