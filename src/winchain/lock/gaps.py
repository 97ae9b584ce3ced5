"""Finds and fills the gaps of a lock: what it had to leave out, and what the first connected build records."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from winchain import store
from winchain.components import COMPONENTS, toolchain
from winchain.components.component import FeedPolicy
from winchain.config.model import Source, Toolchain
from winchain.config.names import IMAGE_BASES
from winchain.config.pins import File, Lock, LockedCell, Pin, SourcePin
from winchain.errors import Refused, Unreachable, WinchainError
from winchain.files.manifests import sha256_of
from winchain.flags import Flags
from winchain.lock.workspace import Selection, Workspace
from winchain.store import archives, git
from winchain.terminal import say

LATER = "the next lock or build with a network records it."
WAY_OUT = "`winchain lock` fills that in, or says why it cannot."


def is_local(source: Source) -> bool:
    return not git.is_remote(source.git or source.url or "")


def fill_source(source: Source, pin: SourcePin, root: Path, offline: bool) -> SourcePin:
    if source.git and source.rev:
        return replace(pin, commit=git.resolve(git.address_of(source, root), source.rev, offline))
    (archive,) = store.downloads.fetch([File(url=source.url)], offline, is_source=True)
    archives.check_size(archive)
    return replace(pin, sha256=sha256_of(archive))


def in_pins(pins: Mapping[str, Pin], platform: str, with_image: bool = True) -> dict[str, str]:
    """Return what each pin lacks for a platform. A build outside a container does not need the base image's pin."""
    used = [name for name in pins if with_image or name not in IMAGE_BASES]
    gaps = {name: COMPONENTS[name].gap(pins[name], platform) for name in used}
    return {name: f"{name} {pins[name].version} lacks {gap}" for name, gap in gaps.items() if gap}


def explained(gap: str, error: WinchainError) -> str:
    """Return a message that says what is missing, why, and what would fill it in."""
    cause = " ".join(error.cause.split())[:300]
    if isinstance(error, Unreachable):
        return f"{gap}; {LATER} {cause}"
    return f"{gap}, and a run that needs that is refused. {cause} {error.fix}".rstrip()


def in_toolchains(workspace: Workspace) -> list[str]:
    found = set[str]()
    for name, wanted in workspace.config.toolchains.items():
        for platform in toolchain.platforms(wanted):
            found.update(in_pins(workspace.lock.toolchains.get(name, {}), platform).values())
    return sorted(found)


def in_source(selection: Selection) -> list[str]:
    pin = selection.source
    return [f"the source of {selection.project_name} is not pinned"] if pin and not (pin.commit or pin.sha256) else []


def _refuse(missing: list[str]) -> Refused:
    listed = "".join(f"\n  {gap}" for gap in missing)
    return Refused(f"--locked was given, and the lock is not complete:{listed}", WAY_OUT)


def record_pins(
    workspace: Workspace,
    wanted: Toolchain,
    pins: Mapping[str, Pin],
    platform: str,
    flags: Flags,
    write: bool = True,
    with_image: bool = True,
) -> Mapping[str, Pin]:
    """Fill in the pins' gaps for this platform, write them to the file, and return the pins."""
    missing = in_pins(pins, platform, with_image)
    if not missing:
        return pins
    if flags.locked:
        raise _refuse(list(missing.values()))
    requests = toolchain.requests(wanted)
    filled = {}
    for name, gap in missing.items():
        say(f"Looking up what is missing: {gap}")
        request = toolchain.in_context(requests[name], pins)
        filled[name] = COMPONENTS[name].fill(pins[name], request, platform, FeedPolicy(flags.offline))

    def everywhere(others: Mapping[str, Pin]) -> dict[str, Pin]:
        return {name: filled[name] if name in filled and pin == pins[name] else pin for name, pin in others.items()}

    if not write:
        return everywhere(pins)
    latest = Workspace.open(workspace.root)  # a download can take long enough for someone to edit the file
    lock = latest.lock
    matrices = {
        name: replace(
            matrix, cells={label: LockedCell(everywhere(c.pins), c.excluded) for label, c in matrix.cells.items()}
        )
        for name, matrix in lock.matrices.items()
    }
    latest.save(Lock({name: everywhere(each) for name, each in lock.toolchains.items()}, lock.sources, matrices))
    return everywhere(pins)


def record(workspace: Workspace, selection: Selection, platform: str, flags: Flags, with_image: bool) -> Selection:
    source = selection.source
    if flags.locked and (missing := [*in_pins(selection.pins, platform, with_image).values(), *in_source(selection)]):
        raise _refuse(missing)
    pins = record_pins(
        workspace, selection.toolchain, selection.pins, platform, flags, not selection.transient, with_image
    )
    if source and in_source(selection):
        source = fill_source(selection.project.source, source, workspace.root, flags.offline)
        if not selection.transient:
            latest = Workspace.open(workspace.root)
            latest.save(replace(latest.lock, sources={**latest.lock.sources, selection.project_name: source}))
    return replace(selection, pins=pins, source=source)
