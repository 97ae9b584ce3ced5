"""Quotes any text as one value for a shell."""

import re
import shlex
import subprocess
import sys


def powershell_text(value: str) -> str:
    """Return the text as a PowerShell expression in ASCII, because PowerShell reads a program's output in the console's code page."""

    def codes(match: re.Match[str]) -> str:
        units = match[0].encode("utf-16-le").hex(" ", -2).split()
        return "'" + "".join(f" + [char]0x{unit[2:]}{unit[:2]}" for unit in units) + " + '"

    return "'" + re.sub(r"[^ -~]+", codes, value.replace("'", "''")) + "'"


def cmd_text(value: str) -> str:
    """Return the text escaped for cmd.exe's command line, where a caret also breaks up a %variable%. A batch file would need %%."""
    return re.sub(r'[\^&|<>()"%]', r"^\g<0>", value)


def for_this_shell(words: list[str]) -> str:
    """Return a command as a person would type it on this system."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
