"""Keeps winchain's entries in JSON files that belong to the user, such as CMakeUserPresets.json."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winchain import terminal
from winchain.config.pins import digest
from winchain.errors import Refused
from winchain.files.disk import read_state, write_json, write_text
from winchain.store import places

Entry = dict[str, Any]


@dataclass(frozen=True)
class Merge:
    """The next content of one file, checked and not yet written."""

    path: Path
    data: Mapping[str, Any]
    record: Mapping[str, Any]

    def write(self) -> None:
        write_text(self.path, json.dumps(self.data, indent=2) + "\n")
        write_json(_record_of(self.path), self.record)


def _record_of(path: Path) -> Path:
    """Return the file with digests of the entries that winchain wrote for each project. `clean` leaves it alone."""
    return places.cache() / "entries" / f"{digest(str(path.resolve()), length=16)}.json"


def _read(path: Path, lists: Mapping[str, list[Entry]]) -> dict[str, Any] | None:
    try:
        data = json.loads(path.read_text("utf-8-sig")) if path.exists() and path.stat().st_size else {}
    except (ValueError, RecursionError):
        return None
    found = [data.get(key, []) for key in lists] if isinstance(data, dict) else [None]
    return (
        data
        if all(isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries) for entries in found)
        else None
    )


def merged(path: Path, version: int | str, owner: str, lists: Mapping[str, list[Entry]]) -> Merge | None:
    """Return the file's content with the owner's entries replaced and all others kept, or None if it is not plain JSON."""
    data = _read(path, lists)
    if data is None:
        terminal.warn(f"{path} has comments or is not JSON, so it was left alone. Add:\n{json.dumps(lists, indent=2)}")
        return None
    given = data.get("version", version)
    if type(given) is not type(version):
        raise Refused(f'{path} has "version": {json.dumps(given)}.', f'Write it like "version": {json.dumps(version)}.')
    record = read_state(_record_of(path))
    for key, entries in lists.items():
        new, kept = {entry["name"]: entry for entry in entries}, []
        for old in data.get(key, []):
            twin = new.get(str(old.get("name")))
            is_ours = digest(old) in record.get(owner, ())
            if twin and not (is_ours or old == twin):
                raise Refused(
                    f'{path} has an entry "{twin["name"]}" that you wrote or changed.',
                    "Rename or delete it. A preset of your own can inherit from winchain's.",
                )
            if not (is_ours or twin):
                kept.append(old)
        data[key] = kept + entries
    written = [digest(entry) for entries in lists.values() for entry in entries]
    return Merge(path, {"version": version} | data | {"version": max(version, given)}, record | {owner: written})
