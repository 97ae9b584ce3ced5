"""Edits in a PyTorch that tests/slow/test_pytorch.py has built: python -m benchmarks.pytorch FOLDER. Linux."""

import sys
from pathlib import Path

from benchmarks.measure import BIN, finish, in_turns, report, report_ratio, run
from tests.support.user import User

user = User(Path(sys.argv[1]).resolve())
EDITED, README = user.root / "pytorch/c10/util/Half.cpp", user.root / "pytorch/README.md"
TEST = [BIN / "winchain", "test", "torch", "--set", "targets=c10"]


def edit(path: Path) -> None:
    path.write_bytes(path.read_bytes() + b"\n")


def with_winchain() -> float:
    run(TEST, user.root)  # takes over what was built by hand, which is no part of an edit
    edit(EDITED)
    return run(TEST, user.root)


def by_hand() -> float:
    """In winchain's own build folder, because another would take hours. The time that `run` itself takes is left out."""
    programs = sorted(f"bin/{path.name}" for path in user.root.glob("pytorch/build/bin/c10_*_test.exe"))
    edit(EDITED)
    enter = [BIN / "winchain", "run", "torch", "--"]
    each = " && ".join(f"build\\{program}".replace("/", "\\") for program in programs)
    idle = run([*enter, "cmd", "/c", "exit"], user.root)
    seconds = run([*enter, "ninja", "-C", "build", *programs], user.root)
    return seconds + run([*enter, "cmd", "/c", each], user.root) - 2 * idle


originals = {path: path.read_bytes() for path in (EDITED, README)}
try:
    run(TEST, user.root)
    report_ratio(
        "a file of c10, to c10's tests: winchain / by hand", *in_turns(with_winchain, by_hand, rounds=3, warm_up=0), 1.3
    )
    run(TEST, user.root)
    edit(README)
    output = user.winchain("build", "torch", "--set", "targets=c10").out
    report("the README: compiles and configures", output.count("Building C") + output.count("==> configure"), 0)
finally:
    for path, content in originals.items():
        path.write_bytes(content)
finish()
