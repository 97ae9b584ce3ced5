"""Sets up Wine on this machine, in a prefix of winchain's own, and runs a cross build's programs with it."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from winchain.agent.runner import processes
from winchain.agent.runner.environment import UNDER_WINE, Shell, matching
from winchain.agent.services import wine_packages, wine_server
from winchain.errors import Refusal
from winchain.files.disk import replacing
from winchain.files.locks import exclusive
from winchain.plan import INSTALLED

# Visual C++'s runtime is no part of Windows. Wine has imitations of it, which would hide the locked DLLs.
_VISUAL_CXX = (
    *("vcruntime140", "vcruntime140_1", "msvcp140", "msvcp140_1", "msvcp140_2", "msvcp140_atomic_wait"),
    *("msvcp140_codecvt_ids", "concrt140", "vcomp140", "vccorlib140"),
)
_IMITATIONS = "drive_c/wine-visual-cxx"
_OVERRIDES = (
    # No download of Mono or Gecko, and no entries in the user's menus.
    "mscoree,mshtml,winemenubuilder.exe=d",
    # Microsoft's, where a program brings them. Wine's ucrtbase lacks the complex functions that NumPy calls.
    f"ucrtbase,{','.join(_VISUAL_CXX)}=n,b",
)
_SETTINGS = {
    **UNDER_WINE,
    "WINEARCH": "win64",
    "WINEDEBUG": "-all,err+module",  # silent, except about a DLL that does not load
    "WINEDLLOVERRIDES": ";".join(_OVERRIDES),
}
# Wine 8.0 would report itself as Windows 7. With the null driver a window opens as it does on Windows, though nobody sees it. Without any
# driver, a message box would return at once, and a program would go on past a failed assertion. No debugger starts
# after a crash, because it would wait at a dialog.
_REGISTRY = """REGEDIT4

[HKEY_CURRENT_USER\\Software\\Wine]
"Version"="win10"

[HKEY_CURRENT_USER\\Software\\Wine\\Drivers]
"Graphics"="null"

[HKEY_LOCAL_MACHINE\\Software\\Microsoft\\Windows NT\\CurrentVersion\\AeDebug]
"Debugger"="none"
"""
_CANNOT = "Windows programs cannot run on this machine{}. Test them on Windows, or with --on HOST{}."


class WineDoesNotWork(Refusal):
    """Says that this Wine cannot start a program."""


@dataclass(frozen=True)
class WineInPrefix:
    program: Path
    env: Mapping[str, str]

    @property
    def prefix(self) -> Path:
        return Path(self.env["WINEPREFIX"])


def on_drive(path: Path | str) -> str:
    """Return a path of this machine as Windows programs see it."""
    return "Z:" + str(path).replace("/", "\\")


def _search_path(folders: Iterable[Path | str]) -> str:
    return ";".join(map(on_drive, folders))


def _with_prefix(
    program: Path, tools: Path, variables: Mapping[str, str], c_runtime: Path | None = None
) -> WineInPrefix:
    identity = bytes(program.resolve()) + _REGISTRY.encode() + (c_runtime.read_bytes() if c_runtime else b"")
    prefix = tools / f"wine-{hashlib.sha256(identity).hexdigest()[:8]}"
    wine = WineInPrefix(program, {**_SETTINGS, **variables, "WINEPREFIX": str(prefix)})
    if not (prefix / INSTALLED).exists():
        with exclusive(prefix.with_suffix(".lock"), f"Another run is making {prefix}.\nWait for it to end.", wait=600):
            if not (prefix / INSTALLED).exists():
                _make_prefix(wine, c_runtime)
    return wine


def plain_env() -> dict[str, str]:
    """Return what Wine needs of a Linux environment. Nothing of the caller's is in it."""
    return {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}


def _make_prefix(wine: WineInPrefix, c_runtime: Path | None) -> None:
    print(f"Making a Wine prefix in {wine.prefix}", file=sys.stderr, flush=True)
    try:
        wine.prefix.mkdir(parents=True, exist_ok=True)
        settings = wine.prefix / "winchain.reg"
        settings.write_text(_REGISTRY, "utf-8")
        argv = [str(wine.program), "reg", "import", on_drive(settings)]
        code, text = processes.output(argv, {**plain_env(), **wine_server.WITHOUT_NAME_SERVER, **wine.env})
    except OSError as error:
        raise WineDoesNotWork(f"{wine.program} does not work: {error}") from None
    if code != 0:
        last_line = text.rpartition("\n")[2] or f"exit code {code}"
        raise WineDoesNotWork(f"{wine.program} does not work: {last_line}")
    # Wine's server saves the registry as it leaves, and a container would not wait for that.
    registry, deadline = wine.prefix / "user.reg", time.monotonic() + 60
    while not (registry.exists() and b'"win10"' in registry.read_bytes()):
        if time.monotonic() > deadline:
            raise WineDoesNotWork(f"{wine.program} does not work: it did not write {registry}")
        time.sleep(0.1)
    (wine.prefix / _IMITATIONS).mkdir(parents=True, exist_ok=True)
    for name in _VISUAL_CXX:
        with suppress(FileNotFoundError):
            (wine.prefix / f"drive_c/windows/system32/{name}.dll").replace(wine.prefix / _IMITATIONS / f"{name}.dll")
    if c_runtime:
        with replacing(wine.prefix / "drive_c/windows/system32" / c_runtime.name) as draft:
            shutil.copyfile(c_runtime, draft)
    (wine.prefix / INSTALLED).touch()


def pinned(packages: Path, c_runtime: Path | None = None) -> WineInPrefix:
    """Return the Wine of a folder of packages, with its prefix.

    `c_runtime` is Microsoft's ucrtbase.dll, for the prefix to have in place of Wine's. Wine's writes to a pipe one
    character at a time, so listing the headers for Ninja takes cl longer than compiling a small file.
    """
    try:
        return _with_prefix(wine_packages.program(packages), packages.parent, {}, c_runtime)
    except WineDoesNotWork as error:
        raise Refusal(f"{error}\nRun `winchain clean --store`, and try again.") from None


def _installed(shell: Shell, named: str | None) -> WineInPrefix | None:
    """Return the machine's own Wine, or None. A broken one stops the build only if the user named it."""
    fix = "Set WINCHAIN_WINE to a 64-bit Wine, or to off."
    found = shutil.which(named) if named else shutil.which("wine") or shutil.which("wine64")
    if named and not found:
        raise Refusal(f"WINCHAIN_WINE is {named}, which is not a program.\n{fix}")
    if not found:
        shell.without_wine = _CANNOT.format("", ', or add wine = "10.*" to the toolchain')
        return None
    variables = matching(os.environ, ["WINELOADER", "WINESERVER", "WINEDLLPATH"])
    try:
        return _with_prefix(Path(found).absolute(), Path(shell.places["tools"]), variables)
    except WineDoesNotWork as error:
        if named:
            raise Refusal(f"{error}\n{fix}") from None
        shell.without_wine = _CANNOT.format(f", as {error}", "")
        return None


def activate(shell: Shell, packages: str | None, folders: Sequence[str]) -> None:
    """Set @{wine} for a cross build, or record why there is no Wine. `folders` hold the toolchain's DLLs."""
    named = os.environ.get("WINCHAIN_WINE")
    if named == "off":
        shell.without_wine = _CANNOT.format(", as WINCHAIN_WINE is off", "")
        return
    if packages and named:
        shell.drift.append(f"Wine is {named}, from WINCHAIN_WINE, and not the locked one.")
    wine = pinned(Path(packages)) if packages and not named else _installed(shell, named)
    if wine:
        shell.places["wine"] = str(wine.program)
        # MinGW has no Visual C++ runtime to give to the libraries that need one, such as MKL.
        search = _search_path([*map(shell.expand, folders), wine.prefix / _IMITATIONS])
        shell.env |= {**wine.env, "WINEPATH": search}
        if packages and not named:  # projects' test scripts call it by name
            shell.env["PATH"] = os.pathsep.join([str(wine.program.parent), shell.env["PATH"]])
        else:
            shell.env.pop("TMPDIR", None)  # Debian's Wine aborts if it is set


def without_messages(env: dict[str, str]) -> dict[str, str]:
    """Return the environment with Wine's messages off, because try_run would take them for part of its program's answer."""
    return env | {"WINEDEBUG": "-all"} if env.get("WINEDEBUG") == _SETTINGS["WINEDEBUG"] else env


def version(program: Path | str, env: Mapping[str, str]) -> str:
    return processes.output([str(program), "--version"], env)[1].rpartition("\n")[2]


@contextmanager
def running(shell: Shell, env: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yield the environment for a cross build's step that starts programs.

    It also finds the DLLs that the build made.
    """
    made = dict.fromkeys(Path(library).parent for library in shell.glob("@{build}/**/*.dll"))
    with wine_server.services(Path(shell.places["wine"]), env):
        yield {**env, "WINEPATH": ";".join(filter(None, (_search_path(made), env["WINEPATH"])))}
