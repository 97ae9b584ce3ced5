"""Finds the root of a vendor's archive among the files that it unpacked to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from winchain.agent.runner import processes
from winchain.errors import Refusal
from winchain.files.disk import remove, rename
from winchain.files.locks import FOREVER, exclusive
from winchain.plan import Unpacked

_USUAL = ("bin", "lib", "lib64", "include", "share", "cmake")


def root_of(archive: Unpacked, folder: Path, argv: Sequence[str], env: Mapping[str, str]) -> Path:
    """Return the root of an unpacked archive.

    If it holds only one folder, that is the root, unless the user's paths start with it.
    """
    if argv:
        folder = _unpack(folder, argv, env)
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".winchain-")]
    first_parts = {name.partition("/")[0].lower() for name in (*archive.named, *_USUAL)}
    if archive.inner:
        folder = max(folder.glob(archive.inner), default=folder)
    elif len(entries) == 1 and entries[0].is_dir() and entries[0].name.lower() not in first_parts:
        folder = entries[0]
    for name in archive.named:
        if not (folder / name).exists():
            there = sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith(".winchain-"))
            raise Refusal(
                f'The archive {archive.name} has no "{name}". At its top it has: {", ".join(there[:20])}.\n'
                f"Correct `path` or `env` in archives.{archive.name}, and run `winchain lock`."
            )
    return folder


def _unpack(folder: Path, argv: Sequence[str], env: Mapping[str, str]) -> Path:
    done, draft = folder / "unpacked", folder / "draft"
    with exclusive(folder / "unpack.lock", "", FOREVER):
        if not done.is_dir():
            remove(draft)
            draft.mkdir()
            code, cause = processes.output(argv, env, timeout=None, cwd=draft)
            if code != 0:
                raise Refusal(f"Cannot unpack {argv[-1]}: {cause}\nCheck its address, and the free disk.")
            rename(draft, done)
    return done
