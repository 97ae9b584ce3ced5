"""Bad input gets a message. `User.run` fails a test at any traceback."""

import os
import subprocess

import pytest

import winchain
from tests.support.repositories import commit
from tests.support.user import User


def test_junk_in_locks_and_state_is_passed_over(user, tmp_path):
    user.env["WINCHAIN_WORK"] = tmp_path / "w"
    user.scripted(
        source=f'{{ git = "{(tmp_path / "up").as_uri()}", rev = "{commit(tmp_path / "up", {"a": ""})}" }}'
    ).lock()
    for junk in ("[1]", "junk" * 500):
        user.winchain("build", "app")
        for path in (*tmp_path.glob("w/*/*.*k"), *tmp_path.glob("w/*/app/*.lock"), *tmp_path.glob("w/*/**/*.json")):
            path.write_text(junk)
    assert user.json("build", "app")["status"] == "passed"


@pytest.mark.linux
def test_a_very_long_path_is_named_and_one_that_is_not_utf_8_works(tmp_path):
    deep = User(tmp_path.joinpath(*["x" * 200] * 4)).scripted()
    assert "WINCHAIN_WORK" in deep.refused("build", "app")
    deep.env["WINCHAIN_WORK"] = tmp_path / "w"
    assert deep.json("test", "app")["status"] == "passed"
    odd = User(tmp_path / os.fsdecode(b"caf\xe9")).scripted()
    odd.write(os.fsdecode(b"src/\xff"), "")
    assert "passed" in odd.winchain("test", "app").out
    odd.winchain("clean")
    assert not (odd.root / "dist/app").exists()


@pytest.mark.parametrize(
    ("value", "cause"), [("[" * 5000 + "]" * 5000, "too deeply"), ("1" * 5000, "digits")], ids=["deep", "long"]
)
def test_toml_past_pythons_limits(user, value, cause):
    user.configure(f"a = {value}")
    assert cause in user.refused("lock")
    assert cause in user.nox("-l", code=2).err


def test_a_fault_in_a_recipe_names_its_line_and_the_api_raises_only_its_own_errors(user, tmp_path):
    user.scripted().edit("scripted:", "faulty:")
    user.write("faulty.py", user.read("scripted.py") + "RECIPE = Recipe(Options, lambda _: 1 / 0)")
    assert "ZeroDivisionError at faulty.py:" in user.refused("build", "app", code=1)
    blocked = User(tmp_path / "blocked").scripted()
    blocked.write("dist", "a file")
    for root in (user.root, blocked.root):
        with pytest.raises(winchain.WinchainError):
            winchain.run("build", "app", root=root)


@pytest.mark.linux
@pytest.mark.parametrize(
    "words", [["--list"], ["build", "app"], ["build", "app", "--dry-run", "--json"], ["env", "app"]]
)
def test_a_reader_that_has_gone_ends_the_command_quietly(user, words):
    reader, writer = os.pipe()
    os.close(reader)
    process = user.scripted(project='env.A = "1"').start("winchain", *words, stdout=writer)
    os.close(writer)
    said = process.communicate()[1]
    assert ("Traceback" in said, "BrokenPipe" in said, process.returncode) == (False, False, 141), said


def test_ctrl_c_while_the_program_loads(user):
    user.write("argparse.py", "raise KeyboardInterrupt")
    process = user.start("winchain", "--list", stderr=subprocess.STDOUT)
    assert (process.communicate()[0], process.returncode) == ("Cancelled.\n", 130)


@pytest.mark.long
def test_a_deleted_pin_that_others_share_is_locked_again(user):
    user.scripted('ninja = "1.11.*"').append('[toolchain.u]\nninja = "1.11.*"\n[matrix.app]\nninja = ["1.11.*"]')
    user.lock()
    user.edit('[toolchain.u]\nninja = "1.11.*"', '[toolchain.u]\nninja = "1.*"')
    locked = user.text
    assert "same-as" in locked
    user.edit(locked[locked.index("[lock.toolchain.t.ninja]") : locked.index("[lock.toolchain.u.ninja]")], "")
    assert "Run `winchain lock`" in user.refused("lock", "--check")
    user.lock()
    assert user.text == locked
