"""Turns every failure into a WinchainError, at the places where control goes back to the user."""

import errno
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from winchain.errors import Failed, Refusal, Refused, WinchainError

_WAYS_OUT = {
    errno.ENOSPC: "Free some disk, and run the same command again.",
    errno.ENAMETOOLONG: "Use a shorter path.",
}


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (WinchainError, BrokenPipeError):
        raise
    except Refusal as error:
        raise Refused(*str(error).split("\n", 1)) from None
    except OSError as error:
        fix = _WAYS_OUT.get(error.errno or 0, "Check the path, its permissions and the free disk.")
        raise Failed(str(error), fix) from error
    except Exception as error:
        if os.environ.get("WINCHAIN_DEBUG"):
            raise
        raise _unexpected(error) from error


def _unexpected(error: Exception) -> Failed:
    """Return the error for an unexpected exception.

    It names the innermost line, which may be in the user's own recipe.
    """
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return Failed(
        f"Unexpected {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {str(error)[:500]}",
        "If that file is yours, correct it. Otherwise set WINCHAIN_DEBUG=1 for the details, and report them.",
    )
