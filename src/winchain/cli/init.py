"""init: writes toolchains.toml, noxfile.py and tasks.py, and locks."""

import importlib.metadata
import json
import os
import re
import shutil
import tomllib
from pathlib import Path

from winchain import terminal
from winchain.cli import Outcome, large_projects, lock, schema
from winchain.components.toolchain import PORTABLE
from winchain.config import names
from winchain.config.text import NAME, Document
from winchain.errors import Refusal, Refused, WinchainError
from winchain.files.disk import write_text
from winchain.lock import gaps
from winchain.lock.workspace import Workspace
from winchain.runner import machine
from winchain.runner.actions import cmake_presets

TEMPLATES = Path(__file__).with_name("templates")
_CMAKE_PROJECT = r"^\s*project\s*\(\s*\"?([\w.-]+)"


def _name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-") or "project"


def _fill(template: str, **values: str) -> str:
    extra = machine.platform() not in PORTABLE and machine.platform().startswith("linux")
    values["platforms"] = f'platforms = ["{machine.platform()}"]\n' if extra else ""
    return re.sub(r"<(\w+)>", lambda match: values[match[1]], (TEMPLATES / template).read_text("utf-8"))


def _python_project(root: Path) -> str:
    path = root / "pyproject.toml"
    try:
        data = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise Refused(f"{path} is not valid TOML: {error}", "Correct it, and run init again.") from None
    project = data.get("project", {})
    wanted = [*data.get("build-system", {}).get("requires", ["setuptools"]), *project.get("dependencies", [])]
    requirements = json.dumps(list(dict.fromkeys([*wanted, "pytest"])))
    tests = "test" if (root / "test").is_dir() and not (root / "tests").is_dir() else "tests"
    return _fill("wheel.toml", name=_name(project.get("name", root.name)), requirements=requirements, tests=tests)


def _preset(root: Path) -> str:
    """The line that chooses one of the project's own, if it has any: the plainest, by its name."""
    try:
        found = cmake_presets.read(root)
    except Refusal as error:
        terminal.warn(str(error))
        return ""
    names = [name for name, preset in found.items() if not preset.get("hidden")]
    if not names:
        return ""
    plain = ("default", "release", "dev", "ci")
    chosen = min(names, key=lambda name: (name not in plain, "release" not in name.lower()))
    terminal.say(f"The project has CMake presets. It is built with {chosen}, which options.preset can change.")
    others = f"  # it also has: {', '.join(json.dumps(name) for name in names if name != chosen)}" if names[1:] else ""
    return f"options.preset = {json.dumps(chosen, ensure_ascii=False)}{others}\n"


def _describe(root: Path) -> str:
    """A CMake project that merely keeps tool settings in pyproject.toml is still a CMake project."""
    pyproject, lists = root / "pyproject.toml", root / "CMakeLists.txt"
    packaged = pyproject.exists() and re.search(rb"\[(build-system|project)\]", pyproject.read_bytes())
    if packaged or (root / "setup.py").exists():
        return _python_project(root)
    if lists.exists():
        named = re.search(_CMAKE_PROJECT, lists.read_text("utf-8-sig", "replace"), re.I | re.M)
        return _fill("cmake.toml", name=_name(named[1] if named else root.name), path=".", mkl="", preset=_preset(root))
    raise Refused(
        f"{root} has no CMakeLists.txt, pyproject.toml or setup.py.",
        "Run init in your project's folder, or try `winchain init --example`.",
    )


def _origin() -> str:
    """The [ci] table. pip remembers the git address that winchain came from."""
    origin = json.loads(importlib.metadata.distribution("winchain").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin and not origin["url"].startswith("file:"):
        return f'\n[ci]\ninstall = "git+{origin["url"]}@{origin["vcs_info"]["commit_id"]}"\n'
    return '\n# Where CI jobs install winchain from.\n# [ci]\n# install = "git+https://..."\n'


def _workflows(root: Path) -> list[str]:
    project = next(iter(names.listing(root / NAME)[0]), "PROJECT")
    written = []
    for template in sorted((TEMPLATES / "github").rglob("*.yml")):
        name = f".{template.relative_to(TEMPLATES).as_posix()}"
        if os.path.lexists(root / name):
            terminal.say(f"{name} exists, and was left alone.")
        else:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(
                template.read_text("utf-8").replace("<name>", re.sub(r"[^\w-]", "", project)), "utf-8", newline="\n"
            )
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


def init(example: bool = False, workflows: bool = False, offline: bool = False, recipe: str | None = None) -> Outcome:
    root = Path.cwd()
    if example and recipe:
        raise Refused("--example and --recipe each write a whole set-up.", "Give one of them.")
    if workflows and (root / NAME).exists() and not (example or recipe):
        terminal.say(f"Wrote {', '.join(written := _workflows(root)) or 'nothing'}.")
        _check_for_ci()
        return {"written": written}, 0
    for taken in filter(os.path.lexists, [root / NAME, *([root / "demo"] if example else [])]):
        raise Refused(f"{taken} exists already.", "Edit it, or run init in another folder.")
    if recipe:
        text, pins = large_projects.parts(recipe)
    else:
        demo = {"name": "demo", "path": "demo", "mkl": 'mkl = "2026.*"\n', "preset": ""}
        text, pins = _fill("cmake.toml", **demo) if example else _describe(root), ""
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
