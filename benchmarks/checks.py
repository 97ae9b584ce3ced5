"""audit against unzip, and diagnose against grep: python -m benchmarks.checks."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, medians, peak_memory, report, run
from tests.support import tools
from winchain.checks.diagnose.scan import anchors

LINES = (
    "[{0}/9000] Building CXX object caffe2/CMakeFiles/torch_cpu.dir/__/aten/src/ATen/native/Op{0}.cpp.obj\n"
    "C:\\src\\c10/util/Exception.h({0}): warning C4251: 'c10::Error::msg_': class needs to have dll-interface\n"
    "-- Looking for include file header{0}.h - not found\n"
)
END = "a.cpp(1): fatal error C1060: compiler is out of heap space\n"

with tempfile.TemporaryDirectory() as folder:
    root = Path(folder)
    (wheel := root / "torch-2.14.1-cp312-cp312-win_amd64.whl").symlink_to(tools.windows_wheel("torch==2.14.1"))

    def unzip() -> float:
        shutil.rmtree(root / "x", ignore_errors=True)
        return run(["unzip", "-q", wheel, "-d", "x"], root)

    audit, unzipping = medians(lambda: run([BIN / "winchain", "audit", wheel], root), unzip, rounds=3)
    report("audit of the torch wheel / unzip", audit / unzipping, 1, f"{audit:.2f} s / {unzipping:.2f} s")
    (root / "literals").write_text("\n".join(anchors()), "utf-8")
    block = "".join(map(LINES.format, range(4000)))
    for shape, text in (("lines", block), ("one line", block.replace("\n", " "))):
        with (root / "log").open("w") as log:
            log.writelines([*[text] * (500 * 10**6 // len(text) + 1), END])
        argv = [BIN / "winchain", "diagnose", "log"]
        ours, grep = medians(
            lambda argv=argv: run(argv, root),
            lambda: run(["grep", "-c", "-F", "-f", "literals", "log"], root),
            rounds=3,
        )
        report(f"diagnose / grep, 500 MB in {shape}", ours / grep, 5, f"{ours:.2f} s / {grep:.2f} s")
        report("  its memory in MB", peak_memory(argv, root), 150)
finish()
