"""Large matrices: python -m benchmarks.locking."""

import json
import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, medians, report, run
from tests.support.user import User

VS = [f"17.{minor}.*" for minor in range(5, 15)]
CUDA = ["11.8.0", "12.1.1", "12.3.2", "12.4.1", "12.6.3", "12.8.0", "12.8.1", "12.9.1", "13.0.2", "13.*"]
ONEAPI = ["2025.*", "2025.1.*", "2025.1.3.*", "2026.*", "2026.0.*", "2026.0.0.*", "2026.1.*", "2026.1.1.*", "2026.2.*"]
TOOLCHAIN = 'vs = "17.*"\ncuda = "12.*"\noneapi = ">=2025"'


def matrix(root: Path, oneapi: list[str]):
    user = User(root).scripted(TOOLCHAIN)
    user.append(f"[matrix.app]\nvs = {json.dumps(VS)}\ncuda = {json.dumps(CUDA)}\noneapi = {json.dumps(oneapi)}")
    return from_start(user, "lock", "--offline")


def from_start(user: User, *words: str):
    start = user.file.read_bytes()

    def case() -> float:
        user.file.write_bytes(start)
        seconds = run([BIN / "invoke", *words], user.root)
        assert user.file.read_bytes() != start
        return seconds

    return case


with tempfile.TemporaryDirectory() as folder:
    root = Path(folder)
    small, large = medians(matrix(root / "a", ["2026.*"]), matrix(root / "b", [*ONEAPI, "2026.2.0.*"]), rounds=3)
    report("1,000 cells / 100 cells", large / small, 12, f"{large:.2f} s / {small:.2f} s")
finish()
