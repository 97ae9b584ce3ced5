"""schema: the JSON Schema that editors check toolchains.toml with."""

from pathlib import Path

from winchain import recipes, words
from winchain.commands import Outcome
from winchain.components.schema import schema
from winchain.config import text
from winchain.runner.files import write_json

NAME = "toolchains.schema.json"


def write(root: Path) -> None:
    write_json(root / NAME, schema({name: recipes.built_in(name).options for name in recipes.BUILT_IN}))


def refresh() -> Outcome:
    write(text.find().parent)
    words.say(f"Wrote {NAME}.")
    return {"written": [NAME]}, 0
