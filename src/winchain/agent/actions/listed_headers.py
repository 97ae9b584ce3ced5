"""Finds the headers that a compiler read, for build systems that keep no such list, like setuptools and make."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from winchain.agent.reuse import ninja
from winchain.agent.runner.context import RunContext
from winchain.files import traversal
from winchain.files.disk import read_state
from winchain.plan import Step

_RULES = ".winchain-headers.d"


def _from_gcc(rules: Path) -> list[str]:
    """Return the files in the make rules that GCC wrote.

    https://gcc.gnu.org/onlinedocs/cpp/Environment-Variables.html
    """
    text = os.fsdecode(rules.read_bytes()) if rules.is_file() else ""
    return [word.replace("\\ ", " ") for word in re.findall(r"(?:\\ |\S)+", text)]


def _from_msvc(folder: Path) -> list[str]:
    """Return the headers in MSVC's lists. https://learn.microsoft.com/cpp/build/reference/sourcedependencies"""
    return [path for file in folder.glob("*.json") for path in read_state(file).get("Data", {}).get("Includes", ())]


def _rules_of_the_build(context: RunContext) -> list[Path]:
    """Return the build's own .d files. GCC ignores our variable if a build asks for those, as with -MMD."""
    return traversal.files(context.path("@{build}"), ".d") if context.shell.get("CC") else []


@contextmanager
def listed(context: RunContext, step: Step) -> Iterator[dict[str, str]]:
    """Give the variables that make compilers list them, and afterwards add those to the inputs."""
    with tempfile.TemporaryDirectory(prefix="winchain-") as scratch:
        folder = Path(scratch)
        # GCC ends the path at its first space. It then writes beside where it compiles.
        variables = {"SUNPRO_DEPENDENCIES": _RULES if " " in scratch else str(folder / _RULES)}
        if "cl" in context.shell.found:  # with options in CL, a bare `cl` fails, and PyTorch asks for the version so
            given = context.shell.with_variables(step.env).get("_CL_", "")
            variables["_CL_"] = f'{given} /sourceDependencies "{folder}"'.lstrip()
        try:
            yield variables
        finally:
            paths = _from_msvc(folder)
            for rules in (*folder.glob("*.d"), *_rules_of_the_build(context)):
                paths += _from_gcc(rules)
            paths += ninja.all_headers(context.path("@{build}/cmake"))
            # Most sources read the same headers, and each look at a file is slow on Windows.
            files = [path for path in set(paths) if Path(path).is_absolute() and os.path.isfile(path)]  # noqa: PTH113
            context.inputs.learn(step.name, ninja.normal_names("", files))
