"""Compiles the small C programs that come with the runner, with the toolchain's own compiler."""

from __future__ import annotations

import hashlib
import pkgutil
from collections.abc import Callable, Sequence
from pathlib import Path

from winchain.agent.runner import processes
from winchain.agent.runner.context import RunContext
from winchain.files.disk import update

_PROJECTS_FLAGS = ("CL", "_CL_", "LINK", "_LINK_")


class Unavailable(Exception):
    """Says why one of these programs cannot be had with this toolchain."""


def build(context: RunContext, source: str, program: Path, command: Callable[[str], Sequence[str]]) -> Path:
    """Compile `source`, a file below this package's parent, unless `program` is made of it already.

    `command` gets the name of the file to write, and runs in the program's folder.
    """
    text = pkgutil.get_data("winchain.agent", source) or b""
    digest = hashlib.sha256(text + context.plan.compiler.encode()).hexdigest()
    stamp, draft = program.with_suffix(".sha256"), program.with_stem("draft")
    if program.is_file() and stamp.is_file() and stamp.read_text() == digest:
        return program
    update(program.with_name(Path(source).name), text.decode())
    env = {name: value for name, value in context.shell.env.items() if name not in _PROJECTS_FLAGS}
    try:
        code, said = processes.output(command(draft.name), env, cwd=program.parent)
    except FileNotFoundError:
        raise Unavailable("the toolchain has no C compiler") from None
    if code != 0:
        raise Unavailable(f"winchain's {Path(source).name} does not compile: {said}")
    if not draft.is_file():
        raise Unavailable(f"{draft} is missing after it was compiled. A virus scanner may have removed it.")
    draft.replace(program)
    update(stamp, digest)
    return program
