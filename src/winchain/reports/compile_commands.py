"""Copies the build's compile_commands.json to one path for each project, as the build folder's depends on the machine."""

from pathlib import Path

from winchain.agent.runner import environment
from winchain.plan import COMPILE_COMMANDS, WRAPPED, WRAPPERS, Plan
from winchain.store.results import Results

NAME = COMPILE_COMMANDS[0]


def publish(plan: Plan, build: Path, kept: Results) -> None:
    """Copy the file among the results, unless the user has put one of that name there."""
    made = next((build / name for name in COMPILE_COMMANDS if (build / name).is_file()), None)
    copy = kept.folder / NAME
    if not made or (copy.exists() and (copy.stat().st_mtime_ns > made.stat().st_mtime_ns or kept.others([NAME]))):
        return
    text, wrapped = made.read_text("utf-8", "replace"), build.with_name("files") / WRAPPED
    if WRAPPED in plan.files:  # clangd looks for the standard headers beside the compiler
        text = text.replace(str(wrapped.with_name(WRAPPERS)), wrapped.read_text("utf-8").partition("\n")[0])
    kept.write(NAME, environment.secrets(plan.environment).mask(text))
