"""A one-line edit to tested, against CMake and CTest by hand: python -m benchmarks.edit SOURCE. Linux.

SOURCE is libpng's.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, in_turns, report_ratio, run

FILE = """
[toolchain.host]
target = "host"
gcc = "15.*"
cmake = "4.*"
ninja = "1.*"
libraries = ["zlib"]

[project.libpng]
recipe = "cmake"
toolchain = "host"
source = { path = "libpng" }
"""
FIRST = "cmake -S libpng -B build -G Ninja -DCMAKE_BUILD_TYPE=Release; cmake --build build"
AGAIN = 'cmake --build build; ctest --test-dir build --parallel "$(nproc)" --no-tests=error'


def after_an_edit() -> float:
    """Both build from one source, so the edit is also the next case's."""
    with (root / "libpng/pngerror.c").open("a") as file:
        file.write("/* an edit */\n")
    return run([BIN / "winchain", "test", "libpng"], root)


with tempfile.TemporaryDirectory() as folder:
    root = Path(folder)
    shutil.copytree(sys.argv[1], root / "libpng")
    (root / "toolchains.toml").write_text(FILE)
    run([BIN / "winchain", "lock"], root)
    run([BIN / "winchain", "build", "libpng"], root)
    variables = json.loads(subprocess.check_output([BIN / "winchain", "env", "host", "--shell", "json"], cwd=root))
    run(["sh", "-ec", FIRST], root, variables)
    times = in_turns(after_an_edit, lambda: run(["sh", "-ec", AGAIN], root, variables), rounds=2, warm_up=0)
    report_ratio("a one-line edit to tested: winchain / by hand", *times, 1.3)
finish()
