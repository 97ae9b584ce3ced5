"""The command clean, which removes what winchain made, and nothing else."""

from contextlib import closing, nullcontext

from winchain import cleaning, targets, terminal
from winchain.cli import Outcome
from winchain.errors import Refused
from winchain.lock.workspace import Workspace
from winchain.store import places


def _local(workspace: Workspace, store: bool) -> list[str]:
    root, projects = workspace.root, [*workspace.config.projects, *workspace.config.toolchains, *workspace.cell_names()]
    with cleaning.alone_in(places.cache()) if store else nullcontext(), cleaning.alone_in(places.work_root(root)):
        removed = [*cleaning.work(root, projects), *cleaning.results(root), *(cleaning.store() if store else ())]
    return list(map(str, removed))


def clean(on: str | None = None, images: bool = False, store: bool = False) -> Outcome:
    workspace = Workspace.open()
    host = targets.host(on or "local", workspace)
    if on == "wine":  # it builds in this machine's own folders
        on = "local"
    if store and on not in (None, "local"):
        raise Refused("--store is this machine's.", "Leave out --on.")
    used_docker = any(places.work_root(workspace.root).glob("*/on-docker"))
    removed: list[str] = []
    if on not in (None, "local") or images or (on is None and used_docker):
        try:
            with closing(targets.open_target(on if on and host else "docker", workspace)) as target:
                removed += target.clean(workspace, images)
        except Refused as error:
            if on or images:
                raise
            terminal.warn(f"Containers were left: {error.cause}")
    if on in (None, "local"):
        removed += _local(workspace, store)
    terminal.say("\n".join(f"Removed {each}" for each in removed) or "There was nothing to remove.")
    return {"removed": removed}, 0
