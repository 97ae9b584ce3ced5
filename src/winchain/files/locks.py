"""Locks that end with their process. They are SQLite's, which work alike on Linux, on Windows and between Linux and Wine."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from winchain.errors import Refusal

FOREVER = float("inf")
_LONGEST_PATH = 500  # SQLite opens no path of more than 512 bytes, with its journal's suffix


class Busy(Refusal):
    """Says that another process holds the lock."""


def exclusive(path: Path, busy: str, wait: float = 0) -> AbstractContextManager[None]:
    """Hold a lock alone. Refuse with the message `busy` if another process still holds it after `wait` seconds."""
    return _held(path, "PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE", busy, wait)


def shared(path: Path) -> AbstractContextManager[None]:
    """Hold a lock together with any number of other processes. This waits for one that holds it alone."""
    return _held(path, "BEGIN; SELECT * FROM sqlite_master", "", FOREVER)


@contextmanager
def _held(path: Path, statements: str, busy: str, wait: float) -> Iterator[None]:
    if len(bytes(path.absolute())) > _LONGEST_PATH:
        raise Refusal(f"The path {path.parent} is too long.\nSet WINCHAIN_WORK and WINCHAIN_CACHE to short paths.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_file() and path.stat().st_size:  # a lock holds no data, and SQLite would refuse junk
        path.write_bytes(b"")
    deadline = time.monotonic() + wait
    try:
        connection = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    except sqlite3.Error as error:
        raise Refusal(f"Cannot open the lock {path}: {error}.\nCheck its permissions, or delete it.") from None
    with closing(connection):
        while True:  # SQLite's own waiting is deaf to Ctrl-C
            try:
                connection.executescript(statements)
                break
            except sqlite3.Error as error:
                if "locked" not in str(error):
                    raise Refusal(f"Cannot lock {path}: {error}.\nCheck the disk, or delete that file.") from None
                if time.monotonic() >= deadline:
                    raise Busy(busy) from None
                time.sleep(0.05)
        yield
