"""What a folder holds.

A manifest maps each name to its SHA-256, with an x after it for a program. A link's entry is its target
after an arrow, and an empty folder's name ends in a slash.
"""

from __future__ import annotations

import hashlib
import json
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

from .files import read_state, unlimited, write_json

Manifest = dict[str, str]
LINK = "->"


def digest(stream: IO[bytes], copy: IO[bytes] | None = None) -> str:
    hasher = hashlib.sha256()
    while block := stream.read(2**20):
        hasher.update(block)
        if copy:
            copy.write(block)
    return hasher.hexdigest()


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return digest(stream)


def fingerprint(manifest: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def everything(folder: Path) -> list[str]:
    folder = unlimited(folder)
    paths = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def scan(folder: Path, names: Iterable[str], memo: Path) -> Manifest:
    """`memo` spares reading a file again while its size and dates are the same."""
    known, seen, manifest = read_state(memo), {}, {}
    base = str(unlimited(folder))
    for name in names:
        path = f"{base}{os.sep}{name.replace('/', os.sep)}"  # pathlib would triple the time for a large tree
        facts = os.lstat(path)
        if stat.S_ISDIR(facts.st_mode):
            manifest[name] = "folder"
        elif stat.S_ISLNK(facts.st_mode):
            manifest[name] = LINK + Path(path).readlink().as_posix()
        elif stat.S_ISREG(facts.st_mode):
            stamp = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} "
            before = known.get(name, "")
            seen[name] = before if before.startswith(stamp) else stamp + sha256_of(Path(path))
            manifest[name] = seen[name][-64:] + ("x" if facts.st_mode & 0o100 else "")
    if seen != known:
        write_json(memo, seen)
    return manifest
