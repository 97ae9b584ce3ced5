"""A pytest plug-in that imports the wheel's modules, although pytest puts folders of the source first on sys.path.

It runs in a project's test environment, under any Python from 3.9.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import machinery, metadata


def _installed() -> dict[str, str]:
    """Return the top-level modules of what was installed from a file, each with the folder that it is in."""
    found = {}
    for package in metadata.distributions():
        if package.read_text("direct_url.json"):
            names = {path.parts[0].partition(".")[0] for path in package.files or ()}
            found.update(dict.fromkeys(names - {"test", "tests", "conftest"}, str(package.locate_file(""))))
    return found


class _Finder:
    def __init__(self) -> None:
        self._folders = _installed()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> machinery.ModuleSpec | None:
        return machinery.PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


def pytest_addoption() -> None:
    """Install the finder. This is the first hook that pytest calls, before it reads a conftest.py."""
    sys.meta_path.insert(0, _Finder())
