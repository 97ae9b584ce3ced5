"""Resolves `extends`, with which a toolchain starts from another one's keys."""

import re
from collections.abc import Mapping
from typing import Any

from winchain.config.text import Place
from winchain.errors import suggest

_JOINED_TABLES = ("archives", "waive", "container")
_JOINED_LISTS = ("requirements", "libraries")


def keys_of(
    name: str, tables: Mapping[str, Mapping[str, Any]], top: Place, heirs: tuple[str, ...] = ()
) -> dict[str, tuple[Place, Any]]:
    """Return a toolchain's own and inherited keys, each with the place that sets it.

    `top` is the table of all toolchains.
    """
    table, place = dict(tables[name]), top / name / "extends"
    parent = table.pop("extends", None)
    if parent is None:
        return {key: (top / name / key, value) for key, value in table.items()}
    if not isinstance(parent, str) or parent not in tables:
        raise place.refuse(f"there is no toolchain {parent!r}.", suggest(str(parent), set(tables) - {name}))
    if parent in (*heirs, name):
        circle = " -> ".join((*heirs, name, parent))
        raise place.refuse(f"these toolchains extend each other: {circle}.", "Remove one `extends`.")
    keys = keys_of(parent, tables, top, (*heirs, name))
    for key, value in table.items():
        if value is False:
            keys.pop(key, None)
        else:
            keys[key] = (top / name / key, _joined(key, keys[key][1], value) if key in keys else value)
    return keys


def _joined(key: str, inherited: Any, own: Any) -> Any:
    if key in _JOINED_TABLES and isinstance(inherited, dict) and isinstance(own, dict):
        return {name: value for name, value in (inherited | own).items() if value is not False}
    if key in _JOINED_LISTS and isinstance(inherited, list) and isinstance(own, list):
        replaced = {package_of(entry).replace("_", "-") for entry in own}
        return [entry for entry in inherited if package_of(entry).replace("_", "-") not in replaced] + own
    return own


def package_of(requirement: object) -> str:
    return re.split(r"[^\w.-]", str(requirement))[0].lower()
