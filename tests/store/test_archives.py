import io
import tarfile

import pytest

from tests.support.web import zipped
from winchain.errors import Refused
from winchain.store.archives import unpack


def tarred(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, kind, link in members:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, link
            tar.addfile(entry)
    return buffer.getvalue()


NAMES = ["../out", "a/../../out", "..\\out", "C:/out", "C:out", "a:stream"]
ESCAPES = [
    *(zipped({name: "x"}) for name in NAMES),
    *(tarred((name, tarfile.REGTYPE, "")) for name in NAMES),
    tarred(("link", tarfile.SYMTYPE, ".."), ("link/out", tarfile.REGTYPE, "")),
    tarred(("link", tarfile.LNKTYPE, "../archive")),
    zipped({"a": "x" * 999})[:-30],
    b"<html>",
]


@pytest.mark.parametrize("number", range(len(ESCAPES)))
def test_an_unsafe_or_damaged_archive_writes_nothing_outside(tmp_path, number):
    (tmp_path / "archive").write_bytes(ESCAPES[number])
    with pytest.raises(Refused):
        unpack(tmp_path / "archive", tmp_path / "in")
    assert {path.name for path in tmp_path.iterdir()} == {"archive", "in"}


def test_an_absolute_name_is_refused(tmp_path):
    (tmp_path / "archive").write_bytes(zipped({(tmp_path / "out").as_posix(): "x"}))
    with pytest.raises(Refused, match="leads out"):
        unpack(tmp_path / "archive", tmp_path / "in")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "content", [zipped({"top/a/b": ""}), tarred(("top/a/b", tarfile.REGTYPE, ""))], ids=["zip", "tar"]
)
def test_members_are_renamed(tmp_path, content):
    (tmp_path / "archive").write_bytes(content)
    unpack(tmp_path / "archive", tmp_path / "in", (("^[^/]+/", ""), ("^a/", "extras/a/")))
    assert (tmp_path / "in/extras/a/b").is_file()
