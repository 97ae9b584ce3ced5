"""Detects projects for CMake, Meson, make, nmake and MSBuild."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from winchain import terminal
from winchain.agent.actions import cmake_presets
from winchain.errors import Refusal
from winchain.scaffold.surveying.survey import CMAKE_TOOLS, Survey, name_for, text_of

# What is in these belongs to something else than the project itself.
_NOT_THE_PROJECT = re.compile(
    r"(?i)\..*|tests?|examples?|samples?|docs?|bench\w*|fuzz\w*|contrib|3rd\w*|third.?party|vendor|extern\w*|deps|subprojects"
)
_CMAKE_PROJECT = re.compile(r"(?ims)^\s*project\s*\(\s*\"?([\w.${}-]+)(.*?)\)")
_CMAKE_OPTION = re.compile(r"""(?im)^\s*option\s*\(\s*(\w+)\s+"(?:\\.|[^"\\])*"\s*([^\s)]*)\s*\)""")
_OFF = ("", "OFF", "FALSE", "NO", "0")
_FOR_TESTS = re.compile(r"(?i)(?!(.*_)?(no|disable|skip|without|install)_)(\w+_)?(unit_?)?test(s|ing)")
_NMAKE_FILES = re.compile(r"(?i)makefile\.(msc|msvc|vc|nmake|win32?)|.*\.mak")
_EDIT = "check that against the project's own instructions"


def _folders(root: Path, depth: int) -> list[Path]:
    found = sorted(path for path in root.glob("/".join("*" * depth)) if path.is_dir()) if depth else [root]
    return [folder for folder in found if not any(map(_NOT_THE_PROJECT.fullmatch, folder.relative_to(root).parts))]


def _with_preset(survey: Survey, folder: Path) -> Survey:
    """Return the survey with one of the project's own presets, if it has any. The plainest name wins."""
    try:
        found = cmake_presets.read(folder)
    except Refusal as error:
        terminal.warn(str(error))
        return survey
    names = [name for name, preset in found.items() if not preset.get("hidden")]
    if not names:
        return survey
    plain = ("default", "release", "dev", "ci")
    chosen = min(names, key=lambda name: (name not in plain, "release" not in name.lower()))
    others = ", ".join(json.dumps(name) for name in names if name != chosen)
    return replace(
        survey,
        options={"preset": chosen},
        remarks={"preset": f"it also has: {others}"} if others else {},
        notes=[f"The project has CMake presets. It is built with {chosen}, which options.preset can change."],
    )


def _with_tests_on(survey: Survey, lists: str) -> Survey:
    """Return the survey with the project's option for its tests, if that is off by default."""
    switches = [name for name, default in _CMAKE_OPTION.findall(lists) if default.upper() in _OFF]
    chosen = min(filter(_FOR_TESTS.fullmatch, switches), key=len, default=None)
    if not chosen:
        return survey
    return replace(
        survey,
        options={**survey.options, "defines": {chosen: True}},
        remarks={**survey.remarks, "defines": "without it, the project builds no tests"},
        notes=[*survey.notes, f"Its tests are off by default, so options.defines turns on {chosen}."],
    )


def _cmake(root: Path, folder: Path) -> Survey | None:
    lists = folder / "CMakeLists.txt"
    project = _CMAKE_PROJECT.search(text_of(lists)) if lists.is_file() else None
    if not (project or (folder == root and lists.is_file())):
        return None
    name = name_for(project[1] if project and "$" not in project[1] else root.name)
    survey, languages = Survey(name, "cmake", CMAKE_TOOLS), project[2].split() if project else []
    if "ASM_NASM" in languages:
        survey = replace(survey, tools={**survey.tools, "nasm": "*"})
    if "CUDA" in languages:
        tools = {**survey.tools, "cuda": {"version": "13.0.*", "wheels": True}}
        survey = replace(
            survey, tools=tools, needs_msvc="nvcc for Windows works only with it", only_msvc=True, for_host=False
        )
    return _with_tests_on(_with_preset(survey, folder), text_of(lists))


def _meson(root: Path, folder: Path) -> Survey | None:
    path = folder / "meson.build"
    project = re.search(r"(?m)^\s*project\s*\(\s*'([^']+)'", text_of(path)) if path.is_file() else None
    return Survey(name_for(project[1]), "meson", {"meson": "1.*", "ninja": "1.*"}) if project else None


def _targets(makefile: str) -> set[str]:
    """Return a makefile's targets, including those that a variable lists."""
    variables = dict(re.findall(r"(?m)^(\w+)[ \t]*[:?]?=[ \t]*(.*)", makefile))
    rules = " ".join(re.findall(r"(?m)^([^\s#:=][^#:=\n]*):(?!=)", makefile))
    return set(re.sub(r"\$[({](\w+)[)}]", lambda name: variables.get(name[1], ""), rules).split())


def _by_commands(root: Path, build: list[str], test: list[list[str]], tools: dict[str, str]) -> Survey:
    options = {"build": [build], "test": test, "keep": {"bin": ["**/*.exe"]}}
    remarks = {
        "build": _EDIT,
        "test": 'a program is named with its folder, as in [["./tests.exe"]]',
        "keep": 'folders of the result, with patterns. Add "**/*.dll" if it makes any',
    }
    notes = ["Look over the options build, test and keep: a makefile or a solution does not say what they should be."]
    return Survey(
        name_for(re.sub(r"[-_]v?\d.*", "", root.name)), "command", tools, options, remarks, for_host=False, notes=notes
    )


def _make(root: Path, folder: Path) -> Survey | None:
    files = [path for path in folder.iterdir() if path.name in ("GNUmakefile", "Makefile", "makefile")]
    if not files:
        return None
    targets = _targets(text_of(files[0]))
    for_windows = [name for name in ("mingw", "mingw64", "windows", "win64") if name in targets][:1]
    test = [["make", name] for name in ("check", "test") if name in targets][:1]
    return _by_commands(root, ["make", "-j@{jobs}", *for_windows], test, {"make": "4.*"})


def _nmake(root: Path, folder: Path) -> Survey | None:
    files = sorted(path for path in folder.iterdir() if _NMAKE_FILES.fullmatch(path.name) and path.is_file())
    if not files:
        return None
    command = ["nmake", "/nologo", "/f", files[0].name]
    test = [[*command, name] for name in ("check", "test") if name in _targets(text_of(files[0]))][:1]
    return replace(_by_commands(root, command, test, {}), needs_msvc=f"{files[0].name} is for nmake", only_msvc=True)


def _msbuild(root: Path, folder: Path) -> Survey | None:
    files = sorted([*folder.glob("*.sln"), *folder.glob("*.slnx")]) or sorted(folder.glob("*.vcxproj"))
    if not files:
        return None
    command = ["msbuild", files[0].name, "-m:@{jobs}", "-p:Configuration=Release", "-p:Platform=x64"]
    survey = _by_commands(root, command, [], {"vs": "17.14.*"})
    return replace(survey, needs_msvc=f"{files[0].name} is for MSBuild", only_msvc=True)


def survey(root: Path, prefers_msvc: bool) -> Survey | None:
    """Return the native project in a folder, or None.

    CMake or Meson in a subfolder wins over a makefile at the top, as they know Windows.
    """
    by_commands = (_nmake, _msbuild, _make) if prefers_msvc else (_make, _nmake, _msbuild)
    kinds: tuple[Callable[[Path, Path], Survey | None], ...]
    for kinds in ((_cmake, _meson), by_commands):
        for depth in range(3):
            for kind in kinds:
                for folder in _folders(root, depth):
                    if found := kind(root, folder):
                        subdir = {"subdir": folder.relative_to(root).as_posix()} if depth else {}
                        return replace(found, options={**subdir, **found.options})
    return None
