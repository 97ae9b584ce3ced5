"""Asks the user to accept a vendor's licence, once and explicitly."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from winchain.components import COMPONENTS
from winchain.errors import Refused
from winchain.files.disk import read_state, write_json
from winchain.terminal import say


def _record() -> Path:
    folder = os.environ.get("WINCHAIN_SETTINGS") or platformdirs.user_config_path("winchain", appauthor=False)
    return Path(folder, "licenses.json")


def ask(question: str) -> bool:
    """Ask a question, and return whether the answer is yes. Without a terminal it is no."""
    try:
        return sys.stdin.isatty() and input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def require(names: Iterable[str], accept: bool) -> None:
    by_variable = os.environ.get("WINCHAIN_ACCEPT_LICENSES", "").replace(",", " ").split()
    terms = {name: COMPONENTS[name].licence for name in names if COMPONENTS[name].licence and name not in by_variable}
    if not terms:
        return
    accepted = read_state(_record())
    open_terms = {name: text for name, text in terms.items() if name not in accepted}
    if not open_terms:
        return
    listed = "".join(f"\n  {name}: {text}" for name, text in open_terms.items())
    if not accept and not ask(f"These components come under their vendors' licences:{listed}\nDo you accept them?"):
        raise Refused(
            f"These licences have not been accepted:{listed}",
            f"Read them, then pass --accept-licenses once. In CI, set WINCHAIN_ACCEPT_LICENSES={','.join(open_terms)}.",
        )
    write_json(_record(), accepted | open_terms)
    say(f"Recorded in {_record()} that you accept:{listed}")
