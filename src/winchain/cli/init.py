"""The command init, which writes toolchains.toml, noxfile.py and tasks.py, and locks."""

from pathlib import Path

from winchain import terminal
from winchain.cli import Outcome, lock
from winchain.config.text import NAME
from winchain.errors import Refused, WinchainError
from winchain.scaffold import first_files
from winchain.scaffold import workflows as github


def init(
    example: bool = False,
    workflows: bool = False,
    offline: bool = False,
    recipe: str | None = None,
    compiler: str | None = None,
    linux_runners: bool = False,
) -> Outcome:
    root = Path.cwd()
    if example and recipe:
        raise Refused("--example and --recipe each write a whole set-up.", "Give one of them.")
    if recipe and compiler:
        raise Refused("--recipe brings its own compiler.", "Leave out --compiler.")
    if linux_runners and not workflows:
        raise Refused("--linux-runners is about the workflows.", "Add --workflows.")
    if workflows and (root / NAME).exists() and not (example or recipe or compiler):
        terminal.say(f"Wrote {', '.join(written := github.write(root, linux_runners)) or 'nothing'}.")
        github.warn_of_obstacles()
        return {"written": written}, 0
    written = first_files.write(root, example, recipe, compiler) + (
        github.write(root, linux_runners) if workflows else []
    )
    terminal.say(f"Wrote {', '.join(written)}.")
    try:
        lock.lock(offline=offline)
    except WinchainError as error:
        raise type(error)(error.cause, f"{error.fix}\nThe files are written. Then run `winchain lock`.") from None
    if workflows:
        github.warn_of_obstacles()
    terminal.say("`nox -l` lists the sessions.")
    return {"written": written}, 0
