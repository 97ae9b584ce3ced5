"""Takes the folders of the machine that built a result out of it, and finds those that remain."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from winchain.agent import BadResult
from winchain.agent.runner.context import RunContext
from winchain.agent.runner.environment import Shell
from winchain.files import stamps
from winchain.files.disk import holds, replacing
from winchain.plan import BUILDER_PATH

_OWN_FOLDER = {".pc": "${pcfiledir}", ".cmake": "${CMAKE_CURRENT_LIST_DIR}"}
_SCRIPTS_FOLDER = '$(dirname "$(readlink -f "$0")")'
_SHELL_SCRIPT = re.compile(rb"#! ?\S*(/| )(ba)?sh\b")
_LIBRARY = re.compile(r".*/(?:lib([^/]+?)\.(?:dll\.a|a|so[.\d]*)|([^/]+)\.lib)")
_END = r"(?![\w.+-])"


def folders(shell: Shell) -> list[str]:
    """Return the builder's folders, also as links lead to them. One such as /src is too common a text to tell anything."""
    names = ["source", "work", "out", "tools", *(name for name in shell.places if name.startswith("need-"))]
    paths = [shell.places[name] for name in names]
    paths += [os.path.realpath(path) for path in paths] if os.sep == "/" else []
    return [path for path in dict.fromkeys(paths) if len(Path(path).parts) > 2]


def _spellings(paths: Iterable[str]) -> set[str]:
    """Return the ways in which a file may spell these paths.

    pkg-config's files escape spaces, and C doubles backslashes.
    """
    found = {spelling for path in paths for spelling in (path, path.replace(" ", "\\ "))}
    if os.sep == "\\":
        found |= {path.replace("/", separator) for path in found for separator in ("\\", "\\\\")}
        found |= {path.lower() for path in found}
    return found


def _any_of(paths: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(_spellings(paths), key=len, reverse=True)))}){_END}"


def _without_dependency(match: re.Match[str], suffix: str) -> str:
    """Return what replaces a dependency's path: a library's bare name, for the user's search path to find, and nothing for a folder."""
    library = _LIBRARY.fullmatch(match[0])
    if not library:
        return ""
    return ("-l" if suffix == ".pc" else "") + (library[1] or library[2])


def relocate(path: Path, prefix: Path, shell: Shell) -> None:
    """Make the paths relative in a file by which other builds find a library: a .pc or .cmake file, or a NAME-config script."""
    if (
        (path.suffix not in _OWN_FOLDER and not path.name.endswith("-config"))
        or not path.is_file()
        or path.is_symlink()
    ):
        return
    original = path.read_bytes()
    here = _OWN_FOLDER.get(path.suffix, _SCRIPTS_FOLDER)
    if here == _SCRIPTS_FOLDER and not _SHELL_SCRIPT.match(original):
        return
    top = f"{here}/{Path(os.path.relpath(prefix, path.parent)).as_posix()}"
    text = re.sub(_any_of([prefix.as_posix()]), lambda _: top, os.fsdecode(original))
    others = [shell.places["tools"], *(folder for name, folder in shell.places.items() if name.startswith("need-"))]
    dependency = rf'(?:-[IL]|-Wl,-rpath,)?{_any_of(others)}[^\s;">]*'
    text = re.sub(dependency, lambda match: _without_dependency(match, path.suffix), text)
    if os.fsencode(text) != original:
        with replacing(path) as draft:
            draft.write_bytes(os.fsencode(text))


def _is_text(path: Path) -> bool:
    with path.open("rb") as stream:
        return 0 not in stream.read(8000)


def check(paths: Iterable[Path], top: Path, context: RunContext) -> None:
    """Fail if a file names one of the builder's folders.

    Microsoft's PDBs always do. So may any file name the install prefix, which many projects compile in as a default.
    """
    ours, scope = folders(context.shell), context.plan.paths_checked
    if not ours or scope == "none":
        return
    texts = list(map(os.fsencode, _spellings(ours)))
    prefix = _any_of([context.shell.places["out"]])
    pattern = re.compile(os.fsencode(f"(?!{prefix}){_any_of(ours)}"))
    for path in paths:
        if stamps.is_link(path):
            found = re.match(os.fsencode(_any_of(ours)), os.fsencode(path.readlink()))
        elif path.suffix != ".pdb" and holds(path, texts) and (scope == "all" or _is_text(path)):
            found = pattern.search(path.read_bytes())
        else:
            continue
        if found:
            raise BadResult(
                f"left this machine's path {os.fsdecode(found[0])} in {path.relative_to(top).as_posix()}.\n"
                f'Keep the path out of that file. To accept it, add to the project: waive = {{ {BUILDER_PATH} = "your reason" }}'
            )
