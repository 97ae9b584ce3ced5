"""Listing sessions: python -m benchmarks.startup."""

import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, in_turns, report_ratio, run
from tests.support.user import User

with tempfile.TemporaryDirectory() as folder:
    empty, user = User(Path(folder, "empty")), User(Path(folder, "full")).like_repository()
    empty.write("noxfile.py", "import nox\n\n@nox.session\ndef nothing(session): pass\n")
    times = in_turns(
        lambda: run([BIN / "nox", "-l"], user.root), lambda: run([BIN / "nox", "-l"], empty.root), rounds=21
    )
    report_ratio("nox -l / an empty noxfile's", *times, 1.4)
finish()
