"""Carries out one plan on a received source, in a container or on a host, and packs the results."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path

from winchain.agent.jobs import transfer
from winchain.agent.jobs.received import Received
from winchain.agent.runner import prompt
from winchain.agent.runner.execute import execute
from winchain.files import manifests, walking
from winchain.plan import Folders, Plan, Result, SourceFacts


def folders(root: Path, work: str, source_in_copy: str = "") -> Folders:
    base = root / "w" / work
    return Folders(base / "src" / source_in_copy, base, base / "out", root / "tools")


def _with_linked(source: Path, files: Mapping[str, str]) -> dict[str, str]:
    """Return the files with each link replaced by what it leads to, and without git's history."""
    found = {}
    for name, entry in files.items():
        if entry.startswith(manifests.LINK):
            for path in walking.files_at(str(source / name), ()):
                found[Path(path).relative_to(source).as_posix()] = walking.stamped(path)[1]
        elif ".git" not in name.split("/"):
            found[name] = entry
    return found


def _facts(received: Received, place: str) -> SourceFacts:
    """Return the facts about a received source. `place` is its folder among the received files."""
    manifest = received.manifest()
    files = _with_linked(received.source, {name: entry for name, entry in manifest.items() if entry != "folder"})
    empty = [
        name.rstrip("/") for name, entry in manifest.items() if entry == "folder" and ".git" not in name.split("/")
    ]
    if not place:
        return SourceFacts(files=files, empty_folders=empty)
    return SourceFacts(
        files={posixpath.relpath(f"/{name}", f"/{place}"): entry for name, entry in files.items()},
        surroundings=posixpath.relpath("/", f"/{place}"),
        empty_folders=[posixpath.relpath(f"/{name}", f"/{place}") for name in empty],
    )


def run(
    root: Path, work: str, plan: Plan, write: Callable[[bytes], object], cancelled: Callable[[], bool] = bool
) -> Result:
    place = folders(root, work, plan.source_in_copy)
    os.environ.setdefault("SCCACHE_DIR", str(root / "sccache"))
    received = Received(place.work)
    received.mark_in_use()
    is_cloned = any("@{source}/.git" in step.makes for step in plan.steps)
    facts = SourceFacts() if is_cloned else _facts(received, plan.source_in_copy)
    if plan.command:
        result = prompt.unattended(plan, place, write, cancelled)
    else:
        result = execute(plan, place, write, cancelled, source=facts)
    received.mark_idle()
    return result


def pack_results(place: Folders, have: Mapping[str, str] | None, result: object) -> Path:
    """Pack the result, with the files that differ from `have`. If that is None, pack no files."""
    names = [] if have is None else manifests.everything(place.out)
    listing = manifests.Listing(place.out, names, place.work / "out.json")
    transfer.FilesToSend(listing, have or {}).save(bundle := place.work / "outbox.gz", result)
    listing.manifest()
    return bundle
