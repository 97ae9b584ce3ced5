"""Reads the names that become nox sessions. It skips the pins, so that `nox -l` stays quick."""

from pathlib import Path
from typing import Any

from winchain.config import extending
from winchain.config.text import Document, Place

IMAGE_BASES = ("windows", "linux")
GENERAL_RECIPES = ("cmake", "meson", "command", "wheel")
RECIPES = (*GENERAL_RECIPES, "pytorch", "paddle", "marian", "onednn")  # the built-in ones


def _table(data: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Return a nested table, or an empty one if a value has the wrong type.

    The session that reads the whole file explains that.
    """
    for key in keys:
        value = data.get(key)
        data = value if isinstance(value, dict) else {}
    return data


def listing(path: Path) -> tuple[list[str], dict[str, str], list[str]]:
    """Return the projects, the matrix cells with their projects, and the toolchains that have an image."""
    document = Document.read(path)
    wanted = (text for keys, text in document.sections() if keys[:1] != ("lock",) or "cells" in keys)
    data = document.parse("".join(wanted))
    cells = {
        f"{project}-{label}": project
        for project in _table(data, "matrix")
        for label in _table(data, "lock", "matrix", project, "cells")
    }
    toolchains = {name: _table(data, "toolchain", name) for name in _table(data, "toolchain")}
    top = Place(document, ("toolchain",))
    images = [name for name in toolchains if set(IMAGE_BASES) & set(extending.keys_of(name, toolchains, top))]
    return list(_table(data, "project")), cells, images
