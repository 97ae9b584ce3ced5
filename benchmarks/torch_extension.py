"""The guide's extension of PyTorch, from one edit to tested: python -m benchmarks.torch_extension. Linux, with ../shared."""

import json
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, in_turns, report_ratio, run, run_with_wine_up
from tests.support import torch_extension
from tests.support.user import User
from tests.support.web import Site

PROJECT, PYTHON = "twice-windows", "wine env/Scripts/python.exe"
SET_UP = ["wine python -m venv env", f"{PYTHON} -m pip install setuptools torch pytest"]
AGAIN = [f"{PYTHON} -m pip install --no-build-isolation --no-deps ./source", f"{PYTHON} -m pytest source/tests"]


def edit(folder: Path) -> None:
    text = (folder / "twice.cpp").read_text()
    (folder / "twice.cpp").write_text(f"{text}int more{len(text)};\n")


def with_winchain() -> float:
    edit(user.root)
    return run([BIN / "winchain", "test", PROJECT], user.root, user.env)


def by_hand() -> float:
    """Return the time in one environment that has torch already, and in a source that keeps its build folder."""
    edit(hand / "source")
    return run_with_wine_up(AGAIN, hand, variables)


with tempfile.TemporaryDirectory() as folder, Site().running() as site:
    user, hand = User(Path(folder, "user")), Path(folder, "hand")
    torch_extension.build(user, site)
    shutil.copytree(user.root, hand / "source", ignore=shutil.ignore_patterns(".winchain", "dist"))
    variables = json.loads(user.winchain("env", PROJECT, "--shell", "json").out)
    run_with_wine_up(SET_UP, hand, variables)
    report_ratio("one edit to tested: winchain / by hand", *in_turns(with_winchain, by_hand, rounds=3), 1.2)
finish()
