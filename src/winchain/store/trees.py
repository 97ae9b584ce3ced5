"""Hashes and copies a tool that the user has as a folder."""

import fnmatch
import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from winchain.config.pins import digest
from winchain.errors import Refused
from winchain.files import stamps, traversal
from winchain.files.disk import long_path, read_state, write_json
from winchain.files.ledger import LITTER
from winchain.files.manifests import fingerprint, sha256_of
from winchain.store import archives, places


@dataclass(frozen=True)
class ToolFolder:
    folder: Path
    parts: Sequence[str]  # the folders at its top that belong to the tool
    digest: str  # as it is locked


def _below(folder: str, prefix: str) -> Iterator[str]:
    """Yield the files below a folder.

    Links that only spell a name in another case count once, as they do on Windows.
    """
    entries = sorted(traversal.children(folder), key=lambda entry: (entry.is_link, entry.name), reverse=True)
    for entry in {entry.name.lower(): entry.listed for entry in entries}.values():
        if entry.is_dir():
            yield from _below(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_file() and entry.name not in LITTER:
            yield prefix + entry.name


def names(folder: Path, parts: Sequence[str]) -> list[str]:
    base = long_path(folder)
    return sorted(name for part in parts if (base / part).is_dir() for name in _below(str(base / part), f"{part}/"))


def lacking(present: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """Return the patterns that no name matches, in any case."""
    lowered = [name.lower() for name in present]
    return [pattern for pattern in patterns if not fnmatch.filter(lowered, pattern.lower())]


def digest_of(folder: Path, parts: Sequence[str]) -> str:
    """Return a digest of the files' names and contents.

    A file is read again only when its size or a date has changed.
    """
    memo = places.cache() / "trees" / f"{digest(str(folder), length=16)}.json"
    known, base = read_state(memo), f"{long_path(folder)}{os.sep}"
    seen = {}
    for name in names(folder, parts):
        path = base + name.replace("/", os.sep)
        facts = os.stat(path)  # noqa: PTH116 - pathlib would double the time
        stamp = f"{stamps.stamp(path, facts)} "
        entry = known.get(name, "")
        seen[name] = entry if entry.startswith(stamp) else stamp + sha256_of(Path(path))
    if seen != known:
        write_json(memo, seen)
    return "sha256:" + fingerprint({name: entry.rpartition(" ")[2] for name, entry in seen.items()})


def verify(tree: ToolFolder, component: str) -> None:
    if not tree.folder.is_dir():
        raise Refused(f"{tree.folder}, the folder of {component}, is not there.", "Restore it, or correct `folder`.")
    if digest_of(tree.folder, tree.parts) != tree.digest:
        raise Refused(
            f"The files in {tree.folder} are not those that the lock has for {component}.",
            f"Restore them, or run `winchain lock --bump {component}` to accept them.",
        )


def copy(tree: ToolFolder, into: Path, renames: archives.Renames) -> None:
    for name in names(tree.folder, tree.parts):
        kept = archives.renamed(name, renames)
        if kept:
            target = long_path(into) / kept
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(long_path(tree.folder) / name, target)


def pack(tree: ToolFolder, archive: Path, renames: archives.Renames) -> Path:
    """Zip a tool's folder for another machine, which applies the renames. Files that those would drop are left out."""
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as zipped:
        for name in names(tree.folder, tree.parts):
            if archives.renamed(name, renames):
                zipped.write(long_path(tree.folder) / name, name)
    return archive
