"""Tells whether some commands name a file. A new file in a source is a build's own if one of its commands names it.

Commands may hold secrets, so only checksums of their words are kept.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Container, Iterable

_PATH = re.compile(r"[\w.+/-]+")


def _checksum(path: str) -> int:
    return zlib.crc32(path.encode(errors="replace"))


def in_commands(commands: Iterable[str]) -> set[int]:
    words = set(_PATH.findall("\n".join(commands).replace("\\", "/").lower()))
    return {_checksum(re.sub(r"^(.*\.\./|\./|/)+", "", word)) for word in words}


def include(mentions: Container[int], path: str) -> bool:
    """Return whether a command has the whole path, or its end. The folder in which a command runs is not known."""
    parts = _PATH.findall(path.lower())[-1].split("/") if _PATH.match(path[-1:]) else []
    return any(_checksum("/".join(parts[start:])) in mentions for start in range(len(parts)))
