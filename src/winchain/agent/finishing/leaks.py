"""Finds secrets in the files that a step leaves, also inside archives."""

from __future__ import annotations

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from winchain.agent.runner.masking import Secrets, spellings

SHORTEST = 8  # characters. A shorter value turns up in programs and headers by chance
_DEEPEST = 6  # a .tar.gz takes two
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGED = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)


def _members(stream: Any) -> Iterator[Any]:
    stream.seek(0)
    head = stream.read(262)
    stream.seek(0)
    for magic, decompressed in _COMPRESSED.items():
        if head.startswith(magic):
            yield decompressed(stream)
    if head.startswith(b"PK"):
        with zipfile.ZipFile(stream) as zipped:
            yield from map(zipped.open, zipped.infolist())
    if head.endswith(b"ustar"):
        with tarfile.open(fileobj=stream) as tar:
            yield from (tar.extractfile(member) for member in tar if member.isfile())


def _holds(stream: Any, texts: set[bytes], depth: int) -> bool:
    overlap, window = max(map(len, texts)), b""
    with suppress(*_DAMAGED):
        while block := stream.read(2**20):
            window = window[-overlap:] + block
            if any(text in window for text in texts):
                return True
        return depth < _DEEPEST and any(_holds(member, texts, depth + 1) for member in _members(stream))
    return False


def holding(paths: Iterable[Path], secrets: Secrets) -> list[Path]:
    texts = set()
    for value in secrets.values:
        if len(value) >= SHORTEST:
            forms = {*spellings(value), value.replace("\n", "\r\n")}
            texts |= {form.encode(errors="surrogateescape") for form in forms}
            texts.add(value.encode("utf-16-le", "replace"))
    found = []
    for path in paths:
        if texts and path.is_file() and not path.is_symlink():
            with path.open("rb") as stream:
                if _holds(stream, texts, 0):
                    found.append(path)
    return found
