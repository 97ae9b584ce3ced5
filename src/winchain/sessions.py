"""The nox face: `register(__file__)` in a noxfile adds the sessions of the toolchains.toml beside it."""

import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import nox

from winchain.config import names, text
from winchain.error_handling import explained
from winchain.errors import WinchainError

__all__ = ["register"]

_DOCS = {
    "configure": "Configure {}.",
    "build": "Configure and build {}.",
    "test": "Build {}, and run its tests.",
    "image": "Write and build the image of toolchain {}.",
}


def register(noxfile: str | Path) -> None:
    """Add configure-, build- and test- for each project and matrix cell, and image- for each image."""
    try:
        with explained():
            path = text.find(Path(noxfile).absolute().parent)
            projects, cells, images = names.listing(path)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except WinchainError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    for name in (*projects, *cells):
        for phase in ("configure", "build", "test"):
            _add(phase, name, path.parent, [f"{phase}-{cells[name]}-matrix"] if name in cells else [])
    for name in images:
        _add("image", name, path.parent)


def _add(verb: str, name: str, root: Path, tags: Sequence[str] = ()) -> None:
    def body(session: nox.Session) -> None:
        from winchain.cli import nox_face  # listing the sessions needs none of it

        status, reason = nox_face.perform(verb, name, session.posargs, root, Path(session.invoked_from))
        if status == "cancelled":
            raise KeyboardInterrupt
        if status == "failed":
            session.error(reason)
        if status == "skipped":
            session.skip(reason.rstrip("."))

    body.__doc__ = _DOCS[verb].format(name)
    # They are not default sessions, because a bare `nox` would start builds that take hours. But nox's JSON holds only the chosen sessions.
    own = set(takewhile("--".__ne__, sys.argv))
    listing = "--json" in own and not own.isdisjoint(("-l", "--list", "--list-sessions"))
    nox.session(name=f"{verb}-{name}", python=False, default=listing, tags=tags)(body)
