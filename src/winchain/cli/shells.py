"""Writes the command that sets a variable, for each kind of shell."""

import re
import shlex
import sys
from collections.abc import Callable

from winchain.config.pins import digest
from winchain.errors import Refused
from winchain.quoting import cmd_text, powershell_text


def _cmd(name: str, value: str) -> str:
    if "\n" in value or "\r" in value:
        raise Refused(f"{name} holds a line break, which cmd.exe cannot set.", "Use --shell powershell.")
    return "@set " + cmd_text(f"{name}={value}").replace("^%", "%%")


def _powershell(name: str, value: str) -> str:
    return "${env:" + name + "} = " + powershell_text(value)


def _bash(name: str, value: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        return ""
    if sys.platform == "win32" and name == "PATH":
        return f'export PATH="$(cygpath -p {shlex.quote(value)})"'
    return f"export {name}={shlex.quote(value)}"


def _github(name: str, value: str) -> str:
    end = f"end-{digest(value, length=16)}"
    return f"{name}<<{end}\n{value}\n{end}"


LINES: dict[str, Callable[[str, str], str]] = {
    "cmd": _cmd,
    "powershell": _powershell,
    "bash": _bash,
    "github": _github,
}
