"""Reads the first error of a log in which no sure sign was seen: by its form, or by what its words say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from winchain.checks.diagnose.causes import Cause, causes, causes_by_id
from winchain.checks.diagnose.lines import ERROR
from winchain.checks.diagnose.tables import read_folder, read_table

_SYSTEM_ERROR = re.compile(
    r"(?:WinError|WindowsError: \[Error|os error|Os \{ code:|Win32Exception \("
    r"|(?i:win32|system|last) ?[Ee]rror(?: code)?:?) ?(\d+)\b"
)
# On Linux, Rust's number is an errno. These have the numbers of errors of Windows that name a cause.
_ERRNO = re.compile(r"Broken pipe|Input/output error|Host is down|Required key not available|Key has expired")
_STATUS = re.compile(r"(?i)\b0x[8c][0-9a-f]{7}\b|(?<=\. \()0x[0-9a-f]{1,4}\b|(?<![\w./\\-])-?[1-4]\d{9}\b")
# A compiler's or a linker's own remarks name identifiers, which would be taken for the names of tools.
_ABOUT_CODE = re.compile(
    r"(?i)\.(c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inl)[(:]\d.{0,30}error|\b(C|LNK)\d{4}\b|error\[E|undefined ref"
)
_BY_ITS_AUTHOR = re.compile(r"(?:# ?error(?: directive)?|C2338|static.assert\w*(?: failed)?(?: with)?)\W*")
_PLACE = re.compile(r"^(?: at .*?:\d+ \(\w+\):| in .*?CMakeLists.txt:| at \S+:\d+:\d+:)")
_FOLDERS = re.compile(r"""\b[A-Za-z]:[\\/]+(?:[^\\/:"'<>|]{1,60}[\\/]+)*|[^\s"'`(]*[\\/]""")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")


@dataclass(frozen=True)
class Form:
    """Any of `line` must be in the error, and `around` in the text near it, which has no white space."""

    line: Sequence[str]
    around: str = ""
    cause: str = ""
    say: str = ""

    def fits(self, line: str, around: str) -> bool:
        return any(re.search(pattern, line) for pattern in self.line) and bool(re.search(self.around, around))


@dataclass(frozen=True)
class Wording:
    cause: str
    says: Sequence[str]
    line: str = ""
    unless: str = ""

    def fits(self, sentence: str, line: str) -> bool:
        return (
            all(re.search(pattern, sentence, re.I) for pattern in self.says)
            and bool(re.search(self.line, line))
            and not (self.unless and re.search(self.unless, sentence, re.I))
        )


@cache
def forms() -> tuple[Form, ...]:
    return tuple(Form(**row) for table in read_folder("forms") for row in table["form"])


@cache
def circumstances() -> tuple[Form, ...]:
    return tuple(Form(**row) for row in read_table("circumstances.toml")["form"])


@cache
def wordings() -> tuple[Wording, ...]:
    return tuple(Wording(**row) for row in read_table("wordings.toml")["wording"])


def codes_in(line: str) -> list[int]:
    """Windows' error and status codes, however they are written. An HRESULT gives the error that it wraps."""
    statuses = (int(text, 0) & 0xFFFFFFFF for text in _STATUS.findall(line))
    unwrapped = [status & 0xFFFF if status >> 16 == 0x8007 else status for status in statuses]
    numbers = [] if _ERRNO.search(line) else _SYSTEM_ERROR.findall(line)
    return [*map(int, numbers), *unwrapped]


def sentences_of(line: str) -> list[str]:
    """The first sentences of an error's message. Folders are left out: many have a tool's name."""
    if _ABOUT_CODE.search(line):
        start = _BY_ITS_AUTHOR.search(line)
        message = line[start.end() :] if start else ""
    else:
        start = ERROR.search(line)
        message = _PLACE.sub("", line[start.end() :]) if start else line
    return _SENTENCE_END.split(" ".join(_FOLDERS.sub("", message).split()))[:3]


def cause_by_form(line: str, around: str) -> Cause | None:
    for form in forms():
        if form.fits(line, around):
            return causes_by_id()[form.cause]
    by_code = {code: cause for cause in causes() for code in cause.codes}
    return next((by_code[code] for code in codes_in(line) if code in by_code), None)


def cause_by_words(line: str, around: str) -> Cause | None:
    """If the words say nothing, a circumstance may be the cause."""
    worded = (
        wording.cause for sentence in sentences_of(line) for wording in wordings() if wording.fits(sentence, line)
    )
    suspected = (
        circumstance.cause for circumstance in circumstances() if circumstance.cause and circumstance.fits(line, around)
    )
    return next((causes_by_id()[name] for name in chain(worded, suspected)), None)


def remarks_on(line: str, around: str) -> list[str]:
    return [
        circumstance.say for circumstance in circumstances() if circumstance.say and circumstance.fits(line, around)
    ]
