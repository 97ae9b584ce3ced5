"""clean: removes what winchain made, and nothing else."""

from collections.abc import Iterator
from contextlib import closing

from winchain import targets, words
from winchain.commands import Outcome
from winchain.errors import Refused
from winchain.lock.workspace import Workspace
from winchain.runner.files import exclusive, remove
from winchain.store import places


def _local(workspace: Workspace, store: bool) -> Iterator[str]:
    work = places.work_root(workspace.root)
    for lock in work.glob("*/run.lock"):
        with exclusive(lock, f"A run is using {lock.parent}.\nWait for it to end."):
            pass
    marked = [
        work,
        *sorted((workspace.root / "dist").glob("*")),
        *sorted((workspace.root / "dist").glob("*/on-*")),
    ]
    folders = [folder for folder in marked if places.is_ours(folder)]
    if store:
        # What a vendor's installer put there is known to Windows, and has to be uninstalled.
        installed = ("vs-", "oneapi-", "apl-")
        folders += [places.cache() / name for name in ("checked", "files", "partial", "conda", "repodata")]
        folders += [path for path in places.tools().glob("*-*") if not path.name.startswith(installed)]
    for folder in folders:
        if folder.exists():
            remove(folder)
            yield str(folder)


def _engine(workspace: Workspace, address: str | None, images: bool) -> Iterator[str]:
    from docker.errors import APIError

    from winchain.images.context import LABEL
    from winchain.images.engine import Engine, explaining
    from winchain.targets.docker import OWNER, owner_label

    api, mine = Engine.connect(address).api, {"label": f"{OWNER}={owner_label(workspace.root)}"}
    with explaining("Cannot clean the engine"):
        for container in api.containers(all=True, filters=mine):
            api.remove_container(container["Id"], force=True)
            yield f"container {container['Names'][0].lstrip('/')}"
        for volume in api.volumes(filters=mine)["Volumes"] or ():
            api.remove_volume(volume["Name"])
            yield f"volume {volume['Name']}"
        # An image that somebody derived from ours has our label too, but not our name.
        repository = workspace.config.images.registry or "winchain"
        for image in api.images(filters={"label": LABEL}) if images else ():
            for tag in (tag for tag in image["RepoTags"] or () if tag.rpartition(":")[0] == repository):
                try:
                    api.remove_image(tag)
                except APIError as error:
                    words.warn(f"Kept {tag}: {error.explanation}")
                else:
                    yield f"image {tag}"


def _host(workspace: Workspace, name: str) -> Iterator[str]:
    from winchain.targets.winrm import bootstrap
    from winchain.targets.winrm.target import WinRM

    target = WinRM(name, workspace.config.hosts[name], workspace.root)
    with closing(target.machine.connection):
        if bootstrap.with_any_python(target.machine):
            yield from (f"{path} on {name}" for path in target.machine.ask("clean", owner=target.owner))


def clean(on: str | None, images: bool, store: bool) -> Outcome:
    workspace = Workspace.open()
    host = targets.host(on or "local", workspace)
    if store and on not in (None, "local"):
        raise Refused("--store is this machine's.", "Leave out --on.")
    used_docker = any(places.work_root(workspace.root).glob("*/on-docker"))
    removed: list[str] = []
    if on and host and host.winrm:
        removed += _host(workspace, on)
    elif on not in (None, "local") or images or (on is None and used_docker):
        try:
            removed += _engine(workspace, host.docker if host else None, images)
        except Refused as error:
            if on or images:
                raise
            words.warn(f"Containers were left: {error.cause}")
    if on in (None, "local"):
        removed += _local(workspace, store)
    words.say("\n".join(f"Removed {each}" for each in removed) or "There was nothing to remove.")
    return {"removed": removed}, 0
