"""Removes winchain's own files from this machine. Each function yields what it removed."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from winchain import terminal
from winchain.agent.reuse.build_folder import BuildFolder
from winchain.agent.services import wine_server
from winchain.files.disk import remove
from winchain.files.ledger import KEPT, listed
from winchain.files.locks import exclusive
from winchain.plan import INSTALLED
from winchain.sources.checkouts import Checkout
from winchain.store import places
from winchain.store.results import Results

IDE_BUILD = "ide"
_WORK_STATE = r"(bisect|source)-[0-9a-f]{8}\.(json|lock)|identity\.(json|lock)"
# All that winchain writes at the top of a project's work folder.
_IN_WORK = re.compile(
    r"build|files|proofs|pycache|repair|copy|nothing|v[bdp]|venv-\w{8}|on-[\w.-]+|result(on-[\w.-]+)?|[\w-]+-cache|git-trace\.txt"
    r"|src(\.(json|writing|patched|sha256|tmp))?|(built|bundled|inputs)-[0-9a-f]{8}\.(json|writing)|[\w.@-]+\.lock(-\w+)?"
    r"|(activated|by-hand|embedding|fetched|mentioned|probed|products|reads?|record|source|state|(audit|failed)-on-[\w.-]+)\.json|.+\.\d+\.tmp"
)
_SIGNS_OF_WORK = ("run.lock", "source.lock", "results*.lock", "on-*/lock", "activated.json", "nothing")
_TOOL = r"[a-z0-9][a-z0-9_-]*(-[\w.+!-]{1,16})?-[0-9a-f]{8}"
# What a vendor's installer put there is known to Windows, and has to be uninstalled.
_BY_INSTALLERS = ("vs-", "oneapi-", "apl-")


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Keep new runs out of the folder for the length of the block, and refuse if one is using it."""
    if not folder.is_dir():
        yield
        return
    with exclusive(folder / places.IN_USE, f"A run is using {folder}.\nWait for it to end."):
        yield
    with suppress(OSError):  # on Windows, a run that was waiting holds it now
        (folder / places.IN_USE).unlink()
    if places.is_marked(folder):
        places.remove_if_unused(folder)


def _keep(folder: Path, names: list[str]) -> None:
    terminal.warn(f"Kept these files, because you added or changed them:{listed(folder, names)}")


def work_folder(folder: Path) -> Iterator[Path]:
    """Clean one project's work folder.

    What may be the user's stays: an edited checkout, files set aside, an IDE's build and unknown names.
    """
    checkout = Checkout(folder)
    checkout.recover()
    unsaved = checkout.unsaved()
    if unsaved:
        _keep(checkout.folder, unsaved)
    else:
        checkout.rescue()
    BuildFolder(folder / "build", folder).claim()
    staying = [path for path in (folder / KEPT, folder / IDE_BUILD) if path.exists()]
    staying += [path for path in sorted(folder.iterdir()) if path not in staying and not _IN_WORK.fullmatch(path.name)]
    for path in staying:
        terminal.warn(f"Kept {path}, whose files winchain did not write, or may not have.")
    staying += folder.glob("src*") if unsaved else []
    for path in [path for path in folder.iterdir() if path not in staying] if staying else [folder]:
        remove(path)
        yield path


def work(root: Path, projects: Collection[str]) -> Iterator[Path]:
    base, known = places.work_root(root), set(map(places.short, projects))
    removed: list[Path] = []
    for path in sorted(base.glob("*")):
        is_work = path.name in known or path.name.startswith("provision@")
        if path.is_dir() and (is_work or any(any(path.glob(sign)) for sign in _SIGNS_OF_WORK)):
            removed += work_folder(path)
        elif re.fullmatch(_WORK_STATE, path.name):
            remove(path)
    left = [path for path in base.glob("*") if path.name not in (".gitignore", places.IN_USE)]
    if left:
        yield from (path for path in removed if path.suffix != ".lock")
    if removed and not left:
        yield base


def results(root: Path) -> Iterator[Path]:
    for folder in [*sorted(root.glob("dist/*/on-*")), *sorted(root.glob("dist/*"))]:
        if folder.is_dir() and (not (kept := Results(folder)).is_new or places.is_marked(folder)):
            left = kept.discard()
            if left:
                _keep(folder, left)
            else:
                yield folder


def _named(folder: Path, pattern: str) -> list[Path]:
    return [path for path in sorted(folder.glob("*")) if re.fullmatch(pattern, path.name)]


def _lock_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def _in_store(store: Path) -> dict[Path, list[Path]]:
    """Return winchain's entries in each folder of the store.

    They go by their names, as the user may keep other files there.
    """
    packages = [path.parents[1] for path in store.glob("conda/*/info/index.json") if _lock_of(path.parents[1]).exists()]
    tools = [
        path
        for path in _named(places.tools(), _TOOL)
        if _lock_of(path).exists() or ((path / INSTALLED).exists() and not path.name.startswith(_BY_INSTALLERS))
    ]
    return {
        store / "trees": _named(store / "trees", r"[0-9a-f]{16}\.json"),
        store / "runners": _named(store / "runners", r"runner-[0-9a-f]{8}\.pyz(\.cpython-[\w.]+)?"),
        store / "files": _named(store / "files", "[0-9a-f]{32}"),
        store / "partial": _named(store / "partial", r"([0-9a-f]{32}){1,2}\.(lock|part(\.\d+\.tmp)?)"),
        store / "repodata": [lock.parent for lock in store.glob("repodata/*/in-use.lock")],
        store / "conda": [*packages, *map(_lock_of, packages), *([store / "conda/.cache.lock"] if packages else [])],
        places.tools() / "proved": _named(places.tools() / "proved", "[0-9a-f]{16}"),
        places.tools(): [*tools, *_named(places.tools(), rf"{_TOOL}\.lock")],
    }


def store() -> Iterator[Path]:
    for prefix in _named(places.tools(), "wine-[0-9a-f]{8}"):
        wine_server.stop_waiting(prefix)
    for folder, entries in _in_store(places.cache()).items():
        for entry in entries:
            if entry.is_dir():
                remove(entry / INSTALLED)  # first, so that half a tool is not taken for a whole one
            remove(entry)
        if entries:
            places.remove_if_unused(folder)
            yield from (entry for entry in entries if entry.suffix != ".lock") if folder.exists() else [folder]
