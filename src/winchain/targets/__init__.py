"""The places that carry out a plan: they get the runner there, and stream back."""

from winchain.components import toolchain
from winchain.config.model import Host
from winchain.config.names import IMAGE_BASES
from winchain.errors import Refused, suggest
from winchain.lock.workspace import Selection, Workspace
from winchain.targets.local import Local
from winchain.targets.target import Target

BUILT_IN = ("local", "wine", "docker")


def has_image(selection: Selection) -> bool:
    return not set(IMAGE_BASES).isdisjoint(selection.pins)


def default(selection: Selection) -> str:
    if toolchain.runs_under_wine(selection.toolchain):
        return "wine"
    return "docker" if has_image(selection) else "local"


def listed(on: str) -> list[str]:
    """Return the names in `--on a,b`, each once."""
    names = list(dict.fromkeys(filter(None, map(str.strip, on.split(",")))))
    if on and not names:
        raise Refused(f'--on "{on}" names no target, so nothing would run.', "Name one, or leave --on out.")
    return names


def host(name: str, workspace: Workspace) -> Host | None:
    """Return the host's settings, or None for a built-in target."""
    choices = [*BUILT_IN, *workspace.config.hosts]
    if name not in choices:
        raise Refused(f'There is no target or host "{name}".', suggest(name, choices))
    if name in BUILT_IN and name in workspace.config.hosts:
        raise workspace.config.hosts[name].place.refuse(f"--on {name} already has a meaning.", "Rename the host.")
    return workspace.config.hosts.get(name)


def open_target(name: str, workspace: Workspace) -> Target:
    """Return a target without contacting it.

    Only that one is imported, because the targets' libraries are slow to load.
    """
    settings = host(name, workspace)
    if name == "local":
        return Local()
    if name == "wine":
        from winchain.targets.wine import WineTarget

        return WineTarget()
    if settings and not settings.docker:
        from winchain.targets.remote.target import Remote

        return Remote(name, settings, workspace.root)
    from winchain.targets.docker import Docker

    return Docker(name, settings.docker if settings else None)
