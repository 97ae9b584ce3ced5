"""Packs what travels to a container or a host, and unpacks what comes back."""

import getpass
import glob
import importlib.util
import io
import os
import posixpath
import socket
import zipfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from winchain import terminal
from winchain.agent.jobs import transfer
from winchain.agent.runner import environment
from winchain.config.pins import digest
from winchain.files import manifests
from winchain.files.ledger import Ledger
from winchain.plan import Plan, Result
from winchain.sources import working_tree
from winchain.targets.target import Job

_SHIPPED = {
    "winchain": (
        "winchain/errors.py",
        "winchain/files/*.py",
        "winchain/plan/*.py",
        "winchain/agent/**/*.py",
        "winchain/agent/**/*.c",
    ),
    "pefile": ("pefile.py", "ordlookup/*.py"),
}
# These name files or ports on this machine, and mean nothing on another.
_LOCAL = ("SCCACHE_DIR", "SCCACHE_CONF", "SCCACHE_SERVER_*", "SCCACHE_ERROR_LOG", "PIP_CERT", "AWS_CA_BUNDLE")


def owner() -> str:
    """Return the user and the machine that are asking."""
    return f"{getpass.getuser()}@{socket.gethostname()}"


@cache
def runner() -> tuple[str, bytes]:
    """Return the runner as one file for any Python, with a name that changes with its content."""
    files = {"winchain/__init__.py": ""}
    for module, patterns in _SHIPPED.items():
        spec = importlib.util.find_spec(module)
        assert spec and spec.origin
        top = Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]
        for path in (path for pattern in patterns for path in top.glob(pattern)):
            files[path.relative_to(top).as_posix()] = path.read_text("utf-8")
    files["__main__.py"] = files.pop("winchain/agent/start.py")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, text in sorted(files.items()):
            zipped.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return f"runner-{digest(files)}.pyz", archive.getvalue()


def variables(plan: Plan, also: Sequence[str] = ()) -> dict[str, str]:
    """Return the caller's variables that the plan lets through.

    They may be secrets, so they travel on standard input.
    """
    wanted = environment.matching(os.environ, [*plan.environment.from_caller, *also])
    return {name: value for name, value in wanted.items() if not environment.matching({name: value}, _LOCAL)}


def source_listing(job: Job) -> manifests.Listing:
    """Empty if the target clones the source."""
    names, linked = [], {}
    if job.source and job.upload:
        names, linked = list(job.upload.names), job.upload.linked
        names += working_tree.whole(job.source, only_git=True) if job.with_git else []
    elif job.source:
        names = working_tree.whole(job.source)
    elsewhere = {**linked, **manifests.attached_files(job.attached)}
    place = job.plan.source_in_copy
    if job.source and place:  # the folders beside the source go along, so the top of what is sent lies above it
        elsewhere = {name: os.path.normpath(job.source / name) for name in names} | elsewhere
        names, elsewhere = [], {_from_top(place, name): path for name, path in elsewhere.items()}
    return manifests.Listing(job.source or job.scratch, names, job.scratch / "source.json", elsewhere)


def _from_top(place: str, name: str) -> str:
    return posixpath.normpath(f"{place}/{name}") + ("/" if name.endswith("/") else "")


def changes(listing: manifests.Listing, have: Mapping[str, str]) -> transfer.FilesToSend:
    found = transfer.FilesToSend(listing, have)
    if listing.stamps:
        terminal.say(f"Sending {len(found.changed):,} of {len(listing.stamps):,} files ({terminal.size(found.size)})")
    return found


def results_manifest(results: Ledger, memo: Path) -> manifests.Manifest:
    """Return the manifest of winchain's own results.

    The user's are left out, because files that the target lacks get deleted.
    """
    return manifests.Listing(results.folder, results.ours(), memo).manifest()


def unpack(bundle: Path, results: Ledger) -> Result | None:
    with bundle.open("rb") as packed:
        head = transfer.head_of(stream := transfer.decompressed(packed))
        with results.writing([glob.escape(name) for name in (*head["changed"], *head["removed"])]):
            transfer.apply(stream, head, results.folder, lambda name, entry: None)
    bundle.unlink()
    return Result.from_json(head["note"]) if head["note"] else None
