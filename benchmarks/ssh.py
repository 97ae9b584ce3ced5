"""Sending 2 GB in 50,000 files to a real sshd on loopback, against tar and rsync: python -m benchmarks.ssh. Linux."""

import itertools
import os
import random
import shlex
import shutil
import tempfile
import time
from contextlib import closing, redirect_stdout
from pathlib import Path

from benchmarks.measure import finish, in_turns, report_ratio, run
from tests.support import tools
from tests.support.sshd import Sshd
from tests.support.user import User
from winchain.components.component import Machines
from winchain.files.ledger import PrivateLedger
from winchain.files.manifests import Listing
from winchain.lock.workspace import Workspace
from winchain.sources import working_tree
from winchain.targets.remote.target import Remote

NOISE = random.Random(0).randbytes(10**7)
RSYNC = tools.conda("rsync") / "bin/rsync"
edits = itertools.count()


def listing() -> Listing:
    return Listing(
        source, sorted(working_tree.not_ignored(source) or working_tree.whole(source)), memos / "source.json"
    )


def send() -> float:
    """All that a build does to get its source there: it connects, lists, hashes, sends, and has the host check."""
    started = time.perf_counter()
    with closing(Remote("lab1", host, user.root)) as remote, redirect_stdout(None):
        remote.install([], pins, Machines("linux-64"), True, memos, PrivateLedger(memos))
        remote.runner.send(listing, "copy", memos / "sent.json", afresh=False)
    return time.perf_counter() - started


def afresh(case):
    def timed() -> float:
        for old in (memos, sshd.root / "w/copy", sshd.folder / "tar"):
            shutil.rmtree(old, ignore_errors=True)
        os.sync()
        return case()

    return timed


def after_an_edit(case):
    def timed() -> float:
        user.write("src/7/700.c", f"edit {next(edits)}\n")
        return case()

    return timed


with tempfile.TemporaryDirectory() as folder, Sshd(Path(folder, "sshd")).running() as sshd:
    user, memos, sshd.root = User(Path(folder, "user")), Path(folder, "memos"), sshd.folder / "root"
    user.with_python().append(sshd.table())
    user.winchain("provision", "--on", "lab1", "--yes")
    workspace, source = Workspace.open(user.root), user.root / "src"
    host, pins = workspace.config.hosts["lab1"], workspace.lock.toolchains["t"]
    for number in range(49_800):
        user.write(f"src/{number // 100}/{number}.c", NOISE[number : number + 500])
    for number in range(200):
        user.write(f"src/large/{number}", NOISE)
    ssh, there = f"ssh -F {shlex.quote(str(sshd.config))}", shlex.quote(str(sshd.folder / "tar"))
    tar = ["sh", "-c", f"tar -cf - . | {ssh} lab 'mkdir {there} && tar -xf - -C {there}'"]
    rsync = [RSYNC, "-a", "--delete", "-e", ssh, f"--rsync-path={RSYNC}", "./", f"lab:{sshd.folder}/rsync"]
    by_tar, first = in_turns(afresh(lambda: run(tar, source)), afresh(send), rounds=3)
    report_ratio("a first transfer / tar through ssh", first, by_tar, 1.5)
    by_rsync, second = in_turns(after_an_edit(lambda: run(rsync, source)), after_an_edit(send), rounds=7)
    report_ratio("another after a one-line edit / rsync", second, by_rsync, 2)
finish()
