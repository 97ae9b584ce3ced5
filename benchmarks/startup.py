"""Listing sessions, and a build with nothing to do: python -m benchmarks.startup. Linux."""

import tempfile
from pathlib import Path

from benchmarks.measure import BIN, finish, medians, report, run
from tests.support.user import User

with tempfile.TemporaryDirectory() as folder:
    empty, user = User(Path(folder, "empty")), User(Path(folder, "full")).like_repository()
    empty.write("noxfile.py", "import nox\n\n@nox.session\ndef nothing(session): pass\n")
    user.nox("-s", "build-demo")
    nox = ["unshare", "--map-root-user", "--net", BIN / "nox"]  # with no network
    baseline, listing, build = medians(
        lambda: run([*nox, "-l"], empty.root),
        lambda: run([*nox, "-l"], user.root),
        lambda: run([*nox, "-s", "build-demo"], user.root),
        rounds=61,
    )
    report("nox -l / an empty noxfile's", listing / baseline, 1.25, f"{listing:.3f} s / {baseline:.3f} s")
    report("a build with nothing to do / the same", build / baseline, 2, f"{build:.3f} s")
finish()
