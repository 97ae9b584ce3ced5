"""Finds secrets in the files that a step leaves, also inside archives."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import shutil
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from winchain.agent.runner import processes
from winchain.agent.runner.environment import Shell
from winchain.agent.runner.masking import Secrets, spellings
from winchain.files import stamps, traversal

SHORTEST = 8  # characters. A shorter value turns up in programs and headers by chance
_DEEPEST = 6  # a .tar.gz takes two
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open, b"]\0\0": lzma.open}
_ZSTD = b"\x28\xb5\x2f\xfd"
_FOR_CMAKE = (_ZSTD, b"7z\xbc\xaf\x27\x1c", b"MSCF", b"070701", b"070707")  # also 7z, cab and cpio
_ZIP_ZSTD, _SIZES_FOLLOW = 93, 8  # a method and a flag of the zip format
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


class _Search:
    def __init__(self, texts: set[bytes], shell: Shell) -> None:
        self._texts, self._shell = texts, shell

    def in_file(self, path: Path, depth: int = 0) -> bool:
        with path.open("rb") as stream:
            return self._in_stream(stream, depth)

    def in_name(self, name: str) -> bool:
        return any(text in os.fsencode(name) for text in self._texts)

    def _in_stream(self, stream: Any, depth: int) -> bool:
        overlap, window = max(map(len, self._texts)), b""
        with suppress(*_DAMAGED):
            while block := stream.read(2**20):
                window = window[-overlap:] + block
                if any(text in window for text in self._texts):
                    return True
            if depth >= _DEEPEST:
                return False
            stream.seek(0)
            if stream.read(8).startswith(_FOR_CMAKE):
                return self._in_what_cmake_unpacks(stream, depth)
            try:
                return any(self._in_stream(member, depth + 1) for member in _members(stream))
            except NotImplementedError:  # a zip file with a method that Python lacks
                return self._in_what_cmake_unpacks(stream, depth)
        return False

    def _in_what_cmake_unpacks(self, stream: Any, depth: int) -> bool:
        """Return whether a secret is in an archive that only CMake can unpack.

        Without CMake, no pinned tool writes those.
        """
        if "cmake" not in self._shell.places:
            return False
        with tempfile.TemporaryDirectory(dir=self._shell.places["work"]) as scratch:
            archive, members = Path(scratch, "archive"), Path(scratch, "members")
            members.mkdir()
            stream.seek(0)
            with archive.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            code, _ = processes.output(["cmake", "-E", "tar", "xf", str(archive)], self._shell.env, None, members)
            if code != 0:
                _unpack_bare_zstd(archive, members, self._shell)
            entries = list(traversal.walk(members))
            files = (Path(entry.path) for entry in entries if not (entry.is_folder or entry.is_link))
            return any(self.in_name(entry.name) for entry in entries) or any(
                self.in_file(path, depth + 1) for path in files
            )


def _unpack_bare_zstd(archive: Path, folder: Path, shell: Shell) -> None:
    """Unpack a single file that zstd compressed.

    CMake writes such files but reads only archives, so it gets the data as a zip file's member. That member's checksum
    is unknown, so CMake complains after it has written the content.
    """
    content, wrapped = archive.read_bytes(), archive.with_suffix(".zip")
    if content.startswith(_ZSTD):
        header = struct.pack("<4s5H3I2H", b"PK\3\4", 63, _SIZES_FOLLOW, _ZIP_ZSTD, 0, 33, 0, 0, 0, 1, 0)
        wrapped.write_bytes(header + b"a" + content + b"PK\7\x08" + bytes(12))
        processes.output(["cmake", "-E", "tar", "xf", str(wrapped)], shell.env, None, folder)


def holding(paths: Iterable[Path], top: Path, secrets: Secrets, shell: Shell) -> list[Path]:
    """Return those that have a secret in their content, in their name below `top`, or in what they link to."""
    texts = set()
    for value in secrets.values:
        if len(value) >= SHORTEST:
            forms = {*spellings(value), value.replace("\n", "\r\n")}
            texts |= {form.encode(errors="surrogateescape") for form in forms}
            texts.add(value.encode("utf-16-le", "replace"))
    search = _Search(texts, shell)

    def holds_one(path: Path) -> bool:
        if search.in_name(path.relative_to(top).as_posix()):
            return True
        return search.in_name(str(path.readlink())) if stamps.is_link(path) else path.is_file() and search.in_file(path)

    return list(filter(holds_one, paths)) if texts else []
