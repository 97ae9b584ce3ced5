"""Any build that is a few commands, such as those of make, nmake and MSBuild.

They run in a copy of the source, and from scratch after any change: such tools write into their source, and few
makefiles name every header.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from winchain.config.typed import Count, PathText
from winchain.recipes import cmake, results
from winchain.recipes.recipe import Build, Recipe, Work
from winchain.runner.plan import Step

Commands = tuple[tuple[str, ...], ...]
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
    for name, commands in (("build", options.build), ("test", options.test)):
        for argv in commands:
            if not argv or (" " in argv[0] and "/" not in argv[0]):
                fix = 'No shell reads it, so give each word its own quotes, as in [["make", "all"]].'
                raise build.refuse(f"{list(argv)} is not a program and its arguments.", fix, name)
            if argv[0] in ("make", "nasm"):
                build.need(argv[0])
            if argv[0].lower().removesuffix(".exe") == "msbuild":
                build.need("vs", because="MSBuild")
    for folder in options.keep:
        if PureWindowsPath(folder).anchor or ".." in PureWindowsPath(folder).parts:
            raise build.refuse(f'"{folder}" is not a folder inside the result.', 'Name one such as "bin".', "keep")
    if build.test_filter:
        raise build.refuse("its tests are commands, which --filter cannot choose among.", "Leave --filter out.")


def _with_program_found(argv: Sequence[str], folder: str) -> list[str]:
    """A path to a program starts where the command runs."""
    is_relative = "/" in argv[0] and not (argv[0].startswith("@{") or PureWindowsPath(argv[0]).anchor)
    return [f"{folder}/{argv[0]}" if is_relative else argv[0], *argv[1:]]


def _name(verb: str, number: int) -> str:
    return f"{verb}-{number + 1}" if number else verb


def _building(build: Build[Options], folder: str) -> list[Step]:
    commands = build.options.build
    return [
        Step(
            _name("build", number),
            _with_program_found(argv, folder),
            cwd=folder,
            rerun="on-edit",
            timeout=build.options.timeout,
            in_copy="same" if number else "new",
            inputs=[] if number else [repr(commands)],  # a later command must not find what its earlier form made
        )
        for number, argv in enumerate(commands)
    ]


def _testing(build: Build[Options], folder: str) -> list[Step]:
    steps = []
    for number, argv in enumerate(build.options.test):
        step = Step(
            _name("test", number),
            _with_program_found(argv, folder),
            "test",
            folder,
            timeout=build.options.test_timeout,
        )
        steps.append(build.launcher.program(step) if argv[0].lower().endswith(".exe") else build.launcher.harness(step))
    return steps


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
            *_testing(build, folder),
        ],
        {"install": "install"} if copies else {},
        cmake.env(build),
        _plain_names(build),
        paths={"PATH": [_PLAIN_NAMES]} if _plain_names(build) else {},
        helpers=results.helpers(build, options.bundle),
    )


RECIPE = Recipe(Options, _work)
