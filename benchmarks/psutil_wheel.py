"""psutil's wheel with MSVC under Wine, against the same by hand: python -m benchmarks.psutil_wheel. Linux, with ../shared."""

import json
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, in_turns, report_ratio, run, run_with_wine_up
from tests.support import real_trees
from tests.support.user import User

PROJECT = "psutil-windows"
TESTS = " ".join(f"source/{name}" for name in real_trees.PSUTIL_TESTS)
PYTHON = "wine env/Scripts/python.exe"
COMMANDS = [
    "wine python -m venv env",
    f"{PYTHON} -m pip wheel --no-deps -w wheels ./source",
    f"{PYTHON} -m pip install --no-compile wheels/*.whl {real_trees.PSUTIL_NEEDS.replace(',', '')}",
    "rm -r source/psutil",  # pytest would import that one
    f"{PYTHON} -m pytest {TESTS} -k '{real_trees.PSUTIL_FILTER}'",
]


def with_winchain() -> float:
    """Neither side's time includes deleting the round before."""
    user.winchain("clean")
    return run([BIN / "winchain", "test", PROJECT], user.root, user.env)


def by_hand() -> float:
    """In one environment."""
    shutil.rmtree(hand, ignore_errors=True)
    real_trees.unpack("psutil", hand / "source")
    return run_with_wine_up(COMMANDS, hand, variables)


with tempfile.TemporaryDirectory() as folder:
    user, hand = real_trees.psutil_with_msvc(User(Path(folder))), Path(folder, "hand")
    variables = json.loads(user.winchain("env", PROJECT, "--shell", "json").out)
    times = in_turns(with_winchain, by_hand, rounds=3)
    report_ratio("psutil's wheel, built and tested: winchain / by hand", *times, 1.15)
    print("psutil's own tests:", user.report(PROJECT)["tests"])
finish()
