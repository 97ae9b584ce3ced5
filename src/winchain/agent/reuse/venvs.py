"""Keeps virtual environments from run to run, for as long as nothing but winchain has changed them.

Their files are hard links into one cache. So a change to any of them discards them all, with the cache.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from winchain.files import traversal
from winchain.files.disk import long_path, read_state, remove, write_json


def _state_of(venv: Path) -> str:
    """Return a digest of the names, sizes and times of its files. Python adds bytecode as it runs, so that is left out."""
    found = hashlib.sha256()
    for entry in traversal.walk(long_path(venv), lambda entry: entry.listed.name == "__pycache__"):
        facts = None if entry.is_folder else entry.listed.stat(follow_symlinks=False)
        found.update(repr((entry.name, facts and (facts.st_size, facts.st_mtime_ns, facts.st_mode))).encode())
    return found.hexdigest()


class Venvs:
    """The environments in one folder, each with a record of what was installed there."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / "installed.json"
        self._known = read_state(self._file)

    def discard_if_changed(self) -> str | None:
        """Return the name of an environment that was changed since it was recorded, after removing them all."""
        changed = (name for name, known in self._known.items() if known["state"] != _state_of(self._folder / name))
        name = next(changed, None)
        if name or not self._known:  # a cache without a record may be a killed run's
            self._known = {}
            remove(self._file)
            remove(self._folder)
        return name

    def installed(self, venv: Path) -> dict[str, Any]:
        return dict(self._known.get(venv.name, {}))

    def forget(self, venv: Path) -> None:
        self._known.pop(venv.name, None)
        write_json(self._file, self._known)

    def record(self, venv: Path, **installed: object) -> None:
        self._known[venv.name] = {**installed, "state": _state_of(venv)}
        write_json(self._file, self._known)
