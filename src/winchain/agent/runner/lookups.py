"""Searches the toolchain, the build and the source for what a failed step's log says is missing."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from winchain.agent.runner.environment import Shell
from winchain.plan import Lookup

_MOST = 20  # names of each kind
_LONGEST_LINE = 4000
_SYMBOL = re.compile(r"LNK20(?:01|19)\b.*?(?:\((\S*\?\S+)\)|symbol (\w+))|undefined reference to .(\w+)'")
_HEADER = re.compile(r"C1083\b.*?'([^']+\.(?:h\w*|cuh|inc))'|fatal error: ([^\s:]+\.(?:h\w*|cuh|inc)): No such file")
_LIBRARY_FOLDERS = ("LIB", "LIBRARY_PATH", "CMAKE_LIBRARY_PATH")
_INCLUDE_FOLDERS = ("INCLUDE", "CPATH", "CMAKE_INCLUDE_PATH")
# These stand in for many of Windows' libraries, for apps that run on other systems or very old ones.
_UMBRELLAS = re.compile(r"(?i)(lib)?(onecore|mincore|windowsapp|api-ms-|umbrella|nanosrv|ntoskrnl|wsock32)")


def symbols_of(library: Path) -> list[bytes]:
    """Return the symbols that a .lib or .a file lists at its start.

    https://learn.microsoft.com/windows/win32/debug/pe-format
    """
    with library.open("rb") as stream:
        head = stream.read(68)
        listing = stream.read(int(head[56:66])) if head.startswith(b"!<arch>\n/ ") else b""
    return listing[4 + 4 * int.from_bytes(listing[:4], "big") :].split(b"\0")


def _named(log: Path, pattern: re.Pattern[str]) -> list[str]:
    found: dict[str, None] = {}
    with log.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            match = pattern.search(line[:_LONGEST_LINE])
            if match and match.lastindex:
                found[match[match.lastindex]] = None
            if len(found) == _MOST:
                break
    return list(found)


def _folders(shell: Shell, variables: Iterable[str]) -> list[Path]:
    return [Path(folder) for name in variables for folder in shell.get(name).split(os.pathsep) if folder]


def _spelt(shell: Shell, path: Path, tools: Iterable[str]) -> str:
    for name in ("source-copy", "build", *tools, "source"):
        if name in shell.places and path.is_relative_to(shell.places[name]):
            return f"@{{{name}}}/{path.relative_to(shell.places[name]).as_posix()}".removesuffix("/.")
    return path.as_posix()


def _libraries(shell: Shell) -> Iterator[Path]:
    for folder in _folders(shell, _LIBRARY_FOLDERS):
        yield from folder.glob("*")
    yield from map(Path, (*shell.glob("@{build}/**/*.lib"), *shell.glob("@{build}/**/*.a")))


def _with_symbols(shell: Shell, names: list[str]) -> dict[str, list[Path]]:
    """Return the libraries that define each symbol.

    The one with the fewest symbols comes first, as the most specific.
    """
    found: dict[str, list[tuple[int, Path]]] = {name: [] for name in names}
    for library in dict.fromkeys(_libraries(shell)) if names else ():
        if library.suffix.lower() in (".lib", ".a") and not _UMBRELLAS.match(library.name) and library.is_file():
            symbols = set(symbols_of(library))
            for name in names:
                if not symbols.isdisjoint((name.encode(), name.removeprefix("__imp_").encode())):
                    found[name].append((len(symbols), library))
    return {name: [library for _, library in sorted(found[name])] for name in names}


def _with_header(shell: Shell, name: str, tools: Iterable[str], sources: Iterable[str]) -> list[Path]:
    """Return the include folders with which this header would be found."""
    name, source = name.replace("\\", "/"), Path(shell.places["source"])
    found = [source / path.removesuffix(name) for path in sources if f"/{path}".endswith(f"/{name}")]
    roots = _folders(shell, _INCLUDE_FOLDERS)
    roots += [Path(shell.places[tool], inner) for tool in tools for inner in ("include", "Library/include")]
    for root in dict.fromkeys(roots):
        for below in ("", "*/"):
            matches = root.glob(below + glob.escape(name)) if not Path(name).anchor else ()
            found += [Path(path.as_posix()[: -len(name)]) for path in matches]
    return list(dict.fromkeys(found))


def look_up(log: Path, shell: Shell, tools: Iterable[str], sources: Iterable[str]) -> list[Lookup]:
    tools = [name for name in tools if name in shell.places]
    found = {("symbol", name): paths for name, paths in _with_symbols(shell, _named(log, _SYMBOL)).items()}
    found |= {("header", name): _with_header(shell, name, tools, sources) for name in _named(log, _HEADER)}
    return [
        Lookup(kind, name, [_spelt(shell, path, tools) for path in paths[:3]]) for (kind, name), paths in found.items()
    ]
