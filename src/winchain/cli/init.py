"""init: writes toolchains.toml, noxfile.py and tasks.py, and locks."""

import importlib.metadata
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from winchain import terminal
from winchain.cli import Outcome, large_projects, lock, schema, surveying
from winchain.cli.surveying.survey import CMAKE_TOOLS, Survey, described
from winchain.config import names
from winchain.config.text import NAME, Document
from winchain.errors import Refused, WinchainError
from winchain.files import traversal
from winchain.files.disk import write_text
from winchain.lock import gaps
from winchain.lock.workspace import Workspace

TEMPLATES = Path(__file__).with_name("templates")
_EXAMPLE = Survey("demo", "cmake", CMAKE_TOOLS | {"mkl": "2026.*"}, source="demo")


def _describe(root: Path, example: bool, compiler: str | None) -> str:
    found = _EXAMPLE if example else surveying.survey(root, prefers_msvc=compiler == "msvc")
    if compiler == "gcc" and found.only_msvc:
        raise Refused(f"This project needs MSVC: {found.needs_msvc}.", "Leave out --compiler.")
    if found.needs_msvc and not compiler:
        other = "" if found.only_msvc else " `--compiler gcc` would try that all the same."
        terminal.say(f"For Windows it gets Microsoft's compiler: {found.needs_msvc}.{other}")
    for note in found.notes:
        terminal.say(note)
    return described(found, with_msvc=compiler == "msvc" if compiler else bool(found.needs_msvc))


def _origin() -> str:
    """The [ci] table. pip remembers the git address that winchain came from."""
    origin = json.loads(importlib.metadata.distribution("winchain").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin and not origin["url"].startswith("file:"):
        return f'\n[ci]\ninstall = "git+{origin["url"]}@{origin["vcs_info"]["commit_id"]}"\n'
    return '\n# Where CI jobs install winchain from.\n# [ci]\n# install = "git+https://..."\n'


def _runner_of(project: str, root: Path) -> dict[str, str]:
    """On Windows, GNU Make has no shell and no Unix tools. So a project that needs it is built on Linux, if it can be."""
    with suppress(WinchainError, KeyError):
        config = Workspace.open(root).config
        wanted = config.toolchains[config.projects[project].toolchain]
        if {"make", "wine"} <= set(wanted.wants):
            return {"<runner>": "ubuntu-latest", "<target>": "wine" if "msvc" in wanted.wants else "local"}
    return {"<runner>": "windows-2022", "<target>": "local"}


def _workflows(root: Path) -> list[str]:
    projects = names.listing(root / NAME)[0]
    project = next((name for name in projects if name.endswith("-windows")), projects[0] if projects else "PROJECT")
    written, values = [], {"<name>": re.sub(r"[^\w-]", "", project), **_runner_of(project, root)}
    for template in traversal.files(TEMPLATES / "github", ".yml"):
        name = f".{template.relative_to(TEMPLATES).as_posix()}"
        if os.path.lexists(root / name):
            terminal.say(f"{name} exists, and was left alone.")
        else:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            text = re.sub("|".join(values), lambda found: values[found[0]], template.read_text("utf-8"))
            (root / name).write_text(text, "utf-8", newline="\n")
            written.append(name)
    return written


def _check_for_ci() -> None:
    """What would stop the workflows in their first run."""
    workspace = Workspace.open()
    if not workspace.config.tables.ci.install:
        terminal.warn(
            f'The workflows cannot install winchain yet. Add to {NAME}:\n  [ci]\n  install = "git+https://..."'
        )
    for gap in gaps.in_toolchains(workspace):
        terminal.warn(f"The workflows pass --locked, and {gap}. {gaps.WAY_OUT}")


def init(
    example: bool = False,
    workflows: bool = False,
    offline: bool = False,
    recipe: str | None = None,
    compiler: str | None = None,
) -> Outcome:
    root = Path.cwd()
    if example and recipe:
        raise Refused("--example and --recipe each write a whole set-up.", "Give one of them.")
    if recipe and compiler:
        raise Refused("--recipe brings its own compiler.", "Leave out --compiler.")
    if workflows and (root / NAME).exists() and not (example or recipe or compiler):
        terminal.say(f"Wrote {', '.join(written := _workflows(root)) or 'nothing'}.")
        _check_for_ci()
        return {"written": written}, 0
    for taken in filter(os.path.lexists, [root / NAME, *([root / "demo"] if example else [])]):
        raise Refused(f"{taken} exists already.", "Edit it, or run init in another folder.")
    if recipe:
        text, pins = large_projects.parts(recipe)
    else:
        text, pins = _describe(root, example, compiler), ""
    written = [NAME]
    if example:
        shutil.copytree(importlib.import_module("winchain_example").__path__[0], root / "demo")
        written.append("demo")
    write_text(root / NAME, Document(root / NAME, "").with_parts(text + _origin(), pins).text)
    if schema.SEAL.may_write(root / schema.NAME):
        schema.write(root)
        written.insert(1, schema.NAME)
    else:
        terminal.say(f"{schema.NAME} exists, and was left alone.")
    written += _workflows(root) if workflows else []
    for name in ("noxfile.py", "tasks.py"):
        lines = (TEMPLATES / f"{name}.txt").read_text("utf-8")
        if os.path.lexists(root / name):
            terminal.say(f"{name} exists, and was left alone. Add these lines to it:\n\n{lines}")
        else:
            (root / name).write_text(lines, "utf-8", newline="\n")
            written.append(name)
    terminal.say(f"Wrote {', '.join(written)}.")
    try:
        lock.lock(offline=offline)
    except WinchainError as error:
        raise type(error)(error.cause, f"{error.fix}\nThe files are written. Then run `winchain lock`.") from None
    if workflows:
        _check_for_ci()
    terminal.say("`nox -l` lists the sessions.")
    return {"written": written}, 0
