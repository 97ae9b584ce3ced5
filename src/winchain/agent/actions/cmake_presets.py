"""Turns one of a project's configure presets into variables for CMake and for the environment.

`cmake --preset` would also bring the preset's condition, architecture and toolset, which are for another compiler
and which no flag takes back. https://cmake.org/cmake/help/latest/manual/cmake-presets.7.html
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from winchain.agent.runner.environment import Shell
from winchain.errors import Refusal
from winchain.files.disk import update

FILE = "preset.cmake"  # in @{files}, for `cmake -C`
_FILES = ("CMakePresets.json", "CMakeUserPresets.json")
_TOOLS = re.compile(r"CMAKE_\w+_COMPILER(_LAUNCHER)?|CMAKE_(MAKE_PROGRAM|GENERATOR\w*|LINKER|AR)|CC|CXX|CUDACXX")


def _read(path: Path, source: Path, found: dict[str, Any], seen: set[Path]) -> None:
    seen.add(path.resolve())
    try:
        data = json.loads(path.read_text("utf-8-sig"))
        found |= {preset["name"]: preset | {"fileDir": path.parent} for preset in data.get("configurePresets", ())}
        included = [
            path.parent / _expand(name, _macros(source, path.parent), {}, {}) for name in data.get("include", ())
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(f"Cannot read the presets in {path}: {error}.\nSee what `cmake --list-presets` says.") from None
    for other in included:
        if other.resolve() not in seen:
            _read(other, source, found, seen)


def read(source: Path) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for path in filter(Path.is_file, (source / name for name in _FILES)):
        _read(path, source, found, set())
    return found


def _with_inherited(name: str, presets: Mapping[str, Any], heirs: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return a preset merged with those that it inherits from. Of several parents, the first wins."""
    if name not in presets or name in heirs:
        shown = ", ".join(preset for preset in presets if not presets[preset].get("hidden")) or "none"
        raise Refusal(f'The project has no usable configure preset "{name}".\nIt has: {shown}.')
    own = presets[name]
    parents = [own["inherits"]] if isinstance(own.get("inherits"), str) else own.get("inherits", [])
    flat: dict[str, Any] = {}
    for layer in (*(_with_inherited(parent, presets, (*heirs, name)) for parent in reversed(parents)), own):
        flat |= layer | {key: flat.get(key, {}) | layer.get(key, {}) for key in ("cacheVariables", "environment")}
    return flat


def _macros(source: Path, file_folder: Path) -> dict[str, str]:
    return {
        "sourceDir": source.as_posix(),
        "sourceParentDir": source.parent.as_posix(),
        "sourceDirName": source.name,
        "fileDir": file_folder.as_posix(),
        "hostSystemName": "Windows" if sys.platform == "win32" else "Linux",
        "dollar": "$",
        "pathListSep": os.pathsep,
    }


def _expand(text: str, macros: Mapping[str, str], own: Mapping[str, str], outer: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        kind, name = match.groups()
        if kind == "env" and name in own:
            return _expand(own[name], macros, {key: value for key, value in own.items() if key != name}, outer)
        return outer.get(name.upper() if sys.platform == "win32" else name, "") if kind else macros.get(name, match[0])

    return re.sub(r"\$(env|penv|)\{([^}]*)\}", value, text)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", text) + '"'


def apply(shell: Shell, folder: str, name: str, build_type: str, include: str) -> str:
    """Apply a preset, and return all that it set.

    `build_type` overrides the preset's, and `include` is only a default.
    """
    source = Path(shell.expand(folder))
    preset = _with_inherited(name, read(source))
    macros = _macros(source, preset["fileDir"]) | {"presetName": name, "generator": preset.get("generator", "Ninja")}
    own = {
        key: value for key, value in preset["environment"].items() if value is not None and not _TOOLS.fullmatch(key)
    }
    env = {key: _expand(f"$env{{{key}}}", macros, own, shell.env) for key in own}
    given = {"CMAKE_BUILD_TYPE": "Release", "CMAKE_PROJECT_INCLUDE": shell.expand(include) or None}
    given |= {key: value for key, value in preset["cacheVariables"].items() if value is not None}
    given |= {"CMAKE_TOOLCHAIN_FILE": preset["toolchainFile"]} if preset.get("toolchainFile") else {}
    given |= {"CMAKE_BUILD_TYPE": build_type} if build_type else {}
    lines = []
    for key, setting in given.items():
        entry: Any = (
            setting
            if isinstance(setting, dict)
            else {"type": "BOOL" if isinstance(setting, bool) else "", "value": setting}
        )
        if entry["value"] is not None and not _TOOLS.fullmatch(key):
            text = str(entry["value"]).upper() if isinstance(entry["value"], bool) else entry["value"]
            text = _expand(text, macros, own, shell.env)
            lines.append(f'set({_quoted(key)} {_quoted(text)} CACHE {entry.get("type") or "UNINITIALIZED"} "")\n')
            shell.places |= {"build-type": text} if key == "CMAKE_BUILD_TYPE" else {}
    update(Path(shell.places["files"], FILE), "".join(lines))
    toolchains = shell.env["PATH"]
    shell.env = shell.with_variables(env)
    shell.env["PATH"] = os.pathsep.join(
        dict.fromkeys([*toolchains.split(os.pathsep), *shell.env["PATH"].split(os.pathsep)])
    )
    return repr([lines, env])
