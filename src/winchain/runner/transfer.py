"""Makes one folder like another by sending only the difference, compressed and checked."""

from __future__ import annotations

import gzip
import io
import json
import os
import shutil
import sys
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO, Any

from . import Refusal
from .files import remove, unlimited
from .manifests import LINK, Manifest, digest


def pack(bundle: Path, folder: Path, wanted: Manifest, have: Mapping[str, str], note: object = None) -> list[str]:
    """Write what turns `have` into `wanted`. The same difference gives the same bytes, so uploads can resume."""
    folder = unlimited(folder)
    changed = {name: entry for name, entry in wanted.items() if have.get(name) != entry}
    head = {"changed": changed, "removed": sorted(set(have) - set(wanted)), "note": note}
    content = json.dumps(head, default=vars).encode()
    with (
        bundle.open("wb") as plain,
        gzip.GzipFile("", "wb", 1, plain, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", copybufsize=2**20) as tar,  # type: ignore[call-overload]
    ):
        member = tarfile.TarInfo("changes.json")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
        for name, entry in changed.items():
            if entry != "folder" and not entry.startswith(LINK):
                with (folder / name).open("rb") as stream:
                    member = tarfile.TarInfo(name)
                    member.size = os.fstat(stream.fileno()).st_size
                    tar.addfile(member, stream)
    return list(changed)


def head_of(bundle: Path) -> dict[str, Any]:
    with tarfile.open(bundle, "r:gz") as tar:
        first = tar.next()
        return dict(json.load(_content(tar, first)))


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo | None) -> IO[bytes]:
    if not (stream := member and tar.extractfile(member)):
        raise Refusal("A transfer arrived damaged.\nRun the command again.")
    return stream


def _place(folder: Path, resolved: Path, name: str) -> Path:
    """A path inside the folder, with no link on the way to it. `resolved` is the folder's real path."""
    path = folder / name
    strange = PurePath(name).anchor or ".." in PurePath(name).parts or (sys.platform == "win32" and ":" in name)
    if strange or path.parent.resolve() != resolved / PurePath(name).parent:
        raise Refusal(f"{name!r} cannot be written inside {folder}.\nRename it, or have git ignore it.")
    return path


def apply(bundle: Path, folder: Path) -> None:
    """New files get the present time, so that Ninja sees them as changed whatever the two clocks say."""
    folder = unlimited(folder)
    folder.mkdir(parents=True, exist_ok=True)
    resolved = folder.resolve()
    with tarfile.open(bundle, "r:gz") as tar:
        head = json.load(_content(tar, tar.next()))
        for name in head["removed"]:
            if (folder / name).parent.is_dir() and not name.endswith("/"):
                remove(_place(folder, resolved, name))
                with suppress(OSError):  # stops at the first folder that is not empty
                    for parent in list(PurePath(name).parents)[:-1]:
                        (folder / parent).rmdir()
        for name, entry in head["changed"].items():
            path = _place(folder, resolved, name)
            (path if entry == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
            if entry == "folder":
                continue
            remove(path)
            if entry.startswith(LINK):
                _link(path, entry[len(LINK) :])
                continue
            with path.open("wb") as stream:
                intact = digest(_content(tar, tar.next()), stream) == entry[:64]
            if not intact:
                path.unlink()
                raise Refusal(f"{name} changed or was damaged on its way.\nRun the command again.")
            if entry.endswith("x"):
                path.chmod(0o755)


def _link(path: Path, target: str) -> None:
    try:
        path.symlink_to(Path(target), (path.parent / target).is_dir())
    except OSError:  # Windows without Developer Mode. git then writes the target's name, too.
        path.write_text(target, encoding="utf-8")


def copy_from(path: Path, offset: int, stream: IO[bytes]) -> int:
    """Returns where the copy ended."""
    with path.open("rb") as source:
        source.seek(offset)
        shutil.copyfileobj(source, stream, 2**16)
        stream.flush()
        return source.tell()
