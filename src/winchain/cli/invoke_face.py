"""Makes an invoke task of a command. invoke collects the flags, and the command's own parser checks them."""

import sys
from argparse import Action
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from invoke.context import Context
from invoke.exceptions import Exit
from invoke.parser.argument import Argument
from invoke.tasks import Task

from winchain import terminal
from winchain.cli import words_after_dashes
from winchain.cli.parser import COMMANDS, Command


def _typed() -> list[str]:
    return list(takewhile("--".__ne__, sys.argv[1:]))


def _as_words(named: Mapping[str, Any]) -> list[str]:
    found = []
    for name, given in named.items():
        flag = f"--{name.replace('_', '-')}"
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is True:
                found.append(flag)
            elif value is not None and value is not False:
                found.append(f"{flag}={value}")
    return found


def _unread() -> list[str]:
    """Return the words after "--" that no task will read, unless they may be meant for a task of the user's that calls ours."""
    if "run" in _typed() or set(COMMANDS).isdisjoint(_typed()):
        return []
    return words_after_dashes()


def _given_words(command: Command) -> list[str]:
    """Return the names of the flags whose values were typed bare.

    invoke has no optional positional arguments, and shows no help while one is missing.
    """
    typed, names = _typed(), [name for name in (command.word, command.second_word) if name]
    if command.name not in typed:
        return names[:1] if command.needs_word else []
    with_value = [flag.option_strings[0] for flag in command.flags() if flag.nargs != 0]
    rest, after_flags, count = iter(typed[typed.index(command.name) + 1 :]), False, 0
    for word in rest:
        if word == "-" or not word.startswith("-"):
            is_next_task = after_flags and word in COMMANDS and not command.needs_word
            if is_next_task:
                break
            count += 1
            continue
        if word in with_value:
            next(rest, None)
        after_flags = True
    return names[:count]


def _argument(flag: Action, positional: bool) -> Argument:
    kind: type = str
    default = flag.default
    if flag.nargs == 0:
        kind = bool
    elif type(flag).__name__ == "_AppendAction":
        kind, default = list, []
    name = flag.option_strings[0].removeprefix("--")
    python_name = flag.dest if flag.dest != name else None
    return Argument(name, kind=kind, default=default, help=flag.help, positional=positional, attr_name=python_name)


class CommandTask(Task[Any]):
    def __init__(self, name: str) -> None:
        self.command = command = COMMANDS[name]

        def body(_: Context, word: object = None, /, **named: Any) -> None:
            from winchain.cli import dispatch  # listing the tasks needs none of it

            if word is not None:
                named[command.word] = word
            with terminal.typed_as("invoke"):
                code = dispatch.perform(command, command.parser(f"invoke {name}"), _as_words(named), _unread())
            if code:
                raise Exit(code=code)

        body.__name__, body.__doc__ = name, command.summary
        super().__init__(body, positional=[], auto_shortflags=False)

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[Argument]:
        words = _given_words(self.command)
        return [_argument(flag, flag.dest in words) for flag in self.command.flags()]
