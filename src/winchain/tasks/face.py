"""What all tasks share."""

from collections.abc import Callable
from typing import Any

from invoke import tasks
from invoke.exceptions import Exit

from winchain import console
from winchain.commands import Outcome
from winchain.errors import Refused
from winchain.flags import HELP

Task = Callable[..., Any]


def task(*shared: str, many: tuple[str, ...] = (), **own: str) -> Callable[[Task], Task]:
    """A task whose help has these common flags, and these of its own. The flags in `many` may be repeated."""
    texts = {flag: HELP[flag] for flag in ("json", *shared)} | own
    decorate: Callable[[Task], Task] = tasks.task(help=texts, auto_shortflags=False, iterable=many)
    return decorate


def finish(work: Callable[[], Outcome], as_json: bool) -> None:
    if code := console.perform(work, as_json):
        raise Exit(code=code)


def number(flag: str, text: str | int | None) -> int | None:
    """invoke would show a traceback for a number that is none."""
    if text is not None and not str(text).isdecimal():
        raise Refused(f"--{flag} takes a whole number, not {text!r}.", f"Write, for example, --{flag} 8.")
    return None if text is None else int(text)
