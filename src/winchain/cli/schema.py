"""schema: the JSON Schema that editors check toolchains.toml with."""

from contextlib import suppress
from pathlib import Path

from winchain import recipes, terminal
from winchain.cli import Outcome
from winchain.components.schema import describe
from winchain.config import text
from winchain.config.names import RECIPES
from winchain.errors import WinchainError
from winchain.lock.workspace import Workspace
from winchain.store.generated_json import Seal

NAME = "toolchains.schema.json"
SEAL = Seal("$comment", "Written by `invoke schema`: {}".format)


def write(root: Path) -> None:
    SEAL.write(root / NAME, describe({name: recipes.built_in(name).options for name in RECIPES}))


def schema() -> Outcome:
    with suppress(WinchainError):  # a file that opens brings its plug-ins, and one that does not needs the schema most
        Workspace.open()
    write(text.find().parent)
    terminal.say(f"Wrote {NAME}.")
    return {"written": [NAME]}, 0
