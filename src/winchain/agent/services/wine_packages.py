"""Makes a Wine that runs from any folder out of Debian's packages."""

from __future__ import annotations

import ctypes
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
_LAYOUT = b"2"  # rises when this module makes another Wine of the same packages
# Wine loads these from the machine if it finds them. It would then contact the servers for printing, messages, the screen,
# sound, smart cards and logins, and look at the machine's devices.
_MACHINE_LIBRARIES = """
    libcups.so.2 libdbus-1.so.3 libX11.so.6 libwayland-client.so.0 libpulse.so.0 libasound.so.2 libpcsclite.so.1
    libkrb5.so.3 libgssapi_krb5.so.2 libudev.so.1 libusb-1.0.so.0 libSDL2-2.0.so.0 libvulkan.so.1
""".split()  # noqa: SIM905
# Debian's Wine aborts if TMPDIR is set, and the machine's libraries do not fit its own C library. Wine would hand the
# others to Windows programs, in place of its own values.
_UNSET = """
    TMPDIR TEMP TMP LD_LIBRARY_PATH LD_PRELOAD DISPLAY WAYLAND_DISPLAY XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME
    XDG_RUNTIME_DIR ALLUSERSPROFILE APPDATA COMPUTERNAME COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA NUMBER_OF_PROCESSORS OS
    PATHEXT PROGRAMDATA PROGRAMFILES PUBLIC SYSTEMDRIVE SYSTEMROOT USERDOMAIN USERNAME USERPROFILE WINDIR
""".split()  # noqa: SIM905
# In the user's own home, Wine would link the prefix's Desktop and Documents to the real ones.
_OWN_USER = 'export HOME="${WINEPREFIX:?}" USER=builder LOGNAME=builder'
_AR_START, _AR_HEADER = b"!<arch>\n", 60


def _payload(package: Path) -> bytes:
    """Return the tar file inside a .deb, which is an ar archive. https://manpages.debian.org/deb.5"""
    with package.open("rb") as stream:
        is_archive = stream.read(len(_AR_START)) == _AR_START
        while is_archive and (header := stream.read(_AR_HEADER)):
            size = int(header[48:58])
            if header.startswith(b"data.tar"):
                return stream.read(size)
            stream.seek(size + size % 2, io.SEEK_CUR)
    raise ValueError("it is no Debian package")


def _inside(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Return the member if it should be unpacked. Links to absolute paths would point into this machine's system."""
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


def _script(path: Path, command: list[object], *lines: str, **variables: object) -> None:
    settings = [f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()]
    start = f'exec {shlex.join(map(str, command))} "$@"'
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["#!/bin/sh", f"unset {' '.join(_UNSET)}", *lines, *settings, start, ""]), "utf-8")
    path.chmod(0o755)


def _machine_has(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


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
    for name in _MACHINE_LIBRARIES:  # the loader stops at an empty file, and looks no further
        (libraries / "wine/x86_64-unix" / name).touch()
    if not _machine_has("libfontconfig.so.1"):
        # With FreeType and without Fontconfig, Wine 10 cannot make its desktop, and starts explorer.exe without end.
        (libraries / "libfreetype.so.6").unlink()
    locales = root / "usr/lib/locale"  # without C.UTF-8, Wine would garble file names
    _script(programs / "wineserver", [programs / "wineserver64", "-p0"], LOCPATH=locales)
    _script(root / "bin/wineserver", [programs / "wineserver"])
    _script(root / "bin/ntlm_auth", [*with_own_libraries, root / "usr/bin/ntlm_auth", "--configfile=/dev/null"])
    _script(
        root / "bin/wine",
        [programs / "wine64"],
        _OWN_USER,
        WINELOADER=programs / "wine64",
        WINESERVER=programs / "wineserver",
        LOCPATH=locales,
        LC_ALL="C.UTF-8",
        PATH=f"{root}/bin:/usr/bin:/bin",
    )


def program(packages: Path) -> Path:
    """Return the program `wine` from a folder of packages. The first call unpacks them beside that folder."""
    root = packages.with_name(f"wineroot-{hashlib.sha256(bytes(packages) + _LAYOUT).hexdigest()[:8]}")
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
