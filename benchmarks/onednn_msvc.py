"""oneDNN with the real cl and sccache, under Wine: python -m benchmarks.onednn_msvc. Linux, with ../shared."""

import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, report, run
from tests.support import real_trees
from tests.support.user import User

with tempfile.TemporaryDirectory() as folder:
    user = User(Path(folder))
    real_trees.onednn_with_msvc(user)
    run([BIN / "winchain", "prove", "t"], user.root, user.env)  # installs the tools
    first, fresh = (
        user.env | {"SCCACHE_DIR": user.root / "cache", "WINCHAIN_WORK": user.root / name}
        for name in ("first", "fresh")
    )
    cold = run([BIN / "winchain", "build", "onednn"], user.root, first)
    warm = run([BIN / "winchain", "build", "onednn"], user.root, fresh)
    cache = user.report("onednn")["cache"]
    report("rebuild in a fresh folder / cold build", warm / cold, 0.25, f"{warm:.0f} s / {cold:.0f} s; {cache}")
    run([BIN / "winchain", "test", "onednn"], user.root, fresh)
    print("oneDNN's own tests:", user.report("onednn")["tests"])
finish()
