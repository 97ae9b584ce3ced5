"""Writes the JSON Schema that editors check toolchains.toml with."""

from pathlib import Path

from winchain import recipes
from winchain.components.schema import describe
from winchain.config.names import RECIPES
from winchain.store.generated_json import JsonSeal

NAME = "toolchains.schema.json"
SEAL = JsonSeal("$comment", "Written by `invoke schema`: {}".format)


def write(root: Path) -> None:
    SEAL.write(root / NAME, describe({name: recipes.built_in(name).options for name in RECIPES}))
