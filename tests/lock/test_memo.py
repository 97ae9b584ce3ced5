import os

import pytest

from winchain.lock.workspace import Workspace


@pytest.fixture
def built(newcomer, monkeypatch):
    newcomer.scripted(build="print('first')").lock()
    newcomer.winchain("build", "app")
    monkeypatch.setenv("WINCHAIN_CACHE", str(newcomer.env["WINCHAIN_CACHE"]))
    assert Workspace.open(newcomer.root).remembered
    return newcomer


def test_a_remembered_file_gives_the_same_plan(newcomer, monkeypatch):
    monkeypatch.setenv("WINCHAIN_CACHE", str(newcomer.env["WINCHAIN_CACHE"]))
    names = ("demo", "pytorch-xpu")
    parsed = [newcomer.like_repository().json("test", name, "--dry-run") for name in names]
    assert not newcomer.env["WINCHAIN_CACHE"].exists()
    Workspace.open(newcomer.root).remember()
    assert Workspace.open(newcomer.root).remembered
    assert [newcomer.json("test", name, "--dry-run") for name in names] == parsed


def test_an_edit_shows_although_the_size_and_the_date_stay(built):
    before = built.file.stat()
    built.edit("first", "other")
    os.utime(built.file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "\nother" in built.winchain("build", "app").out
    built.edit("recipe =", "recipy =")
    assert 'Did you mean "recipe"' in built.refused("build", "app")


def test_a_torn_memo_is_replaced(built):
    (memo,) = built.env["WINCHAIN_CACHE"].glob("checked/*")
    memo.write_bytes(memo.read_bytes()[:200])
    assert "\nfirst" in built.winchain("build", "app").out
    assert Workspace.open(built.root).remembered
