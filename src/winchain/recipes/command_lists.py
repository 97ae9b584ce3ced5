"""Turns the commands that a user lists in a project's options into steps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

from winchain.plan import Step
from winchain.recipes.recipe import Build

Commands = tuple[tuple[str, ...], ...]


def _check(build: Build[object], option: str, argv: Sequence[str]) -> None:
    if not argv or (" " in argv[0] and "/" not in argv[0]):
        fix = 'No shell reads it, so give each word its own quotes, as in [["make", "all"]].'
        raise build.refuse(f"{list(argv)} is not a program and its arguments.", fix, option)
    if argv[0] in ("make", "nasm"):
        build.need(argv[0])
    if argv[0].lower().removesuffix(".exe") == "msbuild":
        build.need("vs", because="MSBuild")


def steps(build: Build[object], option: str, commands: Commands, folder: str, timeout: int | None) -> list[Step]:
    """Return a step for each command, named after the option.

    They run in `folder`, where a relative path to a program starts.
    """
    made = []
    for number, argv in enumerate(commands, start=1):
        _check(build, option, argv)
        program, *arguments = argv
        if "/" in program and not (program.startswith("@{") or PureWindowsPath(program).anchor):
            program = f"{folder}/{program}"
        name = option if number == 1 else f"{option}-{number}"
        made.append(Step(name, [program, *arguments], cwd=folder, timeout=timeout))
    return made


def tests(build: Build[object], commands: Commands, folder: str, timeout: int | None) -> list[Step]:
    """Return the steps for the commands of the option `test`."""
    if build.test_filter:
        raise build.refuse("its tests are commands, which --filter cannot choose among.", "Leave --filter out.")
    made = []
    for step in steps(build, "test", commands, folder, timeout):
        is_for_windows = step.argv[0].lower().endswith(".exe")
        launched = build.launcher.program if is_for_windows else build.launcher.harness
        made.append(launched(replace(step, phase="test")))
    return made


def refuse_beside_tests(build: Build[object], *options: str) -> None:
    """Refuse options of the usual test runner, which would have no effect beside listed commands."""
    for option in options:
        if option in build.stated:
            raise build.refuse("it has no effect on the commands in `test`.", "Remove one of the two.", option)
