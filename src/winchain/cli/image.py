"""The command image, which writes a toolchain's Dockerfile, and builds, pulls or pushes its image."""

from pathlib import Path

from winchain import targets, terminal
from winchain.cli import Outcome
from winchain.config.names import IMAGE_BASES
from winchain.errors import Failed, Refused
from winchain.flags import Flags
from winchain.lock import gaps
from winchain.lock.workspace import Workspace
from winchain.targets.images import context


def image(
    toolchain: str | None = None,
    write_only: bool = False,
    push: bool = False,
    check: bool = False,
    *,
    flags: Flags,
    root: Path | None = None,
) -> Outcome:
    workspace = Workspace.open(root)
    if push and (write_only or check):
        raise Refused("--push needs a built image.", "Leave out --write-only and --check.")
    if push and not workspace.config.tables.images.registry:
        raise Refused("--push needs a registry.", 'Add [images] with registry = "HOST/REPOSITORY" to toolchains.toml.')
    if write_only or check:
        every = [each for each, defined in workspace.config.toolchains.items() if set(IMAGE_BASES) & set(defined.wants)]
        return _folders(workspace, [toolchain] if toolchain else every, flags, check)
    if not toolchain:
        raise Refused("Which image should be built?", "Name a toolchain: `winchain image TOOLCHAIN`.")
    from winchain.targets.images import build, engine  # the docker library is slow to load

    wanted, pins = workspace.toolchain_pins(toolchain)
    platform = context.platform_of(wanted, pins)
    host = targets.host(flags.on or "docker", workspace)
    if host and not host.docker:
        raise Refused(
            f"{flags.on} is not a Docker engine.", "Images are built on docker, or on a host that has `docker`."
        )
    connected = engine.Engine.connect(host.docker if host else None)
    connected.isolation(pins, wanted.container)
    pins = gaps.record_pins(workspace, wanted, pins, platform, flags)
    built = build.Image(connected, wanted, pins, context.describe(wanted, pins), workspace.config.tables.images)
    if wanted.name in workspace.config.toolchains:  # a matrix's cells would flood the folder
        context.write(context.folder_of(workspace.root, wanted.name, built.context), built.context)
    origin = built.ensure(flags)
    if push:
        built.push()
    terminal.say(f"{built.name} ({origin}{', pushed' if push else ''})")
    return {"image": built.name, "origin": origin, "pushed": push}, 0


def _folders(workspace: Workspace, names: list[str], flags: Flags, check: bool) -> Outcome:
    folders = []
    for name in names:
        wanted, pins = workspace.toolchain_pins(name)
        described = context.describe(wanted, pins)
        if flags.locked:
            gaps.record_pins(workspace, wanted, pins, described.platform, flags)
        folder = context.folder_of(workspace.root, wanted.name, described)
        if check and not context.is_current(folder, described):
            raise Failed(f"{folder} is stale.", "Run `winchain image --write-only`.")
        if not check:
            context.write(folder, described)
            for gap in gaps.in_pins(pins, described.platform).values():
                terminal.warn(f"{wanted.name}: {gap}; {gaps.LATER}")
        terminal.say(f"{folder} is current.")
        folders.append(folder)
    made = (path.parent for path in workspace.root.glob("docker/*/*/install.ps1"))
    if check and len(names) > 1 and (left := [folder for folder in made if folder not in folders]):
        raise Failed(f"{left[0]} belongs to no toolchain.", "Delete it.")
    return {"folders": list(map(str, folders))}, 0
