"""Runs a command as the body of a nox session. Its flags are the session's arguments, after `--`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from winchain.cli import Outcome, build, console, dispatch
from winchain.cli.parser import COMMANDS
from winchain.flags import Flags
from winchain.reports.report import Report


def perform(verb: str, name: str, words: Sequence[str], root: Path, invoked_from: Path) -> tuple[str, str]:
    """Run the command, and return the session's status with the reason for it."""
    # nox shows every library's debug log, and those hold addresses and headers.
    for library in ("asyncio", "docker", "keyring", "markdown_it", "spnego", "urllib3"):
        logging.getLogger(library).setLevel(logging.WARNING)
    command, statuses = COMMANDS[verb], [("passed", "")]

    def work() -> Outcome:
        given = command.parse(command.parser(f"nox -s {verb}-{name} --"), [*words, f"--{command.word}={name}"])
        if verb == "image":
            return dispatch.call(command, given | {"root": root})
        del given["project"], given["json"]
        if given["source"]:
            given["source"] = invoked_from / given["source"]
        document, code = build.perform(verb, name, Flags(**given), root)
        if isinstance(document, Report):
            statuses.append((document.status, document.reason))
        return document, code

    code = console.perform(work, dispatch.wants_json(words))
    if code == 130:
        return "cancelled", ""
    if code:
        return "failed", f"exit code {code}"
    return statuses[-1]
