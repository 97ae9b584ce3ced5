"""A project as `init` sees it, and the toolchains.toml that describes it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from winchain.agent.runner import machine
from winchain.components.toolchain import PORTABLE

CMAKE_TOOLS = {"cmake": "4.*", "ninja": "1.*"}
_WINE = 'wine = "10.*"  # runs Windows programs on Linux'
_ABOUT_GCC = (
    '# Windows x64 binaries with MinGW-w64 GCC, from Linux or Windows. For MSVC, put msvc = "14.44.*" in place of gcc.'
)
_ABOUT_MSVC = "# Windows x64 binaries with Microsoft's compiler, on Windows or, under Wine, on Linux."
_ABOUT_HOST = "# Binaries for the machine that builds them, so that the tests can run anywhere."


@dataclass(frozen=True)
class Survey:
    name: str
    recipe: str
    tools: Mapping[str, Any]  # the components besides the compiler and Python
    options: Mapping[str, Any] = field(default_factory=dict)
    remarks: Mapping[str, str] = field(default_factory=dict)  # for the end of an option's line
    env: Mapping[str, str] = field(default_factory=dict)
    source: str = "."
    needs_msvc: str = ""  # why
    only_msvc: bool = False  # so that GCC cannot be chosen
    for_windows: bool = True
    for_host: bool = True
    notes: Sequence[str] = ()


def text_of(path: Path) -> str:
    """Return the text of one of the project's files, or nothing if it has no such file."""
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def name_for(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-") or "project"


def _value(value: Any) -> str:
    """Return a value as TOML. Texts and numbers are spelt as in JSON."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _toolchains(survey: Survey, with_msvc: bool) -> list[list[str]]:
    tools = ['python = "3.12.*"', *(f"{name} = {_value(wanted)}" for name, wanted in survey.tools.items())]
    is_unusual = machine.platform() not in PORTABLE and machine.platform().startswith("linux")
    gcc = [*([f'platforms = ["{machine.platform()}"]'] if is_unusual else []), 'gcc = "15.2.*"']
    host = [_ABOUT_HOST, "[toolchain.host]", 'target = "host"', *gcc, *tools]
    if not survey.for_windows:
        return [host]
    if "vs" in survey.tools:
        windows = [
            "# Visual Studio's Build Tools, which bring MSBuild. They run only on Windows.",
            "[toolchain.msvc]",
            *tools,
        ]
    elif with_msvc:
        windows = [_ABOUT_MSVC, "[toolchain.msvc]", 'msvc = "14.44.*"', _WINE, *tools]
    else:
        container = '# To build in a Linux container, add linux = "mcr.microsoft.com/dotnet/sdk:10.0".'
        windows = [_ABOUT_GCC, container, "[toolchain.portable]", *gcc, _WINE, *tools]
        host = [_ABOUT_HOST, "[toolchain.host]", 'extends = "portable"', 'target = "host"', "wine = false"]
    return [windows, host] if survey.for_host else [windows]


def _project(survey: Survey, name: str, toolchain: str) -> list[str]:
    head = [f"[project.{name}]", f'recipe = "{survey.recipe}"', f'toolchain = "{toolchain}"']
    options = (
        f"options.{key} = {_value(value)}" + (f"  # {survey.remarks[key]}" if key in survey.remarks else "")
        for key, value in survey.options.items()
    )
    env = (f"env.{name} = {_value(value)}" for name, value in survey.env.items())
    return [*head, f"source = {_value({'path': survey.source})}", *env, *options]


def windows_project(survey: Survey) -> str:
    return f"{survey.name}-windows" if survey.recipe == "wheel" else survey.name


def described(survey: Survey, with_msvc: bool) -> str:
    projects = []
    if survey.for_windows:
        projects.append(_project(survey, windows_project(survey), "msvc" if with_msvc else "portable"))
    if survey.for_host and survey.recipe == "wheel":
        projects.insert(0, _project(survey, survey.name, "host"))
    elif survey.for_host:
        projects.append(_project(survey, f"{survey.name}-host", "host"))
    tables = [["#:schema ./toolchains.schema.json", "schema = 1"], *_toolchains(survey, with_msvc), *projects]
    return "\n\n".join("\n".join(lines) for lines in tables) + "\n"
