"""File operations that need care on Windows."""

from __future__ import annotations

import json
import mmap
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from winchain.files import traversal
from winchain.files.stamps import is_link

# Virus scanners and readers hold files. One that scans a freshly unpacked folder can take most of a minute.
_BRIEF_WAITS = (0.05, 0.2, 0.5, 2)
_LONG_WAITS = (*_BRIEF_WAITS, 4, 8, 15, 30) if sys.platform == "win32" else _BRIEF_WAITS
_BLOCK_BYTES = 2**16


def _retrying(action: Callable[[], object], waits: Iterable[float] = _BRIEF_WAITS) -> None:
    for wait in waits:
        try:
            action()
            return
        except PermissionError:
            time.sleep(wait)
    action()


def rename(old: Path, new: Path) -> None:
    """Rename a file or a folder, replacing any file of the new name. Wait while another program holds it."""
    _retrying(lambda: old.replace(new), _LONG_WAITS)


def long_path(path: Path) -> Path:
    """Return the same path in the form that is free of Windows' limit of 260 characters."""
    text = os.path.abspath(path)  # noqa: PTH100 - resolve() would follow links
    return Path("\\\\?\\" + text) if sys.platform == "win32" and not text.startswith("\\\\") else path


def remove(path: Path) -> None:
    """Delete a file or a tree, read-only or not. A missing one is fine."""
    path = long_path(path)
    tree = path.is_dir() and not is_link(path)

    def attempt() -> None:
        try:
            shutil.rmtree(path) if tree else path.unlink(missing_ok=True)
        except PermissionError:
            for inner in (path, *(Path(entry.path) for entry in traversal.walk(path))) if tree else [path]:
                if not is_link(inner):
                    inner.chmod(stat.S_IRWXU)
            raise

    _retrying(attempt)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft that then takes the file's place in one step, or not at all.

    A link and the file's mode are kept.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        rename(draft, path)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode(errors="replace"))


def update(path: Path, text: str) -> None:
    """Write a file unless it has that text already, because a new date would make CMake run again."""
    content = text.encode(errors="surrogateescape")
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def write_json(path: Path, data: object) -> None:
    write_text(path, json.dumps(data, indent=1, default=vars) + "\n")


def read_state(path: Path) -> dict[str, Any]:
    """Return the JSON in a file that winchain can do without. A missing or damaged file counts as empty."""
    try:
        state = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return state if isinstance(state, dict) else {}


def blocks(path: Path) -> Iterator[bytes]:
    """Yield a file's content. Under Wine, `open` takes several times as long as this does for a whole small file."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        while block := os.read(descriptor, _BLOCK_BYTES):
            yield block
    finally:
        os.close(descriptor)


def holds(path: Path, texts: Iterable[bytes], starts: tuple[bytes, ...] = (b"",)) -> bool:
    """Return whether a file begins with one of `starts` and contains one of the texts."""
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data[:4].startswith(starts) and any(data.find(text) >= 0 for text in texts)


def last_line(log: Path) -> str:
    return log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
