"""Works out which binary loads which."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from winchain.checks.audit import known
from winchain.checks.audit.binaries import Binary, Unreadable


class ImportChain(NamedTuple):
    importer: Binary
    chain: str


class Graph:
    def __init__(self, found: Sequence[Binary | Unreadable]) -> None:
        self.binaries = [file for file in found if isinstance(file, Binary)]
        self.unreadable = [file for file in found if isinstance(file, Unreadable)]
        # For each folder and name, the first binary of each machine at or below that folder.
        below: dict[tuple[str, str], dict[str | None, Binary]] = defaultdict(dict)
        for binary in self.binaries:
            for folder in _folders(binary.path):
                below[folder, binary.name].setdefault(binary.machine, binary)

        def nearest(importer: Binary, name: str) -> Binary | None:
            for folder in _folders(importer.path):
                candidates = below.get((folder, name.lower()))
                if candidates:
                    return candidates.get(importer.machine) or next(iter(candidates.values()))
            return None

        self.edges = {binary: {name: nearest(binary, name) for name in binary.imports} for binary in self.binaries}
        self.imported = {target for edges in self.edges.values() for target in edges.values()}

    def loaded_by(self, roots: Iterable[Binary]) -> set[Binary]:
        queue = list(roots)
        loaded = set(queue)
        for binary in queue:
            more = {target for target in self.edges[binary].values() if target} - loaded
            loaded |= more
            queue += more
        return loaded

    @cached_property
    def optional(self) -> set[Binary]:
        """Return the plug-ins, and what only they import. A program carries on when one of those does not load."""
        plugins = self.loaded_by(binary for binary in self.binaries if known.is_plugin(binary.path))
        return plugins - self.loaded_by(binary for binary in self.binaries if binary not in plugins)

    def mixtures(self, kind_of: Callable[[str], str | None]) -> Iterator[dict[str, ImportChain]]:
        """Yield, for each process that loads DLLs of several kinds, the shortest chain of imports that brings each kind."""
        kinds = {name: kind_of(name.lower()) for name in {name for binary in self.binaries for name in binary.imports}}
        loads = self._loads(kinds)
        for roots in self._processes():
            wanted = {kind for root in roots for kind in loads[root]}
            if len(wanted) > 1:
                yield self._chains(roots, kinds, len(wanted))

    def _loads(self, kinds: Mapping[str, str | None]) -> dict[Binary, set[str]]:
        """Return the kinds of DLL that each binary loads, directly or through others."""
        loads = {binary: {kind for name in binary.imports if (kind := kinds[name])} for binary in self.binaries}
        importers = defaultdict(list)
        for binary, edges in self.edges.items():
            for target in filter(None, edges.values()):
                importers[target].append(binary)
        queue = list(self.binaries)
        for binary in queue:
            for importer in importers[binary]:
                if not loads[binary] <= loads[importer]:
                    loads[importer] |= loads[binary]
                    queue.append(importer)
        return loads

    def _processes(self) -> Iterator[list[Binary]]:
        """Yield the binaries that start each process.

        A program is a process of its own. Extension modules share Python's, which is yielded for each package alone,
        and then for all packages together.
        """
        python: list[Binary] = []
        for root in (
            binary for binary in self.binaries if binary not in self.imported or not binary.name.endswith(".dll")
        ):
            if root.name.endswith(".pyd") or (root.package and root.name.endswith(".dll")):
                python.append(root)
            else:
                yield [root]
        python.sort(key=lambda binary: not binary.name.endswith(".pyd"))
        packages = dict.fromkeys(binary.package for binary in python)
        if len(packages) > 1:
            yield from ([binary for binary in python if binary.package == package] for package in packages)
        yield python

    def _chains(self, roots: list[Binary], kinds: Mapping[str, str | None], count: int) -> dict[str, ImportChain]:
        chains: dict[str, ImportChain] = {}
        ways = {root: root.path for root in roots}
        queue = list(roots)
        for binary in queue:
            for name, target in self.edges[binary].items():
                way = f"{ways[binary]} -> {name}" + (" (delayed)" if name in binary.delayed else "")
                kind = kinds[name]
                if kind:
                    chains.setdefault(kind, ImportChain(binary, way))
                if target and target not in ways:
                    ways[target] = way
                    queue.append(target)
            if len(chains) == count:
                break
        return chains


def _folders(path: str) -> Iterator[str]:
    """Yield the folders that contain a file, the nearest first."""
    while path:
        yield (path := path.rpartition("/")[0])
