"""Gives `init --recipe` one of the large projects in winchain's own toolchains.toml, with its pins."""

import importlib
from pathlib import Path
from typing import Any

from winchain.config import extending, lockfile
from winchain.config.pins import Lock
from winchain.config.text import NAME, Document, Place
from winchain.errors import Refused, suggest
from winchain.lock.workspace import Workspace


def _table(title: str, values: dict[str, Any]) -> str:
    """Return a TOML table with a line for each key, and for each entry of a long list."""
    import tomlkit  # slow to load

    def inline(value: Any) -> Any:
        if isinstance(value, dict):
            table = tomlkit.inline_table()
            table.update({key: inline(inner) for key, inner in value.items()})
            return table
        item: Any = tomlkit.item(value)
        return item.multiline(len(value) > 4) if isinstance(value, list) else item

    return f"\n[{title}]\n" + "".join(f"{key} = {inline(value).as_string()}\n" for key, value in values.items())


def parts(name: str) -> tuple[str, str]:
    """Return the user's part of toolchains.toml for a large project, and its lock."""
    ours = Workspace.of(Document.read(Path(importlib.import_module("winchain_projects").__path__[0], NAME)))
    config, data = ours.config, ours.config.document.data
    if name not in (large := [name for name, project in config.projects.items() if not project.source.path]):
        raise Refused(
            f'There is no recipe "{name}" to start from.',
            f"{suggest('', large)} Without --recipe, init describes this folder.",
        )
    toolchain = config.projects[name].toolchain
    keys = extending.keys_of(toolchain, data["toolchain"], Place(config.document))
    head = "#:schema ./toolchains.schema.json\nschema = 1\n"
    head += _table(f"toolchain.{toolchain}", {key: value for key, (_, value) in keys.items()})
    head += _table(f"project.{name}", data["project"][name])
    return head, lockfile.render(Lock({toolchain: ours.lock.toolchains[toolchain]}, {name: ours.lock.sources[name]}))
