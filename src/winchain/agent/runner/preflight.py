"""Checks what can be known at once, before any long step."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from winchain.agent.runner import machine
from winchain.agent.runner.environment import Shell
from winchain.agent.runner.lookups import symbols_of
from winchain.errors import Refusal
from winchain.files.disk import read_state
from winchain.plan import Check


def _empty_submodules(folder: Path) -> Iterator[Path]:
    if (folder / ".gitmodules").is_file():
        listed = (folder / ".gitmodules").read_text("utf-8", "replace")
        for name in re.findall(r"^\s*path\s*=\s*(.+?)\s*$", listed, re.M):
            inner = folder / name
            if inner.is_dir() and not any(entry.name != ".git" for entry in inner.iterdir()):
                yield inner
            yield from _empty_submodules(inner)


def _libraries_with_cxx_interface(prefix: Path, packages: Sequence[str]) -> Iterator[str]:
    """Yield the packages' libraries that export mostly C++ names.

    MSVC starts those with ?, and its strings with ??_C.
    """
    for record in (path for path in prefix.glob("conda-meta/*.json") if path.stem.rsplit("-", 2)[0] in packages):
        for library in (prefix / name for name in read_state(record).get("files", ()) if name.endswith(".lib")):
            symbols = [symbol.removeprefix(b"__imp_") for symbol in symbols_of(library)]
            names = [name for name in symbols if name and not name.startswith(b"??_C")]
            if 2 * sum(name.startswith(b"?") for name in names) > len(names):
                yield library.name


def _problem(check: Check, shell: Shell) -> str | None:
    path = Path(shell.expand(check.path))
    if check.only_with and not shell.glob(check.only_with):
        return None
    if check.kind == "exists" and not shell.glob(check.path):
        return f"{path} is missing."
    if check.kind == "submodules":
        wanted = re.compile(check.pattern or ".*")
        empty = [inner for inner in _empty_submodules(path) if wanted.fullmatch(inner.relative_to(path).as_posix())]
        return f"Submodules are not checked out: {', '.join(map(str, empty[:5]))}." if empty else None
    if check.kind == "path-length" and len(str(path)) > check.limit:
        return f"{path} has {len(str(path))} characters, and this build allows at most {check.limit}."
    if check.kind == "no-space" and " " in str(path):
        return f"{path} has a space in it."
    # A build folder with something in it already holds most of what it needs.
    if check.kind == "disk" and not any(path.glob("*")) and (free := machine.free_disk(path)) < check.limit:
        return f"{path} has {free / 1e9:.1f} GB free, and this build needs about {check.limit / 1e9:.0f} GB."
    for file in shell.glob(check.path) if check.kind == "absent" else ():
        if re.search(check.pattern, Path(file).read_text("utf-8", "replace")):
            return f"{file}:"
    if check.kind == "msvc-cxx" and (names := list(_libraries_with_cxx_interface(path, check.pattern.split()))):
        return f"These libraries have a C++ interface that only MSVC can link to: {', '.join(names)}."
    for file in shell.glob(check.path) if check.kind == "version" else ():
        found = re.search(check.pattern, Path(file).read_text("utf-8", "replace"))
        if found:
            version = [int(part) for part in found[1].split(".")]
            if version < list(check.least) or (check.below and version >= list(check.below)):
                return f"{file} says version {found[1]}."
    return None


def verify(checks: Sequence[Check], shell: Shell) -> dict[Check, str]:
    """Refuse the run if a check fails, and return the warnings."""
    found = {check: problem for check in checks if (problem := _problem(check, shell))}
    problems = [f"{problem}\n{check.fix}" for check, problem in found.items() if not check.warns]
    if problems:
        raise Refusal("\n".join(problems))
    return {check: f"{problem} {check.fix}" for check, problem in found.items()}
