"""Unpacks zip and tar files. Nothing is written outside the folder."""

import gzip
import lzma
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path, PurePosixPath, PureWindowsPath
from urllib.parse import unquote

from winchain.errors import Refused
from winchain.files.disk import long_path
from winchain.terminal import size

MAX_BYTES = 8 * 10**9  # of a source archive, unpacked
MAX_MEMBERS = 500_000
Renames = tuple[tuple[str, str], ...]
_OPEN_PACKAGING = (".vsix", ".nupkg")  # zip files whose names are percent-encoded
DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    NotImplementedError,
)


def _inside(archive: Path, name: str, renames: Renames) -> str:
    # Windows' rules are the stricter ones: both slashes, drives, and streams after a colon.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or ":" in name:
        raise Refused(f"{archive.name} holds {name!r}, which leads out of its folder.", "Use another archive.")
    return renamed(name.replace("\\", "/"), renames)


def renamed(name: str, renames: Renames) -> str:
    for pattern, replacement in renames:
        name = re.sub(pattern, replacement, name)
    return name


def _sizes(archive: Path) -> Iterator[int]:
    """Yield the sizes of an archive's members.

    A tar file is read to its end, so that a truncated one raises an error.
    """
    if not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from (member.file_size for member in zipped.infolist())
        return
    with tarfile.open(archive) as tar:
        yield from (member.size for member in tar)
        assert tar.fileobj
        if tar.fileobj.tell() < tar.offset + tarfile.BLOCKSIZE:
            raise EOFError("it has no end mark")
        tar.fileobj.read(2**20)  # a compressed stream's checksum comes last


def _limit_passed(archive: Path) -> str | None:
    for count, total in enumerate(accumulate(_sizes(archive))):
        if total > MAX_BYTES:
            return size(MAX_BYTES)
        if count >= MAX_MEMBERS:
            return f"{MAX_MEMBERS:,} files"
    return None


def is_whole(archive: Path) -> bool:
    """Return whether an archive is undamaged, as far as it can be read within the size limits."""
    try:
        _limit_passed(archive)
    except DAMAGE:
        return False
    return True


def check_size(archive: Path) -> None:
    """Refuse a source past the size limits before anything is written. Damage is left for `unpack` to report."""
    with suppress(*DAMAGE):
        limit = _limit_passed(archive)
        if limit:
            raise Refused(
                f"{archive.name} unpacks to more than the limit of {limit}.",
                "If you trust it, unpack it yourself and give the project a `path`.",
            )


def unpack(archive: Path, folder: Path, renames: Renames = ()) -> None:
    """Unpack an archive. `renames` are patterns and their replacements, applied in order to each member's name."""
    folder = long_path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        if tarfile.is_tarfile(archive):
            _untar(archive, folder, renames)
        else:
            _unzip(archive, folder, renames)
    except tarfile.FilterError as error:
        raise Refused(f"{archive.name} is unsafe to unpack: {error}.", "Use another archive.") from None
    except DAMAGE as error:
        raise Refused(f"{archive.name} is not a whole zip or tar file: {error}.", "Check its address.") from None


def _untar(archive: Path, folder: Path, renames: Renames) -> None:
    def plain(name: str) -> str:
        """Return a member's name without any ".", which Windows does not accept in a long path."""
        return PurePosixPath(_inside(archive, name, renames)).as_posix()

    def checked(member: tarfile.TarInfo, path: str) -> tarfile.TarInfo | None:
        name = plain(member.name)
        link = plain(member.linkname) if member.islnk() else member.linkname
        return tarfile.data_filter(member.replace(name=name, linkname=link), path) if name != "." else None

    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter=checked)


def _in_existing_case(folder: Path, name: str) -> Path:
    """Return the path with the case of folders that exist already.

    Microsoft's packages spell both Hostx64 and HostX64.
    """
    for part in name.split("/"):
        if folder.is_dir() and not (folder / part).exists():
            part = next((other for other in os.listdir(folder) if other.lower() == part.lower()), part)  # noqa: PTH208
        folder = folder / part
    return folder


def _unzip(archive: Path, folder: Path, renames: Renames) -> None:
    resolved = folder.resolve()
    is_microsofts = archive.suffix.lower() in _OPEN_PACKAGING
    with zipfile.ZipFile(archive) as zipped:
        spelt = unquote if is_microsofts else str
        members = [(member, _inside(archive, spelt(member.filename), renames)) for member in zipped.infolist()]
        for member, name in members:
            if not name or name.endswith("/"):
                continue
            path = _in_existing_case(folder, name) if is_microsofts else folder / name
            if not path.resolve().is_relative_to(resolved):
                raise Refused(f"{archive.name} holds {name!r}, behind a link.", "Use another archive.")
            path.parent.mkdir(parents=True, exist_ok=True)
            with zipped.open(member) as packed, path.open("wb") as plain:
                shutil.copyfileobj(packed, plain, 2**20)
            if member.external_attr >> 16 & 0o111:
                path.chmod(0o755)
