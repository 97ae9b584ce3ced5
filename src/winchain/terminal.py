"""Formats sizes, times, tables and notices for a terminal."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_PROGRAM = ContextVar("program", default="winchain")
_COMMAND = re.compile(r"(?<=`)winchain(?= [a-z])")


def size(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 1000:
            return f"{count:.0f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def table(rows: Iterable[Sequence[str]], indent: str = "") -> str:
    cells = list(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def without_secrets(text: str) -> str:
    """Mask the user and password of each address, and conda's /t/<token>."""
    return re.sub(r"(://[^/\s]+)/t/[^/\s]+", r"\1/t/***", re.sub(r"(?<=://)[^/\s]*@", "***@", text))


@contextmanager
def typed_as(program: str) -> Iterator[None]:
    """Make messages name this program in place of `winchain`, for the length of a block."""
    token = _PROGRAM.set(program)
    try:
        yield
    finally:
        _PROGRAM.reset(token)


def for_user(text: str) -> str:
    return _COMMAND.sub(_PROGRAM.get(), without_secrets(text))


def say(text: str) -> None:
    print(for_user(text), flush=True)


def warn(text: str) -> None:
    print(f"warning: {for_user(text)}", file=sys.stderr, flush=True)


def to_screen(block: bytes) -> None:
    sys.stdout.buffer.write(block)
    sys.stdout.buffer.flush()


def is_quiet(verbose: bool) -> bool:
    """Return whether a run shows one live line for each step, in place of all its output."""
    return sys.stdout.isatty() and not verbose
