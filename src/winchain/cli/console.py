"""Wraps every command, to print its JSON, explain its errors and handle signals."""

import io
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from winchain.error_handling import explained
from winchain.errors import WinchainError
from winchain.reports.report import FORMAT_VERSION
from winchain.terminal import for_user

CLOSED_PIPE = 141  # what a shell reports for a program that SIGPIPE ended


class Verbatim(dict[str, Any]):
    """A document whose keys are another system's or the user's, and so gets no format version."""


def _interrupt(number: int, _: object) -> None:
    raise KeyboardInterrupt(signal.Signals(number).name)


@contextmanager
def _stoppable() -> Iterator[None]:
    """Treat SIGTERM and its like as Ctrl-C. CI systems and closed terminals stop a command with those."""
    names = ("SIGTERM", "SIGHUP", "SIGBREAK") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {n: signal.signal(n, _interrupt) for n in numbers if signal.getsignal(n) == signal.SIG_DFL}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def annotate(title: str, message: str) -> None:
    """Show an error as an annotation on GitHub Actions.

    https://docs.github.com/actions/reference/workflows-and-actions/workflow-commands
    """
    if os.environ.get("GITHUB_ACTIONS") == "true":
        text = for_user(message).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
        print(f"::error title={title}::{text}", file=sys.stderr)


def perform(work: Callable[[], tuple[object, int]], as_json: bool) -> int:
    """Do a command's work, which returns its JSON document and its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows has a narrow code page
    try:
        document, code = _outcome(work, as_json)
        if as_json:
            fields = document if isinstance(document, dict) else vars(document)
            version = {} if isinstance(document, Verbatim) else {"format_version": FORMAT_VERSION}
            print(json.dumps(version | fields, indent=1, default=vars))
        sys.stdout.flush()
    except BrokenPipeError:
        # https://docs.python.org/3/library/signal.html#note-on-sigpipe
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return CLOSED_PIPE
    return code


def _outcome(work: Callable[[], tuple[object, int]], as_json: bool) -> tuple[object, int]:
    try:
        with _stoppable(), redirect_stdout(sys.stderr if as_json else sys.stdout), explained():
            return work()
    except WinchainError as error:
        print(f"error: {for_user(str(error))}", file=sys.stderr)
        annotate("winchain", str(error))
        return {"error": for_user(error.cause), "fix": for_user(error.fix)}, error.exit_code
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return {"error": "Cancelled.", "fix": ""}, 130
