"""Handles toolchains.toml as text: the user's part, the lock's part, and places in it.

`nox -l` imports this module, so it loads nothing slow.
"""

import os
import re
import tomllib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from winchain.errors import Failed, Refused
from winchain.files.disk import rename

NAME = "toolchains.toml"
SCHEMA = 1
MAX_BYTES = 16 * 2**20
BANNER = "# ---- `invoke lock` writes everything below this line. ----"

_KEY = r"""(?:[\w-]+|"[^"\n]*"|'[^'\n]*')"""
_DOTTED = rf"{_KEY}(?:[ \t]*\.[ \t]*{_KEY})*"
# Comments and strings are matched only so that a header inside a multi-line string is passed over.
_HEADER = re.compile(
    rf"""^[ \t]*\[\[?[ \t]*(?P<header>{_DOTTED})[ \t]*\]\]?[ \t]*(?=\#|\r?$)"""
    r'''|^[ \t]*\{[^\n#]*\},\r?$|\#[^\n]*|"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}'''
    r"""|"(?:\\.|[^"\\\n])*"|'[^'\n]*'""",
    re.M | re.S,
)
_SYNTAX_HINTS = (
    ("\r", "Its lines end in a lone carriage return. Save the file with LF or CRLF."),
    ("^```", "Remove the Markdown fence around the text."),
    ("[\u201c\u201d\u2018\u2019]", 'Replace the typographic quotes with plain ones: "'),
    ("[\u00a0\u200b\u3000]", "The line holds an invisible or non-breaking space. Type it again."),
    (r'"[^"]*\\', "Write Windows paths with forward slashes, or in single quotes: 'C:\\src'."),
    (r"^(<<<<<<<|=======|>>>>>>>)", "Resolve the merge conflict. In the lock, keep either side and relock."),
    (r"=\s*[\w<>=~*][^\"']*$", 'Text and versions need quotes, as in cuda = "12.8.1".'),
)


class Unquoted(str):
    """A decimal number as it was typed, so that 12.10 never turns into 12.1."""


def _keys(dotted: str) -> tuple[str, ...]:
    return tuple(key.strip("\"'") for key in re.findall(_KEY, dotted))


def find(start: Path | None = None) -> Path:
    """Return the nearest toolchains.toml in this folder or above it."""
    start = (start or Path.cwd()).absolute()
    for folder in (start, *start.parents):
        if (folder / NAME).is_file():
            return folder / NAME
    raise Refused(f"There is no {NAME} in {start} or above it.", "Run `winchain init` to write one.")


class Document:
    """One version of the file. `text` keeps its byte order mark and line ends."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        self.bom = "\ufeff" if text.startswith("\ufeff") else ""
        self.body = text[len(self.bom) :]
        self.newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"

    @classmethod
    def read(cls, path: Path) -> "Document":
        try:
            if path.stat().st_size > MAX_BYTES:
                raise Refused(f"{path} is larger than {MAX_BYTES >> 20} MiB.", "Use smaller matrices.")
            return cls(path, path.read_bytes().decode())
        except UnicodeDecodeError:
            raise Refused(
                f"{path} is not UTF-8.",
                "Save it as UTF-8. PowerShell's > and Notepad's \"Unicode\" write UTF-16.",
            ) from None
        except OSError as error:
            raise Refused(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from None

    @cached_property
    def data(self) -> dict[str, Any]:
        return self.parse(self.body)

    def parse(self, part: str) -> dict[str, Any]:
        try:
            data = tomllib.loads(part, parse_float=Unquoted)
        except tomllib.TOMLDecodeError as error:
            if part != self.body:
                return self.data  # for the line number in the whole file
            raise self._syntax(str(error)) from None
        except RecursionError:
            raise Refused(f"{self.path} nests its values too deeply.", "Remove the extra brackets.") from None
        except ValueError:  # Python's limit on the digits of a number
            raise Refused(f"{self.path} holds a number with thousands of digits.", "Shorten it, or quote it.") from None
        schema = data.get("schema", SCHEMA)
        if type(schema) is int and schema > SCHEMA:
            raise Place(self, ("schema",)).refuse(
                f"schema {schema} is newer than this winchain, which reads schema {SCHEMA}.",
                "Upgrade winchain.",
            )
        return data

    def _syntax(self, problem: str) -> Refused:
        lines = self.body.split("\n")
        found = re.search(r"line (\d+)", problem)
        number = int(found[1]) if found else len(lines)
        line = lines[number - 1].strip("\r\t ")
        shown = line.partition("\r")[0][:200]
        hints = (hint for pattern, hint in _SYNTAX_HINTS if re.search(pattern, line))
        return Refused(
            f"{self.path}:{number}: not valid TOML: {problem}\n    {shown}",
            next(hints, "Correct that line."),
        )

    def sections(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Yield each table's keys and text, from its header to the next one."""
        keys: tuple[str, ...] = ()
        start = 0
        for match in _HEADER.finditer(self.body):
            if match["header"]:
                yield keys, self.body[start : match.start()]
                keys, start = _keys(match["header"]), match.start()
        yield keys, self.body[start:]

    def head(self) -> str:
        """Return the user's part of the file, which includes any tables and comments that they put among the pins."""
        kept = ""
        for keys, text in self.sections():
            if keys[:1] == ("lock",):
                comments = (m[0].rstrip() for m in _HEADER.finditer(text) if m[0].startswith("#"))
                kept += "".join(comment + self.newline for comment in comments)
            else:
                kept += text
        return re.sub(rf"^{re.escape(BANNER)}(\r?\n){{0,2}}", "", kept, flags=re.M)

    def with_parts(self, head: str, lock: str) -> "Document":
        if lock:
            lock = f"\n\n{BANNER}\n\n{lock}".replace("\n", self.newline)
            head = head.rstrip("\r\n")
        return Document(self.path, self.bom + head + lock)

    def replace(self, old: "Document") -> None:
        """Put this version on disk in one step, unless someone changed the file meanwhile."""
        target = self.path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            draft.touch()
            draft.chmod(target.stat().st_mode | 0o200)
            with draft.open("wb") as stream:
                stream.write(self.text.encode())
                stream.flush()
                os.fsync(stream.fileno())
            if Document.read(self.path).text != old.text:
                raise Failed(f"{self.path} changed while winchain was working.", "Run the command again.")
            rename(draft, target)
        except OSError as error:
            raise Failed(
                f"Cannot replace {self.path}: {error.strerror}. It is unchanged.",
                "Close the program that holds it, or check its permissions and the free disk.",
            ) from None
        finally:
            draft.unlink(missing_ok=True)

    def line_of(self, keys: tuple[str, ...]) -> int:
        """Return the number of the line that sets `keys`, or that of the closest table around it."""
        best, depth, number = 1, 0, 1
        for table, text in self.sections():
            for offset, line in enumerate(text.split("\n")):
                assigned = re.match(rf"\s*({_DOTTED})\s*=", line)
                here = (table + _keys(assigned[1]) if assigned else table)[: len(keys)]
                if here == keys[: len(here)] and len(here) > depth:
                    best, depth = number + offset, len(here)
            number += text.count("\n")
        return best


class Place:
    """The position of a value in the file, for messages."""

    __slots__ = ("document", "keys")

    def __init__(self, document: Document, keys: tuple[str, ...] = ()) -> None:
        self.document = document
        self.keys = keys

    def __truediv__(self, key: str) -> "Place":
        return Place(self.document, (*self.keys, key))

    def __str__(self) -> str:
        where = f"{self.document.path}:{self.document.line_of(self.keys)}"
        return f"{where}: {'.'.join(self.keys)}" if self.keys else where

    def refuse(self, cause: str, fix: str = "") -> Refused:
        if self.keys[:1] == ("lock",):
            fix = (
                "The lock is damaged. A key of your own belongs in a table above it. "
                "Otherwise restore it from git, or delete that table and run `winchain lock`."
            )
        return Refused(f"{self}: {cause}", fix)
