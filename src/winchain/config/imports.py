"""Loads the user's own code, as "module:NAME" beside toolchains.toml, or as an installed package's entry point."""

import importlib
import importlib.util
import sys
from contextlib import suppress
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from winchain.config.text import Place

T = TypeVar("T")


def entry_points(group: str) -> dict[str, str]:
    from importlib.metadata import entry_points  # slow to load

    return {point.name: point.value for point in entry_points(group=f"winchain.{group}")}


def _import(module: str, root: Path) -> ModuleType:
    """Import a module without caching its bytecode, which Python would still run after an edit of the same size in the same second."""
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(root))
    try:
        return importlib.import_module(module)
    finally:
        sys.path.remove(str(root))
        sys.dont_write_bytecode = setting


def load(reference: str, kind: type[T], place: Place) -> T:
    (module, _, name), root = reference.partition(":"), place.document.path.parent
    if not (module[:1].isidentifier() and name):
        raise place.refuse(f'"{reference}" names no Python object.', 'Write "module:NAME".')
    try:
        found = getattr(_import(module, root), name, None)
    except (ImportError, SyntaxError) as error:
        raise place.refuse(f"cannot import {module}: {error}.", f"Put {module}.py in {root}.") from None
    if not isinstance(found, kind):
        raise place.refuse(f"{reference} is not a winchain.{kind.__name__}.", f"Set {name} = {kind.__name__}(...).")
    return found


def files_of(reference: str, root: Path) -> list[Path]:
    """Return the files of a module and of what it imports from beside toolchains.toml, or else its installed file."""
    module, finder = reference.partition(":")[0], ModuleFinder([str(root)])
    with suppress(ImportError, SyntaxError):  # `load` explains these
        finder.import_hook(module)
    files = [getattr(module, "__file__", None) for module in finder.modules.values()]
    with suppress(ImportError, ValueError):
        if not files and (installed := importlib.util.find_spec(module)):
            files = [installed.origin]
    return sorted(Path(file) for file in files if file)
