"""schema: the JSON Schema that editors check toolchains.toml with."""

from contextlib import suppress
from pathlib import Path

from winchain import recipes, words
from winchain.cli import Outcome, command
from winchain.components.schema import describe
from winchain.config import text
from winchain.config.names import RECIPES
from winchain.errors import WinchainError
from winchain.lock.workspace import Workspace
from winchain.store.sealed import Seal

NAME = "toolchains.schema.json"
SEAL = Seal("$comment", "Written by `invoke schema`: {}".format)


def write(root: Path) -> None:
    SEAL.write(root / NAME, describe({name: recipes.built_in(name).options for name in RECIPES}))


@command("json")
def schema() -> Outcome:
    """Write the JSON Schema that editors check toolchains.toml with."""
    with suppress(WinchainError):  # a file that opens brings its plug-ins, and one that does not needs the schema most
        Workspace.open()
    write(text.find().parent)
    words.say(f"Wrote {NAME}.")
    return {"written": [NAME]}, 0
