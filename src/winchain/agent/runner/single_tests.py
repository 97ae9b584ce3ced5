"""Describes one test of a step as a command of its own, with its arguments, its folder and its environment."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from winchain.agent.runner import processes
from winchain.agent.runner.environment import Shell
from winchain.plan import Step
from winchain.plan.actions import CTest, MesonTest

_in_system_case = str.upper if sys.platform == "win32" else str  # a variable's name


@dataclass(frozen=True)
class SingleTest:
    name: str
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    set_up: Sequence[SingleTest] = ()  # CTest's fixtures
    clean_up: Sequence[SingleTest] = ()


def ctest_listing(argv: Sequence[str], env: Mapping[str, str], build: Path, *more: str) -> list[dict[str, Any]]:
    """Return the tests that CTest's command would run, each with its properties by name. A failure gives none."""
    code, text = processes.output([*argv, "--test-dir", str(build), "--show-only=json-v1", *more], env)
    if code != 0 or "{" not in text:
        return []
    tests = json.JSONDecoder().raw_decode(text, text.index("{"))[0]["tests"]
    return [{entry["name"]: entry["value"] for entry in test.get("properties", ())} | test for test in tests]


def _modified(env: Mapping[str, str], changes: Iterable[str]) -> dict[str, str]:
    """Return the environment after a test's ENVIRONMENT_MODIFICATION.

    https://cmake.org/cmake/help/latest/prop_test/ENVIRONMENT_MODIFICATION.html
    """
    new = dict(env)
    for change in changes:
        name, _, rest = change.partition("=")
        name, (operation, _, value) = _in_system_case(name), rest.partition(":")
        if operation in ("reset", "unset"):
            new.pop(name, None)
            new |= {name: env[name]} if operation == "reset" and name in env else {}
            continue
        old = "" if operation == "set" else new.get(name, "")
        separator = {"path": os.pathsep, "cmake": ";"}.get(operation.partition("_")[0], "")
        new[name] = separator.join(filter(None, (value, old) if operation.endswith("prepend") else (old, value)))
    return new


def _of_ctest(whole: SingleTest, name: str) -> SingleTest | None:
    def single(test: Mapping[str, Any]) -> SingleTest:
        pairs = (entry.partition("=") for entry in test.get("ENVIRONMENT", ()))
        env = {**whole.env, **{_in_system_case(variable): value for variable, _, value in pairs}}
        folder = whole.cwd / test.get("WORKING_DIRECTORY", "")
        return SingleTest(
            test["name"], test["command"], folder, _modified(env, test.get("ENVIRONMENT_MODIFICATION", ()))
        )

    exactly = "^" + re.sub(r"[][^$.|()?+*\\]", r"\\\g<0>", name) + "$"
    listed = [test for test in ctest_listing(whole.argv, whole.env, whole.cwd, "-R", exactly) if "command" in test]
    fixtures = [test for test in listed if test["name"] != name]
    for test in (test for test in listed if test["name"] == name):
        set_up = [single(fixture) for fixture in fixtures if "FIXTURES_SETUP" in fixture]
        clean_up = [single(fixture) for fixture in fixtures if "FIXTURES_SETUP" not in fixture]
        return replace(single(test), set_up=set_up, clean_up=clean_up)
    return None


def _of_meson(whole: SingleTest, folder: Path, wine: str | None) -> list[SingleTest]:
    """Return the tests that Meson lists for IDEs. https://mesonbuild.com/IDE-integration.html#tests"""
    found = []
    for test in json.loads((folder / "meson-info/intro-tests.json").read_bytes()):
        env = {**whole.env, **{_in_system_case(name): value for name, value in test["env"].items()}}
        env["PATH"] = os.pathsep.join([*test.get("extra_paths", ()), env["PATH"]])
        launcher = [wine] if wine and test["cmd"][0].endswith(".exe") else []
        found.append(SingleTest(test["name"], [*launcher, *test["cmd"]], Path(test["workdir"] or folder), env))
    return found


def is_called(own_name: str, name: str) -> bool:
    """Return whether a name stands for a test. Meson's results put the project and the suite before its own name."""
    return bool(re.search(rf"(^|:| / ){re.escape(own_name)}$", name))


def whole_step(step: Step, shell: Shell, env: Mapping[str, str]) -> SingleTest:
    return SingleTest(step.name, shell.argv(step.argv), Path(shell.expand(step.cwd)), env)


def names(step: Step, shell: Shell, env: Mapping[str, str]) -> list[str]:
    """Return the names of the step's tests. A step that is one command has its own name."""
    whole = whole_step(step, shell, env)
    if isinstance(step.action, CTest):
        return [test["name"] for test in ctest_listing(whole.argv, env, whole.cwd)]
    if isinstance(step.action, MesonTest):
        return [test.name for test in _of_meson(whole, Path(shell.expand(step.action.folder)), None)]
    return [step.name]


def find(step: Step, shell: Shell, env: Mapping[str, str], name: str) -> SingleTest | None:
    """Return the step's test of that name. `env` is the step's environment."""
    whole = whole_step(step, shell, env)
    if isinstance(step.action, CTest):
        return _of_ctest(whole, name)
    if isinstance(step.action, MesonTest):
        tests = _of_meson(whole, Path(shell.expand(step.action.folder)), shell.places.get("wine"))
        fitting = [test for test in tests if is_called(test.name, name)]
        return max(fitting, key=lambda test: len(test.name), default=None)
    return whole if name == step.name else None
