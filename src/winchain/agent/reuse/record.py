"""The record of the steps that have passed, each with the named parts of what it depended on.

A step's entry is withdrawn before it runs, and written after it has passed. So a kill leaves nothing that is untrue.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from winchain.files.disk import read_state, write_json, write_text


def first_difference(old: Mapping[str, str], new: Mapping[str, str]) -> str | None:
    """Return the name of the first part in which two keys differ."""
    return next((part for part in {**new, **old} if old.get(part) != new.get(part)), None)


class Record:
    def __init__(self, work: Path) -> None:
        self._file = work / "record.json"
        saved = read_state(self._file)
        self._salt: str = saved.get("salt") or os.urandom(16).hex()
        self.folder_key: dict[str, str] = saved.get("folder", {})  # a change of these empties the build folder
        self.keys: dict[str, dict[str, str]] = saved.get("steps", {})
        self.withdrawn: dict[str, str] = saved.get(
            "withdrawn", {}
        )  # steps that once passed, and why they no longer count

    def digest(self, value: object) -> str:
        """Return a digest of the value. It is salted, so that the record helps nobody to guess a secret."""
        text = self._salt + json.dumps(value, default=vars, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def save(self) -> None:
        content = {"salt": self._salt, "folder": self.folder_key, "steps": self.keys, "withdrawn": self.withdrawn}
        write_json(self._file, content)

    def withdraw(self, why: str, but: Collection[str] = ()) -> None:
        self.withdrawn |= {name: why for name in self.keys if name not in but}
        self.keys = {name: key for name, key in self.keys.items() if name in but}
        self.save()

    def forget_all(self) -> None:
        self.folder_key, self.keys, self.withdrawn = {}, {}, {}
        self.save()

    def commit(self, name: str, key: Mapping[str, str]) -> None:
        self.keys[name] = dict(key)
        self.withdrawn.pop(name, None)
        self.save()

    def _contents_file(self, name: str) -> Path:
        return self._file.with_name(f"inputs-{hashlib.sha256(name.encode()).hexdigest()[:8]}.json")

    def contents_seen(self, name: str) -> dict[str, str]:
        """Return the input files of a step as they were when it passed."""
        return read_state(self._contents_file(name))

    def remember_contents(self, name: str, contents: Mapping[str, str]) -> None:
        write_text(self._contents_file(name), json.dumps(contents))
