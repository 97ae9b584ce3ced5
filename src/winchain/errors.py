"""Every error that ends a command, each with its exit code."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import TypeVar

Place = TypeVar("Place")
Answer = TypeVar("Answer")


class WinchainError(Exception):
    """Says what went wrong and, on a line of its own, what to do next."""

    exit_code = 1

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause}\n{fix}" if fix else cause)
        self.cause = cause
        self.fix = fix


class Failed(WinchainError):
    """Says that a build, a test, a check or a transfer was tried and failed."""


class Refused(WinchainError):
    """Says that the request or the file is not acceptable."""

    exit_code = 2


class Unsolvable(Refused):
    """Says that no set of Python packages meets the requirements."""


class Unreachable(Failed):
    """Says that an address gave no usable answer."""


class NotFound(Unreachable):
    """Says that an address answered that it has no such thing."""


class Refusal(Exception):
    """Says that the runner cannot carry out a plan on its machine. The message's last line is the way out."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return the advice for a misspelt name: the closest choice, or else all of them."""
    known = sorted(set(choices))
    close = get_close_matches(word.lower().replace("_", "-"), known, n=1)
    if close:
        return f'Did you mean "{close[0]}"?'
    if not known:
        return "None is defined."
    return f"Choose from: {', '.join(known[:30])}{', ...' if len(known) > 30 else ''}."


def first_to_answer(places: Iterable[Place], ask: Callable[[Place], Answer], failure: Unreachable) -> Answer:
    """Return the first answer from these places.

    Raise the last one's error, or `failure` if there is no place to ask.
    """
    for place in places:
        try:
            return ask(place)
        except Unreachable as error:
            failure = error
    raise failure


def forbidden(address: str) -> Unreachable:
    return Unreachable(f"{address} is needed, and --offline forbids asking for it.", "Set WINCHAIN_MIRROR.")
