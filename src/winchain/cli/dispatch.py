"""Parses a command's words, calls its function, and returns its exit code."""

import importlib
import inspect
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from winchain.cli import Outcome, console
from winchain.cli.parser import Command
from winchain.errors import Refused


def call(command: Command, given: Mapping[str, Any]) -> Outcome:
    """Call the command's function. A parameter gets the flag of its name, or is a dataclass with a field for each flag."""
    function = getattr(importlib.import_module(f"winchain.cli.{command.module}"), command.name)
    own = inspect.signature(function).parameters
    arguments = {name: value for name, value in given.items() if name in own}
    for name, parameter in own.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            wanted = {field.name for field in fields(parameter.annotation)} - own.keys()
            arguments[name] = parameter.annotation(**{key: given[key] for key in wanted & given.keys()})
    outcome: Outcome = function(**arguments)
    return outcome


def wants_json(words: Sequence[str]) -> bool:
    """Return whether JSON is asked for.

    This is decided before parsing, so that a mistake in other words is JSON too.
    """
    return "--json" in words or "--format=json" in words or "--format json" in " ".join(words)


def perform(command: Command, parser: ArgumentParser, words: Sequence[str], unread: Sequence[str]) -> int:
    """Run a command, and return its exit code. `unread` are words after "--" that nothing else will read."""

    def work() -> Outcome:
        if unread and command.name != "run":
            fix = 'Only nox needs the "--". Give a task its flags directly.'
            if command.name == "shell":
                fix = "shell opens a prompt. For one command, use `winchain run PROJECT -- COMMAND`."
            raise Refused(f'No task reads the words after "--": {" ".join(unread)}', fix)
        return call(command, command.parse(parser, words))

    return console.perform(work, wants_json(words))
