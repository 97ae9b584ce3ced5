import os
import stat
import subprocess

import pytest

from tests.support import tools
from tests.support.windows import program
from winchain.agent.runner import processes
from winchain.agent.runner.execute import execute
from winchain.errors import Refusal
from winchain.files import disk
from winchain.plan import Folders, Plan, Step
from winchain.targets import shipping


def test_the_shipped_runner_needs_only_python_3_11(tmp_path):
    name, content = shipping.runner()
    (tmp_path / name).write_bytes(content)
    prefix = tools.conda("python 3.11.*")
    python = next(path for path in (prefix / "python.exe", prefix / "bin/python") if path.exists())
    code = f"""
import importlib, pkgutil, sys
sys.path.insert(0, {name!r})
import pefile, winchain
for module in pkgutil.walk_packages(winchain.__path__, "winchain."):
    if not module.name.endswith("guard" if sys.platform == "win32" else ("win32", "dialogs")):
        print(importlib.import_module(module.name).__name__.removeprefix("winchain."))
"""
    loaded = subprocess.check_output([python, "-I", "-S", "-c", code], cwd=tmp_path, text=True)
    assert {"agent.runner.execute", "agent.jobs.main", "agent.runner.msvc"} < set(loaded.split())


@pytest.mark.parametrize("removed", ["tree", "tree/object"])
def test_read_only_files_are_removed_where_that_bit_protects_them(tmp_path, monkeypatch, removed):
    def as_on_windows(path, *, dir_fd=None, unlink=os.unlink):
        if not os.lstat(path, dir_fd=dir_fd).st_mode & stat.S_IWRITE:
            raise PermissionError(path)
        unlink(path, dir_fd=dir_fd)

    (path := tmp_path / "tree/object").parent.mkdir()
    path.touch()
    path.chmod(stat.S_IREAD)
    monkeypatch.setattr(os, "unlink", as_on_windows)
    disk.remove(tmp_path / removed)
    assert not path.exists()


@pytest.mark.parametrize(("folder", "word"), [("plain", "a&b"), ("R&D", "plain")])
def test_cmd_exe_gets_no_text_that_it_would_run(tmp_path, folder, word):
    program(tmp_path / folder / "tool.bat", "")
    with pytest.raises(Refusal, match="would interpret"):
        processes.output(["tool.bat", word], {"PATH": str(tmp_path / folder)})


def test_a_read_only_copy_is_replaced_and_not_written_to(tmp_path):
    (source := tmp_path / "a.dll").write_text("new")
    (old := tmp_path / "old").write_text("old")
    (tmp_path / "out").mkdir()
    os.link(old, tmp_path / "out/a.dll")  # shows a write in place, which root is always allowed
    old.chmod(stat.S_IREAD)
    plan = Plan("p", [Step("collect", copy={source.as_posix(): str(tmp_path / "out")})])
    assert execute(plan, Folders(*(tmp_path / name for name in "swot")), print).status == "passed"
    assert ((tmp_path / "out/a.dll").read_text(), old.read_text()) == ("new", "old")
