"""Locked files, long paths, job objects and the console's keys."""

import io
import os
import subprocess
import sys
import tarfile
import threading
import time

import psutil
import pytest

from tests.agent.test_steps import FAMILY, assert_gone, pids_in
from tests.support.web import zipped
from tests.support.windows import not_in_wine
from winchain.agent.jobs import transfer
from winchain.agent.runner import processes
from winchain.files import disk, manifests, walking
from winchain.store import archives

pytestmark = pytest.mark.windows
# Shares a console with the command, and presses the key once the step is under way.
KEYBOARD = """
import ctypes, os, signal, subprocess, sys
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # a CI agent passes on that Ctrl-C is ignored
command = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE, text=True)
for number in (signal.SIGINT, signal.SIGBREAK):
    signal.signal(number, lambda *_: None)
print(next(line for line in command.stdout if line.startswith("pids")), flush=True)
os.kill(0, getattr(signal, f"CTRL_{sys.argv[1]}_EVENT"))
command.communicate()
sys.exit(command.returncode)
"""


def test_a_file_that_is_held_for_a_moment_is_removed_and_replaced(tmp_path):
    for change in (disk.remove, lambda path: disk.write_json(path, [])):
        (path := tmp_path / "held").write_text("old")
        threading.Timer(0.4, path.open().close).start()
        change(path)
    assert path.read_text() == "[]\n"


def test_a_file_that_stays_held_gets_a_message(user):
    user.scripted(build="open('a.obj', 'w')").winchain("build", "app")
    (made,) = user.env["WINCHAIN_WORK"].glob("*/app/build/a.obj")
    with made.open():
        assert "programs that hold files" in user.refused("build", "app", "--clean", code=1)
    user.winchain("build", "app", "--clean")


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_names_past_260_characters_are_unpacked_sent_and_removed(tmp_path, kind):
    name = "/".join(["a folder with a long name"] * 12) + "/file.h"
    (tmp_path / "a.zip").write_bytes(zipped({name: "text"}))
    (tmp_path / "text").write_text("text")
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(tmp_path, ".", recursive=False)
        tar.add(tmp_path / "text", f"./{name}")
    archives.unpack(tmp_path / f"a.{kind}", tmp_path / "from")
    listing = manifests.Listing(tmp_path / "from", manifests.everything(tmp_path / "from"), tmp_path / "memo")
    stream = io.BytesIO(b"".join(transfer.FilesToSend(listing, {}).blocks(None)))
    transfer.apply(stream, transfer.head_of(stream), tmp_path / "to", print)
    assert disk.long_path(tmp_path / "to" / name).read_text() == "text"
    for folder in ("from", "to"):
        disk.remove(tmp_path / folder)
        assert not (tmp_path / folder).exists()


@pytest.mark.parametrize("key", ["C", pytest.param("BREAK", marks=not_in_wine("Ctrl-Break kills without a handler"))])
def test_a_key_in_the_console_ends_the_whole_tree(user, key):
    user.scripted(build=FAMILY).launcher = [sys.executable, "-c", KEYBOARD, key]
    process = user.start("winchain", "build", "app", creationflags=subprocess.CREATE_NO_WINDOW)
    shown, errors = process.communicate(timeout=100)
    assert (process.returncode, "Traceback" in errors) == (130, False), shown + errors
    assert_gone(pids_in(shown.splitlines()))


def test_the_tree_ends_with_a_killed_runner_and_its_lock_is_free(user):
    with user.scripted(build=FAMILY).start("winchain", "build", "app") as process:
        pids = pids_in(process.stdout)
        assert "Another run is using" in user.refused("build", "app")
        top = psutil.Process(process.pid)
        (top.children() or [top])[0].kill()  # a virtual environment's python.exe is only a launcher
    assert_gone(pids)
    user.scripted().winchain("build", "app")


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(tmp_path):
    (path := tmp_path / "v.h").write_text("#define V 0")
    before, facts = walking.stamped(str(path)), path.stat()
    time.sleep(0.05)
    path.write_text("#define V 1")
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    assert walking.stamped(str(path), before)[1] != before[1]


@not_in_wine("it has no junctions")
def test_a_junction_is_a_link(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "a.c").touch()
    subprocess.run(["cmd", "/c", "mklink", "/J", "up", ".."], cwd=tmp_path / "source", check=True)
    walk = walking.Walk(tmp_path / "source", ())
    assert ([name for name, _ in walk.files()], list(walk.links)) == (["up/a.c"], ["up"])
    disk.remove(tmp_path / "source/up")
    assert (tmp_path / "a.c").exists()


ERROR_MODE = "import ctypes; print(ctypes.windll.kernel32.GetErrorMode() & 3)"


def test_a_run_turns_the_dialogs_for_crashes_off(capsys):
    with processes.unattended():
        exec(ERROR_MODE)
    assert capsys.readouterr().out == "3\n"


@not_in_wine("a child does not inherit the error mode")
def test_a_step_opens_no_dialog_for_a_crash(user):
    assert "\n3" in user.scripted(build=ERROR_MODE).winchain("build", "app").out
