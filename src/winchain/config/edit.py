"""Changes a range in the user's part of toolchains.toml, and keeps its comments and layout."""

from typing import Any

import tomlkit

from winchain.config import lockfile
from winchain.config.model import Config
from winchain.config.text import Document


def with_range(config: Config, toolchains: list[str], component: str, text: str) -> Document:
    head: Any = tomlkit.parse(config.document.head())
    for name in toolchains:
        table = head["toolchain"][name]
        if component not in table:  # it is inherited
            want = config.toolchains[name].wants[component]
            if want.place.keys[1] in toolchains:
                continue
            entry = tomlkit.inline_table()
            entry.update(want.value | {"version": text} if isinstance(want.value, dict) else {})
            table[component] = entry or text
            added = table[component]
            if hasattr(added, "trivia"):
                added.trivia.trail = config.document.newline
        elif isinstance(table[component], dict):
            had_version = "version" in table[component]
            table[component]["version"] = text
            if not had_version and hasattr(added := table[component]["version"], "trivia"):
                added.trivia.trail = added.trivia.trail.replace("\n", config.document.newline)
        else:
            table[component] = text
    return config.document.with_parts(tomlkit.dumps(head), lockfile.render(lockfile.read(config)))
