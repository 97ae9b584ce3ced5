"""Lets the variants of a project take turns in a build folder that has to lie inside their source, as PyTorch's does.

The folder of the variant that is not in use waits beside it, under another name. Its objects stay valid, because it is
back in its place before it is used again.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from winchain.errors import Refusal
from winchain.files.disk import read_state, rename, write_json, write_text
from winchain.files.locks import exclusive
from winchain.files.walking import BUILD_MARK
from winchain.plan import RUN_LOCK


def _parked(folder: Path, work: Path) -> Path:
    return folder.with_name(f"{folder.name}_{work.name}-{hashlib.sha256(os.fsencode(work)).hexdigest()[:6]}")


def take(folder: Path, work: Path) -> bool:
    """Make the folder that of the project with this work folder. Return whether it holds an earlier build of that."""
    if not (folder / BUILD_MARK).exists() and any(folder.glob("*")):
        raise Refusal(f"{folder} holds a build that winchain did not make.\nMove or delete it.")
    owner = Path(read_state(folder / BUILD_MARK).get("work", work))
    if owner != work:
        _park(folder, owner)
    if not (folder / BUILD_MARK).exists() and _parked(folder, work).is_dir():
        if folder.is_dir():
            folder.rmdir()
        rename(_parked(folder, work), folder)
    return (folder / BUILD_MARK).exists()


def _park(folder: Path, owner: Path) -> None:
    if owner.is_dir():
        with exclusive(
            owner / RUN_LOCK, f"A run of {owner.name} is using {folder}.\nWait for it to end, or cancel it."
        ):
            rename(folder, _parked(folder, owner))
    else:
        rename(folder, _parked(folder, owner))


def mark(folder: Path, work: Path) -> None:
    if read_state(folder / BUILD_MARK).get("work") != str(work):
        write_json(folder / BUILD_MARK, {"work": str(work)})
        write_text(folder / ".gitignore", "*\n")
