"""Makes a Wine that runs from any folder out of Debian's packages."""

from __future__ import annotations

import hashlib
import io
import posixpath
import shlex
import sys
import tarfile
from pathlib import Path

from winchain.agent.runner import processes
from winchain.errors import Refusal
from winchain.files.disk import remove
from winchain.files.locks import FOREVER, exclusive
from winchain.plan import INSTALLED

_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_UNUSED = ("usr/share/doc/", "usr/share/man/", "usr/share/locale/")
_AR_START, _AR_HEADER = b"!<arch>\n", 60


def _payload(package: Path) -> bytes:
    """A .deb is an ar archive. https://manpages.debian.org/deb.5"""
    with package.open("rb") as stream:
        is_archive = stream.read(len(_AR_START)) == _AR_START
        while is_archive and (header := stream.read(_AR_HEADER)):
            size = int(header[48:58])
            if header.startswith(b"data.tar"):
                return stream.read(size)
            stream.seek(size + size % 2, io.SEEK_CUR)
    raise ValueError("it is no Debian package")


def _inside(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Links to absolute paths are for the system that the package would be installed on."""
    if posixpath.normpath(member.name).startswith(_UNUSED) or (member.issym() and member.linkname.startswith("/")):
        return None
    return tarfile.data_filter(member, folder)


def _unpack(package: Path, root: Path) -> None:
    try:
        with tarfile.open(fileobj=io.BytesIO(_payload(package)), mode="r|*") as tar:
            tar.extractall(root, filter=_inside)
    except (ValueError, EOFError, tarfile.TarError) as error:
        raise Refusal(
            f"Cannot unpack {package.name}: {error}.\nDelete the pin of wine, and run `winchain lock`."
        ) from None


def _script(path: Path, command: list[object], **variables: object) -> None:
    settings = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items())
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\n{settings}exec {shlex.join(map(str, command))} "$@"\n', "utf-8")
    path.chmod(0o755)


def _fit(root: Path) -> None:
    libraries, programs = root / _LIBRARIES, root / "usr/lib/wine"
    loader = libraries / "ld-linux-x86-64.so.2"
    with_own_libraries: list[object] = [loader, "--library-path", f"{libraries}:{libraries}/samba"]
    # Wine finds its files through /proc/self/exe, so it cannot be started through the loader like the others.
    search = f"{libraries}:{libraries}/wine/x86_64-unix"
    for name in ("wine64", "wineserver64"):
        patch = [root / "usr/bin/patchelf", "--set-interpreter", loader, "--force-rpath", "--set-rpath", search]
        code, said = processes.output([str(word) for word in (*with_own_libraries, *patch, programs / name)], {})
        if code != 0:
            raise Refusal(
                f"Wine's programs do not run in {root}: {said}\nSet WINCHAIN_CACHE to a folder that allows it."
            )
    # As libwine's own installation script does: the DOS stub of this DLL gets the mark of Wine's built-in ones.
    zlib = bytearray((root / "usr/x86_64-w64-mingw32/lib/zlib1.dll").read_bytes())
    zlib[64:96] = b"Wine builtin DLL".ljust(32, b"\0")
    (libraries / "wine/x86_64-windows/zlib1.dll").write_bytes(zlib)
    (root / "usr/share/wine/wine").symlink_to(".")  # where Debian's build looks, from a folder other than /usr
    locales = root / "usr/lib/locale"  # without C.UTF-8, Wine would garble file names
    _script(programs / "wineserver", [programs / "wineserver64", "-p0"], LOCPATH=locales)
    _script(root / "bin/wineserver", [programs / "wineserver"])
    _script(root / "bin/ntlm_auth", [*with_own_libraries, root / "usr/bin/ntlm_auth", "--configfile=/dev/null"])
    _script(
        root / "bin/wine",
        [programs / "wine64"],
        WINELOADER=programs / "wine64",
        WINESERVER=programs / "wineserver",
        LOCPATH=locales,
        LC_ALL="C.UTF-8",
        PATH=f"{root}/bin:/usr/bin:/bin",
    )


def program(packages: Path) -> Path:
    """The `wine` of a folder of packages. The first call unpacks them beside that folder."""
    root = packages.with_name(f"wineroot-{hashlib.sha256(bytes(packages)).hexdigest()[:8]}")
    wine = root / "bin/wine"
    with exclusive(root.with_suffix(".lock"), "", FOREVER):
        if (root / INSTALLED).exists() and wine.is_file():
            return wine
        print(f"Unpacking Wine into {root}", file=sys.stderr, flush=True)
        remove(root)
        try:
            for package in sorted(packages.glob("*.deb")):
                _unpack(package, root)
            _fit(root)
        except BaseException:
            remove(root)
            raise
        (root / INSTALLED).touch()
    return wine
