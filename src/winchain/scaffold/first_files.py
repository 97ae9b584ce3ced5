"""Writes toolchains.toml, its schema, noxfile.py and tasks.py into a folder that has none."""

import importlib.metadata
import json
import os
import shutil
from pathlib import Path

from winchain import terminal
from winchain.config.text import NAME, Document
from winchain.errors import Refused
from winchain.files.disk import write_text
from winchain.scaffold import large_projects, schema_file, surveying
from winchain.scaffold.surveying.survey import CMAKE_TOOLS, Survey, described

_TEMPLATES = Path(__file__).with_name("templates")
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
    """Return the [ci] table, with the git address that pip installed winchain from, if it knows one."""
    origin = json.loads(importlib.metadata.distribution("winchain").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin and not origin["url"].startswith("file:"):
        return f'\n[ci]\ninstall = "git+{origin["url"]}@{origin["vcs_info"]["commit_id"]}"\n'
    return '\n# Where CI jobs install winchain from.\n# [ci]\n# install = "git+https://..."\n'


def write(root: Path, example: bool, recipe: str | None, compiler: str | None) -> list[str]:
    """Describe the demo, a large project, or else the project in the folder. Return the names of the new files."""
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
    if schema_file.SEAL.may_write(root / schema_file.NAME):
        schema_file.write(root)
        written.insert(1, schema_file.NAME)
    else:
        terminal.say(f"{schema_file.NAME} exists, and was left alone.")
    for name in ("noxfile.py", "tasks.py"):
        lines = (_TEMPLATES / f"{name}.txt").read_text("utf-8")
        if os.path.lexists(root / name):
            terminal.say(f"{name} exists, and was left alone. Add these lines to it:\n\n{lines}")
        else:
            (root / name).write_text(lines, "utf-8", newline="\n")
            written.append(name)
    return written
