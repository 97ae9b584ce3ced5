"""Corrects the headers that Ninja lists for an object that came from a compiler cache.

On a hit, sccache repeats what cl printed for /showIncludes in the folder where the object was first compiled. Ninja
would then watch that folder's headers, and miss every change to this one's.
"""

from __future__ import annotations

from pathlib import Path

from winchain.agent.reuse import ninja
from winchain.agent.reuse.inputs import Inputs
from winchain.plan import RUN_LOCK


def _counterparts(header: Path, inputs: Inputs) -> list[str]:
    """Return the files of this run whose paths end as that header's does."""
    folders = inputs.folders
    tops = [folders.work, folders.source, *folders.attached.values()]
    endings = ["/".join(header.parts[start:]) for start in range(1, len(header.parts))]
    return [ninja.normal(top, ending) for top in tops for ending in endings if (top / ending).is_file()]


def _is_another_runs(header: Path) -> bool:
    """Return whether a header is missing or lies in another run's folder, so that this build cannot have read it."""
    return not header.exists() or any((folder / RUN_LOCK).exists() for folder in header.parents)


def correct(folder: Path, inputs: Inputs) -> None:
    replacements = {}
    for header in ninja.all_headers(folder):
        if not inputs.is_elsewhere(header):
            continue
        own = _counterparts(Path(header), inputs)
        if own:
            paths = own if _is_another_runs(Path(header)) else [header, *own]
            replacements[header] = [Path(path).as_posix() for path in paths]
    if replacements:
        ninja.replace_headers(folder, replacements)
