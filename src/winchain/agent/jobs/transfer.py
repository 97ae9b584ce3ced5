"""Makes one folder like another by sending only the difference, as one stream.

The stream is a line of JSON that names the changes. Each changed file follows: the offset at which its bytes start, its
size, those bytes, and its SHA-256. tarfile would take several times as long over many small files.
"""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import struct
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO, Any

from winchain.errors import Refusal
from winchain.files import manifests
from winchain.files.disk import long_path, remove
from winchain.files.manifests import LINK, Listing

UNKNOWN = "unknown"  # the entry of a file that may be half written
PART = "part "  # and of a large one whose start has arrived: this, its stamp, and how many bytes are there
_BLOCK = 2**16  # what a pipe holds. With more, the sender and the receiver take turns at waiting
_RESUMABLE = 2**20  # a larger file goes on where a lost connection left it
_PLACE = struct.Struct(">QQ")


class Damaged(Refusal):
    """Says that the stream ended early, or that a file differs from its hash. Sending again may mend that."""

    def __init__(self) -> None:
        super().__init__("A transfer arrived damaged.\nRun the command again.")


class FilesToSend:
    """The changes that turn a folder that holds `have` into the listed one."""

    def __init__(self, listing: Listing, have: Mapping[str, str]) -> None:
        self.listing, self.have = listing, have
        self.changed = {
            name: stamp
            for name, stamp in listing.stamps.items()
            if name not in have or have[name] != listing.entry(name)
        }
        self.removed = sorted(name for name in have if name not in listing.stamps)
        self.size = sum(int(stamp.partition(" ")[0]) for stamp in self.changed.values() if manifests.is_file(stamp))

    def blocks(self, note: object) -> Iterator[bytes]:
        head = {"changed": self.changed, "removed": self.removed, "note": note}
        yield json.dumps(head, default=vars).encode() + b"\n"
        for name, stamp in self.changed.items():
            if manifests.is_file(stamp):
                yield from self._file(name, stamp)

    def _file(self, name: str, stamp: str) -> Iterator[bytes]:
        """Yield one file's part of the stream. It hashes the bytes as it sends them, so the file is read only once."""
        size, hasher, there = int(stamp.partition(" ")[0]), hashlib.sha256(), self.have.get(name, "")
        offset = int(there[len(PART + stamp) :]) if there.startswith(PART + stamp) else 0
        yield _PLACE.pack(offset, size)
        with open(self.listing.path(name), "rb") as stream:  # noqa: PTH123
            try:
                for block in _exactly(stream, offset):
                    hasher.update(block)
                for block in _exactly(stream, size - offset):
                    hasher.update(block)
                    yield block
            except Damaged:
                raise Refusal(f"{name} changed while it was sent.\nRun the command again.") from None
        self.listing.learn(name, hasher.hexdigest())
        yield hasher.digest()

    def save(self, bundle: Path, note: object) -> None:
        bundle.parent.mkdir(parents=True, exist_ok=True)
        with bundle.open("wb") as stream:
            stream.writelines(compressed(self.blocks(note)))


def compressed(blocks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(1, wbits=31)  # as gzip
    yield from map(packer.compress, blocks)
    yield packer.flush()


def decompressed(stream: IO[bytes]) -> Any:
    return gzip.GzipFile(fileobj=stream)


def _exactly(stream: IO[bytes], count: int) -> Iterator[bytes]:
    while count:
        yield (block := _read(stream, min(count, _BLOCK)))
        count -= len(block)


def _read(stream: IO[bytes], count: int) -> bytes:
    try:
        block = stream.read(count)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise Damaged from None
    if len(block) < count:
        raise Damaged
    return block


def head_of(stream: IO[bytes]) -> dict[str, Any]:
    try:
        return dict(json.loads(stream.readline()))
    except (EOFError, zlib.error, gzip.BadGzipFile, ValueError):
        raise Damaged from None


class _Folder:
    """Gives paths inside a folder, with no link on the way to them."""

    def __init__(self, folder: Path) -> None:
        self.path = long_path(folder)
        self.path.mkdir(parents=True, exist_ok=True)
        self.resolved = self.path.resolve()
        self.parents: dict[str, str] = {}

    def place(self, name: str) -> str:
        parent, _, last = name.rpartition("/")
        strange = last == ".." or name.startswith("/") or (sys.platform == "win32" and (":" in name or "\\" in name))
        if strange or (parent not in self.parents and (self.path / parent).resolve() != self.resolved / parent):
            raise Refusal(f"{name!r} cannot be written inside {self.path}.\nRename it, or have git ignore it.")
        if parent not in self.parents:
            (self.path / parent).mkdir(parents=True, exist_ok=True)
            self.parents[parent] = f"{self.path / parent}{os.sep}"
        return self.parents[parent] + last

    def remove(self, name: str) -> None:
        if (self.path / name).parent.is_dir() and not name.endswith("/"):
            remove(Path(self.place(name)))
            self.parents.clear()
            with suppress(OSError):  # stops at the first folder that is not empty
                for parent in list(PurePath(name).parents)[:-1]:
                    (self.path / parent).rmdir()

    def link(self, name: str, target: str) -> None:
        path = Path(self.place(name))
        remove(path)
        self.parents.clear()
        try:
            path.symlink_to(Path(target), (path.parent / target).is_dir())
        except OSError:  # Windows without Developer Mode. git then writes the target's name, too.
            path.write_text(target, encoding="utf-8")


def apply(stream: IO[bytes], head: Mapping[str, Any], folder: Path, arrived: Callable[[str, str], object]) -> None:
    """Apply a stream's changes to a folder, and call `arrived` for each.

    Files keep their dates for make, unless those lie in the future.
    """
    target = _Folder(folder)
    for name in head["removed"]:
        target.remove(name)
        arrived(name, "")
    for name, stamp in head["changed"].items():
        if manifests.is_file(stamp):
            offset, size = _PLACE.unpack(_read(stream, _PLACE.size))
            with _opened(target.place(name), offset, manifests.runs(stamp)) as file:
                if size > _RESUMABLE:
                    arrived(name, PART + stamp)
                sha256 = _fill(file, stream, offset, size)
            if sha256.digest() != _read(stream, sha256.digest_size):
                target.remove(name)
                raise Damaged
            date = min(int(stamp.split()[1]), time.time_ns())
            os.utime(target.place(name), ns=(date, date))
            arrived(name, sha256.hexdigest() + ("x" if manifests.runs(stamp) else ""))
            continue
        if stamp.startswith(LINK):
            target.link(name, stamp[len(LINK) :])
        else:
            target.place(name)  # an empty folder's name ends in a slash, so this makes it
        arrived(name, stamp)


def _opened(path: str, offset: int, runs: bool) -> IO[bytes]:
    if offset:
        return open(path, "r+b")  # noqa: PTH123

    def create(path: str, flags: int) -> int:
        return os.open(path, flags, 0o777 if runs else 0o666)

    try:
        return open(path, "xb", opener=create)
    except (FileExistsError, PermissionError):  # Windows gives the second for a folder
        remove(Path(path))
        return open(path, "xb", opener=create)


def _fill(file: IO[bytes], stream: IO[bytes], offset: int, size: int) -> Any:
    hasher = hashlib.sha256()
    for block in _exactly(file, offset):
        hasher.update(block)
    for block in _exactly(stream, size - offset):
        hasher.update(block)
        file.write(block)
    return hasher


def copy_from(path: Path, offset: int, stream: IO[bytes]) -> int:
    """Copy a file to the stream from `offset`, and return the offset of its end."""
    with path.open("rb") as source:
        source.seek(offset)
        while block := source.read(_BLOCK):
            stream.write(block)
        stream.flush()
        return source.tell()
