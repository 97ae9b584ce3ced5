"""The `winchain` program."""

import sys
from itertools import takewhile

from winchain import __version__
from winchain.cli import completion, words_after_dashes
from winchain.cli.parser import COMMANDS, PURPOSES
from winchain.errors import Refused, suggest
from winchain.terminal import table

_MORE = """
`winchain TASK --help` lists a task's flags, and `winchain --version` gives the version.
`winchain --print-completion-script SHELL` prints completion for bash, zsh, fish or powershell."""


def _help() -> str:
    lines = ["Usage: winchain TASK [NAME] [FLAGS]"]
    for purpose, commands in PURPOSES.items():
        rows = [(f"{command.name:9}", command.summary) for command in commands]
        lines.append(f"\n{purpose}:\n{table(rows, '  ')}")
    return "\n".join([*lines, _MORE])


def _about_itself(flag: str, value: str) -> str:
    if flag in ("--help", "-h", "--list", "-l"):
        return _help()
    if flag in ("--version", "-V"):
        return f"winchain {__version__}"
    if flag == "--complete":
        return "\n".join(completion.offers(words_after_dashes()[1:]))
    if flag != "--print-completion-script":
        raise Refused(f'There is no task "{flag}".', suggest(flag, COMMANDS))
    if value not in completion.SCRIPTS:
        raise Refused(f'There is no completion for "{value}".', suggest(value, completion.SCRIPTS))
    return completion.SCRIPTS[value]


def run() -> int:
    words = list(takewhile("--".__ne__, sys.argv[1:])) or ["--help"]
    if words[0] in ("--help", "-h") and words[-1] in COMMANDS:
        words.reverse()
    if words[0] in COMMANDS:
        from winchain.cli import dispatch  # the help needs none of it

        command = COMMANDS[words[0]]
        parser = command.parser(f"winchain {command.name}", f"winchain {command.usage}")
        return dispatch.perform(command, parser, words[1:], words_after_dashes())
    flag, _, value = "=".join(words).partition("=")
    try:
        print(_about_itself(flag, value))
    except Refused as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    return 0
