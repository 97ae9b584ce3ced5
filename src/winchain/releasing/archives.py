"""Zip files and wheels whose bytes depend on their members alone."""

import os
import shutil
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

from winchain.errors import Failed
from winchain.files import traversal
from winchain.recipes.reproducible import DATE

_UNIX = 3  # the system whose file modes the members carry


def files_in(folder: Path) -> list[Path]:
    """Return a folder's files and links, in the same order on every system."""
    found = traversal.files(folder)
    return sorted(found, key=lambda path: path.relative_to(folder).as_posix())


def write_zip(folder: Path, top: str, target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for entry in traversal.walk(folder):
            if entry.is_folder and not traversal.children(entry.path):
                empty = zipfile.ZipInfo(f"{top}/{entry.name}/")
                empty.create_system, empty.external_attr = _UNIX, (stat.S_IFDIR | 0o755) << 16
                archive.writestr(empty, "")
        for path in files_in(folder):
            member = zipfile.ZipInfo(f"{top}/{path.relative_to(folder).as_posix()}")
            member.create_system, member.compress_type = _UNIX, zipfile.ZIP_DEFLATED
            if path.is_symlink():
                member.external_attr = (stat.S_IFLNK | 0o777) << 16
                archive.writestr(member, path.readlink().as_posix())
                continue
            facts = path.stat()
            member.external_attr = (stat.S_IFREG | (0o755 if facts.st_mode & stat.S_IXUSR else 0o644)) << 16
            member.file_size = facts.st_size  # which decides on ZIP64
            with path.open("rb") as original, archive.open(member, "w") as copy:
                shutil.copyfileobj(original, copy)


def _wheel(*words: str | Path) -> None:
    argv = [sys.executable, "-m", "wheel", *words]
    env = {**os.environ, "SOURCE_DATE_EPOCH": DATE}
    done = subprocess.run(argv, env=env, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise Failed(f"wheel {words[0]} failed: {done.stderr.strip()}", "Check the free disk.")


def unpack_wheel(wheel: Path, into: Path) -> Path:
    _wheel("unpack", "--dest", into, wheel)
    (folder,) = into.iterdir()
    return folder


def pack_wheel(folder: Path, into: Path) -> None:
    """Pack a folder as a wheel, with a new RECORD."""
    for path in files_in(folder):
        path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
    _wheel("pack", "--dest-dir", into, folder)
