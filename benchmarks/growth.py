"""How the time grows with `needs` and with installed files: python -m benchmarks.growth. Linux."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import BIN, finish, in_turns, report_ratio, run

TOOLCHAIN = '[toolchain.t]\ntarget = "host"\ngcc = "15.*"\ncmake = "4.*"\nninja = "1.*"\n'
PROJECT = '[project.p{}]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "src"\nneeds = {}\n'


def chain(root: Path, count: int) -> partial[float]:
    """Each project needs the two before it. The case plans the last one, and so all."""
    (root / "src").mkdir(parents=True)
    needs = ([f"p{other}" for other in range(max(0, number - 2), number)] for number in range(count))
    projects = (PROJECT.format(number, json.dumps(names)) for number, names in enumerate(needs))
    (root / "toolchains.toml").write_text(TOOLCHAIN + "".join(projects))
    run([BIN / "winchain", "lock"], root)
    return partial(run, [BIN / "winchain", "build", f"p{count - 1}", "--dry-run"], root)


def installing(root: Path, count: int) -> tuple[partial[float], partial[float]]:
    """winchain with nothing to do, and CMake's install with nothing to do."""
    chain(root, 1)
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\ninstall(DIRECTORY include DESTINATION .)\n"
    (root / "src/CMakeLists.txt").write_text(lists)
    for number in range(count):
        (root / f"src/include/{number // 100}").mkdir(parents=True, exist_ok=True)
        (root / f"src/include/{number // 100}/{number}.h").write_text(f"int f{number}(void);\n")
    variables = json.loads(subprocess.check_output([BIN / "winchain", "env", "t", "--shell", "json"], cwd=root))
    run(["cmake", "-S", "src", "-B", "by-hand", "-G", "Ninja", "-DCMAKE_INSTALL_PREFIX=installed"], root, variables)
    by_hand = partial(run, ["cmake", "--install", "by-hand"], root, variables)
    return partial(run, [BIN / "winchain", "build", "p0"], root), by_hand


with tempfile.TemporaryDirectory() as folder:
    times = in_turns(chain(Path(folder, "400"), 400), chain(Path(folder, "40"), 40), rounds=3)
    report_ratio("planning 400 projects that need each other / 40", *times, 10)
    times = in_turns(*installing(Path(folder, "files"), 20_000), rounds=5)
    report_ratio("an idle build with 20,000 installed files / cmake --install", *times, 3)
finish()
