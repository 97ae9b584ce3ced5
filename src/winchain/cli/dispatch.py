"""From a command's words to its exit code."""

import importlib
import inspect
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from typing import Any

from winchain.cli import Outcome, console
from winchain.cli.parser import Command
from winchain.errors import Refused
from winchain.flags import Flags


def call(command: Command, given: Mapping[str, Any]) -> Outcome:
    """Its function names the flags that are its own as parameters. It gets the others together, as `flags`."""
    function = getattr(importlib.import_module(f"winchain.cli.{command.module}"), command.name)
    own = inspect.signature(function).parameters
    arguments = {name: value for name, value in given.items() if name in own}
    if "flags" in own:
        arguments["flags"] = Flags(**{name: value for name, value in given.items() if name not in (*own, "json")})
    outcome: Outcome = function(**arguments)
    return outcome


def wants_json(words: Sequence[str]) -> bool:
    """Before parsing, so that a mistake in the other words is JSON too."""
    return "--json" in words or "--format=json" in words or "--format json" in " ".join(words)


def perform(command: Command, parser: ArgumentParser, words: Sequence[str], unread: Sequence[str]) -> int:
    """`unread` are words after "--" that nothing else will read."""

    def work() -> Outcome:
        if unread and command.name != "run":
            fix = 'Only nox needs the "--". Give a task its flags directly.'
            if command.name == "shell":
                fix = "shell opens a prompt. For one command, use `winchain run PROJECT -- COMMAND`."
            raise Refused(f'No task reads the words after "--": {" ".join(unread)}', fix)
        return call(command, command.parse(parser, words))

    return console.perform(work, wants_json(words))
