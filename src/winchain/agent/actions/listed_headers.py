"""The headers that a build had its compiler read, where it keeps no list of its own, as setuptools and make do not."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from winchain.agent.reuse import ninja
from winchain.agent.reuse.inputs import Inputs
from winchain.agent.runner.environment import Shell
from winchain.files import traversal
from winchain.files.disk import read_state, remove

_RULES = ".winchain-headers.d"


def _from_gcc(rules: Path) -> list[str]:
    """Rules for make. https://gcc.gnu.org/onlinedocs/cpp/Environment-Variables.html"""
    text = os.fsdecode(rules.read_bytes())
    return [word.replace("\\ ", " ") for word in re.findall(r"(?:\\ |\S)+", text)]


def _from_msvc(folder: Path) -> list[str]:
    """https://learn.microsoft.com/cpp/build/reference/sourcedependencies"""
    return [path for file in folder.glob("*.json") for path in read_state(file).get("Data", {}).get("Includes", ())]


@contextmanager
def listed(build: Path, shell: Shell, inputs: Inputs, step: str) -> Iterator[dict[str, str]]:
    """Gives the variables that make compilers list them, and afterwards adds those to the inputs."""
    folder = build / "headers"
    remove(folder)
    folder.mkdir()
    variables = {}
    if shell.get("CC") == "cl":
        variables["CL"] = f'{shell.get("CL")} /sourceDependencies "{folder}"'.lstrip()
    else:  # beside where it compiles, because GCC would end a whole path at its first space
        variables["SUNPRO_DEPENDENCIES"] = _RULES
    try:
        yield variables
    finally:
        paths = _from_msvc(folder)
        for rules in traversal.files(shell.places["source-copy"], _RULES):
            paths += _from_gcc(rules)
        paths += [path for read in ninja.headers(build / "cmake").values() for path in read]
        # Most sources read the same headers, and each look at a file is slow on Windows.
        files = [path for path in set(paths) if Path(path).is_absolute() and Path(path).is_file()]
        inputs.learn(step, [ninja.normal(path, "") for path in files])
