"""The places that carry out a plan: they get the runner there, and stream back."""

from winchain.errors import Refused
from winchain.lock.workspace import Selection, Workspace
from winchain.targets.target import Target


def default(selection: Selection) -> str:
    return "docker" if {"windows", "linux"} & set(selection.pins) else "local"


def open_target(name: str, workspace: Workspace, selection: Selection) -> Target:
    if name != "local":
        raise Refused(f'There is no target "{name}".', "Use --on local.")
    from winchain.targets.local import Local

    return Local()
