"""The command schema, which writes the JSON Schema that editors check toolchains.toml with."""

from contextlib import suppress

from winchain import terminal
from winchain.cli import Outcome
from winchain.config import text
from winchain.errors import WinchainError
from winchain.lock.workspace import Workspace
from winchain.scaffold.schema_file import NAME, write


def schema() -> Outcome:
    with suppress(WinchainError):  # a file that opens brings its plug-ins, and one that does not needs the schema most
        Workspace.open()
    write(text.find().parent)
    terminal.say(f"Wrote {NAME}.")
    return {"written": [NAME]}, 0
