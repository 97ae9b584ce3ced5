"""Changes a project for one run, as --toolchain and --set ask.

A variant that builds differently has a name, and so folders, of its own. Any other shares the project's build.
"""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from winchain.components import toolchain
from winchain.config import typed
from winchain.config.model import Project
from winchain.config.pins import digest
from winchain.config.text import Unquoted
from winchain.errors import Refused, suggest
from winchain.flags import Flags
from winchain.lock.rules import Rules, explain
from winchain.lock.workspace import Selection, Workspace
from winchain.recipes import planning, recipe_of


def _read(project: Project) -> Any:
    return typed.read(recipe_of(project).options, project.options, project.place / "options")


def _value(project: Project, key: str, text: str) -> Any:
    """Return the first reading of the text that the option accepts: as text, as TOML, or as a list with commas."""
    readings: list[Any] = [text]
    with suppress(tomllib.TOMLDecodeError):
        readings.append(tomllib.loads(f"value = {text}", parse_float=Unquoted)["value"])
    if not text.startswith("["):
        readings.append(text.split(",") if text else [])
    errors = []
    for value in readings:
        try:
            _read(project.with_options({key: value}))
            return value
        except Refused as error:
            errors.append(error)
    raise Refused(
        f"--set {key}: {errors[0].cause.partition(key)[2].partition(': ')[2] or errors[0].cause}", errors[0].fix
    )


def _settings(project: Project, flags: Flags) -> dict[str, Any]:
    """Return the options that --set gives, without those that change nothing."""
    found, keys = {}, typed.keys_of(type(usual := _read(project)))
    for setting in flags.set or ():
        key, equals, text = setting.removeprefix("options.").partition("=")
        if not equals:
            raise Refused(f"--set {setting} has no value.", "Write, for example, --set build-type=Debug.")
        option = key.partition(".")[0]
        if option not in keys:
            raise Refused(f'--set {key}: the recipe has no option "{option}".', suggest(option, keys))
        found[key] = _value(project, key, text)
    return {
        key: option
        for key, option in sorted(found.items())
        if vars(_read(project.with_options({key: option}))) != vars(usual)
    }


def _building(selection: Selection) -> object:
    """Return all that decides what a plan builds. A time-out does not."""
    plan, _ = planning.plan(selection, toolchain.platforms(selection.toolchain)[-1], "build")
    steps = [replace(step, timeout=None) for step in plan.steps]
    return steps, plan.files, plan.environment.env, plan.environment.paths, plan.compiler


def _changes_the_build(selection: Selection, key: str, value: Any) -> bool:
    if key in recipe_of(selection.project).parts:
        return False
    try:
        return _building(replace(selection, project=selection.project.with_options({key: value}))) != _building(
            selection
        )
    except Refused:  # the run itself says what is wrong, if it still is with the other settings
        return True


def _suffix(settings: Mapping[str, Any]) -> list[str]:
    """Return the words that end a variant's name, such as `debug`.

    Other settings get a digest, as names are short and ignore case.
    """
    others = {key: value for key, value in settings.items() if key != "build-type"}
    words = [str(settings["build-type"])] if "build-type" in settings else []
    words += [f"{next(iter(others)).rpartition('.')[2][:12]}-{digest(others, length=6)}"] if others else []
    return [re.sub(r"[^a-z0-9-]", "_", word.lower()) for word in words]


def of(workspace: Workspace, selection: Selection, flags: Flags) -> Selection:
    if not (flags.set or flags.toolchain):
        return selection
    settings, wanted, pins = _settings(selection.project, flags), selection.toolchain, selection.pins
    project = selection.project.with_options(settings)
    suffix = _suffix({key: value for key, value in settings.items() if _changes_the_build(selection, key, value)})
    if flags.toolchain and flags.toolchain != wanted.name:
        if flags.toolchain not in workspace.config.toolchains:
            choices = workspace.config.toolchains
            raise Refused(f'There is no toolchain "{flags.toolchain}".', suggest(flags.toolchain, choices))
        wanted, pins = workspace.toolchain_pins(flags.toolchain)
        suffix.insert(0, wanted.name)
    for rule in Rules.of(wanted, [project]).clashes(pins):
        raise Refused(f"That variant of {selection.name} cannot build. {explain(rule, pins)}", rule.fix)
    name = ".".join([selection.name, *suffix])
    return replace(selection, name=name, variant_of=selection.name, project=project, toolchain=wanted, pins=pins)
