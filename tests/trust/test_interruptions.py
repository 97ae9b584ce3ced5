"""After any interruption, the same command just works."""

import os
import signal
import threading

import pytest

from tests.agent.test_steps import FAMILY, assert_gone, pids_in
from tests.store.test_downloads import ARCHIVE, project
from tests.support.repositories import commit
from tests.support.user import WAIT
from winchain.store import channels, downloads


@pytest.mark.parametrize("words", [("build", "app"), ("matrix", "--run")])
def test_a_kill_ends_the_whole_tree(user, words):
    user.scripted('ninja = "1.*"', build=FAMILY).append('[matrix.app]\nninja = ["1.*"]')
    user.lock()
    with user.start("winchain", *words) as process:
        pids = pids_in(line.rpartition("] ")[2] for line in process.stdout)
        process.kill()
    assert_gone(pids)


def test_what_a_killed_step_wrote_is_still_winchains(user):
    write = "import os; open(os.environ['OUT'] + '/a.bin', 'w').write('half'); "
    with user.scripted(build=write + WAIT.format(60)).start("winchain", "build", "app") as process:
        assert "under way\n" in process.stdout
        process.kill()
    user.write("dist/app/notes.txt", "mine")
    user.scripted(build=write).winchain("build", "app", "--clean")
    assert user.read("dist/app/notes.txt") == "mine"


def test_the_locks_of_a_killed_git_block_nothing(user, tmp_path):
    commit(tmp_path / "up", {"a": "first"})
    user.env["WINCHAIN_WORK"] = tmp_path / "w"
    user.scripted(source=f'{{ git = "{(tmp_path / "up").as_uri()}", rev = "main" }}').lock()
    user.winchain("build", "app")
    (repository,) = tmp_path.glob("w/*/app/src/.git")
    for name in ("index.lock", "shallow.lock", "config.tables.lock", "HEAD.lock"):
        (repository / name).touch()
    revision = commit(tmp_path / "up", {"a": "second"})
    user.lock("--bump", "app")
    assert user.json("build", "app")["commit"] == revision


@pytest.mark.linux
def test_ctrl_c_does_not_wait_for_a_stalled_download(newcomer, site):
    asked, release = threading.Event(), threading.Event()
    site.pages["/a.zip"] = [lambda h: (h.reply(200, ARCHIVE, send=1000), asked.set(), release.wait()), ARCHIVE]
    process = project(newcomer, f"{site.url}/a.zip").start("winchain", "build", "app")
    try:
        asked.wait()
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == "Cancelled.\n"
    finally:
        release.set()
    assert (process.returncode, len(site.seen)) == (130, 1)
    assert "HELLO" in newcomer.winchain("build", "app").out


@pytest.mark.linux
def test_a_write_that_fails_leaves_no_partial_file(newcomer, site, tmp_path):
    site.pages["/a.zip"] = ARCHIVE
    project(newcomer, f"{site.url}/a.zip").launcher = ["prlimit", "--fsize=100000"]
    assert "free disk" in newcomer.winchain("build", "app", code=1).err
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".part", ".tmp")]
    newcomer.launcher = []
    assert "HELLO" in newcomer.winchain("build", "app").out


@pytest.mark.linux
def test_damage_in_one_environment_reaches_no_other(tmp_path):
    packages = downloads.fetch(
        [it for it in channels.solve("conda-forge", ["libzlib"], "linux-64") if it.name == "libzlib"]
    )
    channels.install(packages, tmp_path / "a")
    library = next(path for path in tmp_path.glob("a/lib/libz.so*") if not path.is_symlink())
    whole = library.read_bytes()
    os.truncate(library, 10)
    channels.install(packages, tmp_path / "b")
    assert (tmp_path / "b/lib" / library.name).read_bytes() == whole


def test_the_store_is_not_cleaned_under_a_run_from_another_folder(newcomer, tmp_path):
    other = type(newcomer)(tmp_path / "other").scripted()
    other.env = newcomer.env
    with newcomer.scripted(build=WAIT.format(60)).start("winchain", "build", "app") as process:
        try:
            assert "under way\n" in process.stdout
            assert "A run is using" in other.refused("clean", "--store")
        finally:
            process.kill()
    other.winchain("clean", "--store")
