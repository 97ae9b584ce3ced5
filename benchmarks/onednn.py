"""Real oneDNN with sccache: python -m benchmarks.onednn SOURCE. Takes about half an hour on two cores."""

import json
import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, report, run

FILE = """
[toolchain.host]
target = "host"
platforms = ["linux-64"]
gcc = "15.2.*"
cmake = "4.*"
ninja = "1.*"
sccache = "0.*"

[project.onednn]
recipe = "onednn"
toolchain = "host"
source = {{ path = '{}' }}

[project.onednn.options]
workload = "INFERENCE"
primitives = ["ELTWISE", "REORDER"]
cpu-isa = "SSE41"
graph = false
targets = ["dnnl", "test_reorder", "test_isa_iface"]
test-filter = "^test_(reorder|isa_iface)$"
defines = {{ CMAKE_CXX_FLAGS_RELEASE = "-O1 -DNDEBUG" }}
"""


def by_hand(root: Path, env: dict[str, object]) -> float:
    """The commands that the last run logged, from a shell, into an emptied build folder."""
    logs = [(root / f"dist/onednn/logs/{step}.log").read_text() for step in ("configure", "build", "install")]
    commands = [log.partition("\n")[0].removeprefix("$ ") for log in logs]
    winchain = shlex.quote(str(BIN / "winchain"))
    run(["bash", "-ec", f'{winchain} env onednn > env.sh; rm -r "$WINCHAIN_WORK"/*/onednn/build'], root, env)
    script = "; ".join([". ./env.sh", "sccache --start-server", *commands, "sccache --stop-server"])
    return run(["bash", "-ec", script], root, env | {"SCCACHE_SERVER_UDS": root / "socket"})


with tempfile.TemporaryDirectory() as folder:
    root = Path(folder)
    (root / "toolchains.toml").write_text(FILE.format(Path(sys.argv[1]).resolve()))
    run([BIN / "winchain", "lock"], root)
    run([BIN / "winchain", "env"], root)  # installs the tools
    first, fresh = ({"SCCACHE_DIR": root / "cache", "WINCHAIN_WORK": root / name} for name in ("first", "fresh"))
    cold = run([BIN / "winchain", "build", "onednn"], root, first)
    steps = sum(step["seconds"] for step in json.loads((root / "dist/onednn/report.json").read_text())["steps"])
    warm = run([BIN / "winchain", "build", "onednn"], root, fresh)
    cache = json.loads((root / "dist/onednn/report.json").read_text())["cache"]
    report("warm rebuild in a fresh folder / cold build", warm / cold, 0.15, f"{warm:.0f} s / {cold:.0f} s; {cache}")
    report("time outside CMake and Ninja / cold build", 1 - steps / cold, 0.01, f"{cold - steps:.2f} s")
    # Two cold builds differ by more than 1% by chance. Warm ones run the same commands, with the same output.
    hand, again = by_hand(root, fresh), run([BIN / "winchain", "build", "onednn", "--clean"], root, fresh)
    report("(winchain - by hand) / cold build", (again - hand) / cold, 0.01, f"{again:.1f} s - {hand:.1f} s, both warm")
    run([BIN / "winchain", "test", "onednn"], root, fresh)
    print("oneDNN's own tests:", json.loads((root / "dist/onednn/report.json").read_text())["tests"])
finish()
