"""libpng with MSVC under Wine, against the same tools by hand: python -m benchmarks.msvc SOURCE TREE. Linux.

SOURCE is libpng's, and TREE holds VC and "Windows Kits".
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, in_turns, report_ratio, run, run_with_wine_up

SOURCE, TREE = (Path(word).resolve() for word in sys.argv[1:3])
FILE = f"""
[toolchain.msvc]
msvc = {{ folder = '{TREE}' }}
wine = "10.*"
python = "3.12.*"
cmake = "4.*"
ninja = "1.*"
libraries = ["zlib"]

[project.libpng]
recipe = "cmake"
toolchain = "msvc"
source = {{ path = "libpng" }}
"""
CONFIGURE = "wine cmake -S libpng -B build -G Ninja -DCMAKE_BUILD_TYPE=Release"
BUILD = 'wine cmake --build build --parallel "$(nproc)"'
INSTALL = "wine cmake --install build --prefix install"
TEST = 'wine ctest --test-dir build --parallel "$(nproc)" --no-tests=error'


def by_hand(*commands: str) -> float:
    return run_with_wine_up(list(commands), root, variables)


def by_hand_afresh() -> float:
    shutil.rmtree(root / "build", ignore_errors=True)
    return by_hand(CONFIGURE, BUILD, INSTALL, TEST)


with tempfile.TemporaryDirectory() as folder:
    root = Path(folder)
    os.environ["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    shutil.copytree(SOURCE, root / "libpng")
    (root / "toolchains.toml").write_text(FILE)
    run([BIN / "winchain", "lock"], root)
    variables = json.loads(subprocess.check_output([BIN / "winchain", "env", "msvc", "--shell", "json"], cwd=root))
    times = in_turns(
        lambda: run([BIN / "winchain", "test", "libpng", "--clean"], root), by_hand_afresh, rounds=1, warm_up=0
    )
    report_ratio("from an unpacked toolchain to tested: winchain / by hand", *times, 1.15)
finish()
