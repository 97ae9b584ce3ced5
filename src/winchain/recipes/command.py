"""Any build that is a few commands, such as those of make, nmake and MSBuild.

They run in a copy of the source, and from scratch after any change: such tools write into their source, and few
makefiles name every header.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PureWindowsPath

from winchain.config.typed import Count, PathText
from winchain.plan import Step
from winchain.recipes import cmake, command_lists, results
from winchain.recipes.command_lists import Commands
from winchain.recipes.recipe import Build, Recipe, Work

_PLAIN_NAMES = "@{files}/plain-names"
_BINUTILS = ("ar", "as", "ld", "nm", "objcopy", "objdump", "ranlib", "strip")


@dataclass(frozen=True)
class Options:
    build: Commands = ()
    test: Commands = ()
    keep: Mapping[PathText, tuple[PathText, ...]] = field(default_factory=dict)
    subdir: PathText | None = None
    timeout: Count | None = None
    test_timeout: Count | None = 1500
    bundle: results.Bundle = "all"


def _plain_names(build: Build[Options]) -> dict[str, str]:
    """Makefiles call gcc and ar by those names, which would be this machine's own, for Linux."""
    compiler = build.provided.cxx
    if not compiler or compiler.family != "gnu":
        return {}
    prefix = compiler.c.removesuffix("gcc")
    names = ("gcc", "g++", *_BINUTILS, *(("windres", "dlltool") if build.machines.for_windows else ()))
    programs = {name: prefix + name for name in names} | {"cc": compiler.c, "c++": compiler.cxx}
    if build.machines.on_windows:
        return {f"plain-names/{name}.bat": f"@{program} %*\n" for name, program in programs.items()}
    return {f"plain-names/{name}": f'#!/bin/sh\nexec {program} "$@"\n' for name, program in programs.items()}


def _check(build: Build[Options]) -> None:
    options = build.options
    build.need_compiler()
    if not options.build:
        raise build.refuse("it has no command to build with.", 'Write, for example, options.build = [["make"]].')
    for folder in options.keep:
        if PureWindowsPath(folder).anchor or ".." in PureWindowsPath(folder).parts:
            raise build.refuse(f'"{folder}" is not a folder inside the result.', 'Name one such as "bin".', "keep")


def _building(build: Build[Options], folder: str) -> list[Step]:
    commands = build.options.build
    first, *later = command_lists.steps(build, "build", commands, folder, build.options.timeout)
    # A later command must not find what its earlier form made.
    return [
        replace(first, rerun="on-edit", in_copy="new", inputs=[repr(commands)]),
        *(replace(step, rerun="on-edit", in_copy="same") for step in later),
    ]


def _work(build: Build[Options]) -> Work:
    options = build.options
    _check(build)
    folder = f"@{{source-copy}}/{options.subdir}" if options.subdir else "@{source-copy}"
    copies = {
        f"{folder}/{pattern}": f"{results.INSTALL}/{place}".removesuffix("/.")
        for place, patterns in options.keep.items()
        for pattern in patterns
    }
    keep = Step("keep", remove=[results.INSTALL], copy=copies, makes=list(copies), rerun="on-edit")
    return Work(
        [
            *_building(build, folder),
            *([results.finished(build, keep, options.bundle)] if copies else []),
            *command_lists.tests(build, options.test, folder, options.test_timeout),
        ],
        {"install": "install"} if copies else {},
        cmake.env(build),
        _plain_names(build),
        paths={"PATH": [_PLAIN_NAMES]} if _plain_names(build) else {},
        helpers=results.helpers(build, options.bundle),
    )


RECIPE = Recipe(Options, _work)
