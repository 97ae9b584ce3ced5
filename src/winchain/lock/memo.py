"""The checked form of a toolchains.toml, kept in the store so that the next run need not parse it again."""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path

from winchain.config.model import Config
from winchain.config.pins import Lock, digest
from winchain.config.text import Document
from winchain.store import places

_READERS = [Path(__file__).parents[1] / package for package in ("config", "components")]


def _place(document: Document) -> tuple[Path, bytes]:
    """The memo's file, and what that starts with while the text, Python and the code that checks it are the same."""
    code = [(it.name, it.stat().st_mtime_ns) for folder in _READERS for it in os.scandir(folder) if it.is_file()]
    key = hashlib.sha256(f"{sys.version}{code}{document.path!r}{document.text}".encode()).digest()
    return places.cache() / "checked" / digest(str(document.path), length=16), key


def recall(document: Document) -> tuple[Config, Lock] | None:
    path, key = _place(document)
    with suppress(OSError, EOFError, pickle.UnpicklingError), path.open("rb") as stream:
        if stream.read(len(key)) == key:
            config, lock = pickle.load(stream)
            return config, lock
    return None


def keep(config: Config, lock: Lock) -> None:
    """A store that cannot be written only costs time."""
    path, key = _place(config.document)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(key + pickle.dumps((config, lock)))
        draft.replace(path)
