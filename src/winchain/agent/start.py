"""The __main__.py of the runner's zip file.

The runner imports over two hundred modules, and to open a file is slow on Windows, and slower still under Wine. So it
keeps the bytecode of all of them in one file beside the zip file, and imports them from memory.
"""

import importlib
import marshal
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from zipimport import zipimporter

# pathlib is among the modules that are slow to import at this point.
# ruff: noqa: PTH100, PTH116, PTH120, PTH123


class KeptModules:
    """Finds and loads the modules that earlier starts of this zip file with this Python have imported."""

    def __init__(self, packed: str) -> None:
        facts = os.stat(packed)
        self._file = f"{packed}.{sys.implementation.cache_tag}"
        self._key = (packed, facts.st_size, facts.st_mtime_ns, sys.executable, sys.version)
        self._modules: dict[str, tuple[str, bool, bytes]] = {}  # its file, whether it is a package, and its bytecode
        self._has_grown = False
        try:
            with open(self._file, "rb") as stream:
                key, modules = marshal.loads(stream.read())
        except (OSError, EOFError, ValueError, TypeError):  # missing or damaged, so it is made again
            return
        if key == self._key:
            self._modules = modules

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            found = PathFinder.find_spec(name, path)
            if not (found and found.origin and isinstance(found.loader, SourceFileLoader | zipimporter)):
                return found
            code = marshal.dumps(found.loader.get_code(name))
            self._modules[name] = (found.origin, found.submodule_search_locations is not None, code)
            self._has_grown = True
        origin, is_package, _ = self._modules[name]
        spec = ModuleSpec(name, self, origin=origin)  # type: ignore[arg-type]
        spec.has_location = True
        spec.submodule_search_locations = [os.path.dirname(origin)] if is_package else None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Have Python make an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        exec(marshal.loads(self._modules[module.__name__][2]), vars(module))

    def get_data(self, path: str) -> bytes:
        """Return a file of the zip file, for `pkgutil`."""
        return zipimporter(self._key[0]).get_data(path)

    def save(self) -> None:
        if not self._has_grown:
            return
        from contextlib import suppress
        from pathlib import Path

        from winchain.files.disk import replacing

        with suppress(OSError), replacing(Path(self._file)) as draft:  # without it, the next start is only slower
            draft.write_bytes(marshal.dumps((self._key, self._modules)))


if __name__ == "__main__":
    sys.path[0] = os.path.abspath(sys.path[0])
    kept = KeptModules(sys.path[0])
    sys.meta_path.insert(sys.meta_path.index(PathFinder), kept)
    try:
        importlib.import_module("winchain.agent.jobs.main").main()
    finally:
        kept.save()
