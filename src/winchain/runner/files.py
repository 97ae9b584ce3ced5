"""File operations that need care on Windows."""

from __future__ import annotations

import json
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import Refusal


def _patiently(action: Callable[[], object]) -> None:
    """Virus scanners and readers hold files for a moment."""
    for wait in (0.05, 0.2, 0.5, 2, None):
        try:
            action()
            return
        except PermissionError:
            if wait is None:
                raise
            time.sleep(wait)


def unlimited(path: Path) -> Path:
    """The same path, free of the limit of 260 characters."""
    text = os.path.abspath(path)  # noqa: PTH100 - resolve() would follow links
    return Path("\\\\?\\" + text) if sys.platform == "win32" and not text.startswith("\\\\") else path


def remove(path: Path) -> None:
    """Delete a file or a tree, read-only or not. A missing one is fine."""
    path = unlimited(path)
    tree = path.is_dir() and not path.is_symlink()

    def attempt() -> None:
        try:
            shutil.rmtree(path) if tree else path.unlink(missing_ok=True)
        except PermissionError:
            for inner in (path, *path.rglob("*")) if tree else [path]:
                if not inner.is_symlink():
                    inner.chmod(stat.S_IRWXU)
            raise

    _patiently(attempt)


def write_json(path: Path, data: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    draft.write_text(json.dumps(data, indent=1, default=vars) + "\n", encoding="utf-8")
    _patiently(lambda: draft.replace(path))


def read_state(path: Path) -> dict[str, Any]:
    """State that winchain can do without: a missing or torn file is empty."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}


@contextmanager
def exclusive(path: Path, busy: str, wait: float = 0) -> Iterator[None]:
    """A lock that ends with its process. SQLite's is the standard library's one portable lock."""
    import sqlite3

    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, timeout=wait, isolation_level=None)
    try:
        try:
            connection.execute("PRAGMA journal_mode=OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise Refusal(busy if "locked" in str(error) else f"Cannot lock {path}: {error}.") from None
        yield
    finally:
        connection.close()
