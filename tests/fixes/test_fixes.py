"""Each fix that diagnose prints is followed, with the real tool. CONTRIBUTING.md describes the cases."""

import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support import msvc
from winchain.checks.diagnose.scan import scan_file

pytestmark = [pytest.mark.slow, pytest.mark.linux]
TOOLCHAINS = {
    "msvc": msvc.toolchain,
    "cuda": lambda: msvc.toolchain() + 'cuda = { version = "13.0.*", wheels = true }\n',
    "cmake": lambda: '[toolchain.t]\ngcc = "15.*"\ncmake = "4.*"\nninja = "1.*"\n',
    "pip": lambda: '[toolchain.t]\ngcc = "15.*"\n',
}
USUAL_BUILD = {"cmake": ["cmake -B b -G Ninja"], "pip": ["python -m pip wheel ."]}
LOCKED = {}


def cases():
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        topic = tomllib.loads(file.read_text("utf-8"))
        for case in topic["case"]:
            yield pytest.param(topic["toolchain"], case, id=f"{file.stem}-{case['cause']}")


def with_pin(toolchain, line):
    return re.sub(rf"(?m)^{line.split()[0]} = .*$", line, toolchain) if line else toolchain


def build(user, kind, case, toolchain, setting="", edit=("", ""), code=0):
    files = dict(case.get("files", {}))
    if "lists" in case:
        files["CMakeLists.txt"] = f"cmake_minimum_required(VERSION 3.21)\nproject(a NONE)\n{case['lists']}\n"
    for name, text in files.items():
        user.write(f"src/{name}", text.replace(*edit).encode())
    if toolchain not in LOCKED:
        user.configure(toolchain).lock()
        LOCKED[toolchain] = user.text
    recipe = case.get("recipe", "command")
    project = f'[project.p]\nrecipe = "{recipe}"\ntoolchain = "t"\nsource.path = "src"\n{setting}\n'
    if recipe == "command":
        commands = [shlex.split(line.replace(*edit)) for line in case.get("build") or USUAL_BUILD[kind]]
        if kind == "pip":
            commands = [[sys.executable, *words[1:]] for words in commands]
        project += f"options.build = {json.dumps(commands)}\n"
    user.configure(LOCKED[toolchain] + project)
    user.winchain("build", "p", code=code)
    return user.report("p")


@pytest.mark.parametrize(("kind", "case"), list(cases()))
def test_the_build_fails_is_diagnosed_and_passes_with_the_fix(user, kind, case):
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc,cuda"
    toolchain, says = with_pin(TOOLCHAINS[kind](), case.get("pins")), case["says"]
    report = build(user, kind, case, toolchain, code=1)
    (log,) = (user.root / "dist/p" / step["log"] for step in report["steps"] if step["status"] == "failed")
    assert [finding["cause"] for finding in report["findings"]] == [case["cause"]], log.read_text("utf-8")
    assert says in report["findings"][0]["fix"], log.read_text("utf-8")

    if "edit" in case:
        report = build(user, kind, case, toolchain, edit=case["edit"])
    elif says.startswith(("env.", "options.")):
        report = build(user, kind, case, toolchain, setting=says)
    else:
        report = build(user, kind, case, with_pin(toolchain, says))
    passed = [scan_file(user.root / "dist/p" / step["log"]) for step in report["steps"] if step["log"]]
    assert [found.first_error for found in passed if found.first_error] == []
