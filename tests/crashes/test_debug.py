"""`winchain debug`, through a real terminal."""

import json
import shutil

import pytest

from tests.crashes.conftest import line_of, with_project, with_wheel

pytestmark = [pytest.mark.linux, pytest.mark.long]
PROMPT = r"Wine-dbg>|\(gdb\) "


def test_a_person_breaks_on_a_line_and_prints_a_variable(user, compiler):
    """The project builds for Release. The test needs its fixture, its folder and its variables to get to that line."""
    if compiler == "gcc" and not shutil.which("gdb"):
        pytest.skip("needs gdb")
    terminal = with_project(user, compiler, "cmake", "options.install = false").on_a_terminal("debug", "p", "fussy")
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


@pytest.mark.parametrize("compiler", ["gcc"])
def test_native_code_below_pytest(user, compiler):
    if not shutil.which("gdb"):
        pytest.skip("needs gdb")
    terminal = with_wheel(user, compiler).on_a_terminal("debug", "p", "test_stores")
    terminal.expect(PROMPT)
    terminal.send("run\r")
    terminal.expect(r"store \(.*m\.c:3")
    terminal.close(force=True)
