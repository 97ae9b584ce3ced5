"""`winchain debug`, through a real terminal."""

import json
import os
import shutil
import sys

import pytest

from tests.crashes.conftest import line_of, with_project

pytestmark = [pytest.mark.linux, pytest.mark.long]
PROMPT = r"Wine-dbg>|\(gdb\) "


def on_a_terminal(user, *words):
    import pexpect

    env = {name: str(value) for name, value in (os.environ | user.env | {"TERM": "dumb"}).items()}
    argv = ["-m", "winchain", *words]
    return pexpect.spawn(
        sys.executable, argv, cwd=user.root, env=env, encoding="utf-8", timeout=240, dimensions=(50, 200)
    )


def test_a_person_breaks_on_a_line_and_prints_a_variable(user, compiler):
    """The project builds for Release. The test needs its fixture, its folder and its variables to get to that line."""
    if compiler == "gcc" and not shutil.which("gdb"):
        pytest.skip("needs gdb")
    terminal = on_a_terminal(with_project(user, compiler, "cmake", "options.install = false"), "debug", "p", "fussy")
    terminal.expect("--set build-type=Debug")
    for command in (
        f"break app.cpp:{line_of('crashes')}",
        "run" if compiler == "gcc" else "cont",
        "print answer + 1000",
    ):
        terminal.expect(PROMPT)
        terminal.send(f"{command}\r")
    terminal.expect("1001|0x0*3e9")
    terminal.send("kill\ry\rquit\r" if compiler == "gcc" else "quit\r")
    terminal.read()
    terminal.close()
    assert terminal.exitstatus == 0


@pytest.mark.parametrize("compiler", ["gcc"])
def test_the_settings_for_an_ide_hold_no_secret(user, compiler):
    with_project(user, compiler, "cmake", 'pass-env = ["TOKEN"]\noptions.install = false')
    user.env["TOKEN"] = "sesame-seed"
    printed = user.winchain("debug", "p", "fussy", "--settings").out
    entry = json.loads(printed)
    assert (entry["args"], entry["cwd"]) == (["fussy"], str(user.root / ".winchain/p.debug/build/its own"))
    assert {"name": "MOOD", "value": "very bad"} in entry["environment"]
    assert "TOKEN" not in printed
    assert "Name one of: fine, crashes" in user.refused("debug", "p", "no-such")
    assert "Which test?" in user.refused("debug", "p")
    assert "needs this machine's terminal" in user.refused("debug", "p", "fine", "--on", "docker")
