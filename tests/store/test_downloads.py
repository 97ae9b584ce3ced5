import gzip
import random
import tarfile
import threading
import time

import pytest

from tests.support.user import User
from tests.support.web import Site, sha256, zipped

ARCHIVE = zipped({"top/big": random.Random(1).randbytes(600_000), "top/hello.txt": "hello"})
SHOW = "import os; print(open(os.environ['SOURCE'] + '/hello.txt').read().upper())"


def project(user, url, digest=None):
    user.scripted(source=f'{{ url = "{url}", sha256 = "{digest or sha256(ARCHIVE)}" }}', build=SHOW).lock()
    return user


def stored(user):
    return [path for path in (user.env["WINCHAIN_CACHE"] / "files").rglob("*") if path.is_file()]


def test_a_cut_download_resumes_and_a_busy_server_is_retried(newcomer, site):
    site.pages["/a.zip"] = [lambda h: h.reply(503), lambda h: h.reply(200, ARCHIVE, send=300_000), ARCHIVE]
    assert "HELLO" in project(newcomer, f"{site.url}/a.zip").winchain("build", "app").out
    assert 200_000 < int(site.seen[-1][1]["Range"][6:-1]) <= 300_000


def test_a_server_that_ignores_ranges_starts_over(newcomer, site):
    site.pages["/a.zip"] = [lambda h: h.reply(200, ARCHIVE, send=300_000), lambda h: h.reply(200, ARCHIVE)]
    assert "HELLO" in project(newcomer, f"{site.url}/a.zip").winchain("build", "app").out


def test_a_killed_download_never_looks_complete(newcomer, site):
    release = threading.Event()
    site.pages["/a.zip"] = [lambda h: (h.reply(200, ARCHIVE, send=300_000), release.wait(60)), ARCHIVE]
    process = project(newcomer, f"{site.url}/a.zip").start("winchain", "build", "app")
    while not any(path.stat().st_size for path in newcomer.env["WINCHAIN_CACHE"].rglob("*.part")):
        assert process.poll() is None
        time.sleep(0.05)
    process.kill()
    process.communicate()
    release.set()
    assert stored(newcomer) == []
    assert "HELLO" in newcomer.winchain("build", "app").out
    assert "Range" in site.seen[-1][1]


def test_two_processes_share_one_download(newcomer, site, tmp_path):
    site.pages["/a.zip"] = lambda h: (time.sleep(1.5), h.reply(200, ARCHIVE))
    other = User(tmp_path / "other")
    other.env = newcomer.env
    people = [project(person, f"{site.url}/a.zip") for person in (newcomer, other)]
    processes = [person.start("winchain", "build", "app") for person in people]
    assert all("HELLO" in process.communicate()[0] for process in processes)
    assert len(site.seen) == 1


def test_a_wrong_hash_stops_before_anything_is_unpacked(newcomer, site):
    site.pages["/a.zip"] = ARCHIVE
    message = project(newcomer, f"{site.url}/a.zip", sha256(b"other")).refused("build", "app", code=1)
    assert f"has SHA-256 {sha256(ARCHIVE)}, and the lock says {sha256(b'other')}" in message
    assert stored(newcomer) == list(newcomer.root.rglob("hello.txt")) == []


def test_a_damaged_store_heals(newcomer, site):
    site.pages["/a.zip"] = ARCHIVE
    project(newcomer, f"{site.url}/a.zip").winchain("build", "app")
    stored(newcomer)[0].write_bytes(b"rot")
    newcomer.env["WINCHAIN_WORK"] = newcomer.root / "elsewhere"
    assert "HELLO" in newcomer.winchain("build", "app").out


def test_an_archive_without_a_hash_is_pinned_by_the_first_connected_run(newcomer, site):
    site.pages["/a.zip"] = ARCHIVE
    assert "not pinned" in newcomer.scripted(source=f'{{ url = "{site.url}/a.zip" }}').lock().err
    assert "--locked" in newcomer.refused("build", "app", "--locked")
    newcomer.winchain("build", "app")
    assert newcomer.data["lock"]["source"]["app"]["sha256"] == sha256(ARCHIVE)
    newcomer.winchain("build", "app", "--locked")


def test_the_proxy_is_used_and_its_password_is_not_shown(newcomer, site):
    with Site().running() as proxy:
        newcomer.env |= {"http_proxy": proxy.url.replace("://", "://me:hunter2@"), "no_proxy": ""}
        assert "hunter2" not in project(newcomer, f"{site.url}/a.zip").refused("build", "app", code=1)
        proxy.pages["/a.zip"] = ARCHIVE
        assert "HELLO" in newcomer.winchain("build", "app").out
    assert "Proxy-Authorization" in proxy.seen[-1][1]
    assert site.seen == []


@pytest.mark.linux
def test_the_systems_certificates_decide(newcomer, tls, authority):
    with Site(tls).running() as secure:
        secure.pages["/a.zip"] = ARCHIVE
        assert "not trusted" in project(newcomer, f"{secure.url}/a.zip").refused("build", "app", code=1)
        newcomer.env["SSL_CERT_FILE"] = authority.file  # OpenSSL's setting, which requests alone ignores
        assert "HELLO" in newcomer.winchain("build", "app").out


def test_the_mirror_comes_first_and_offline_stops_there(newcomer, mirror):
    with Site().running() as vendor:
        vendor.pages["/a.zip"] = ARCHIVE
        project(newcomer, f"{vendor.url}/a.zip").refused("build", "app", "--offline", code=1)
        assert vendor.seen == []
        newcomer.winchain("build", "app")
    assert [path for path, _ in mirror.seen] == [f"/127.0.0.1_{vendor.server_port}/a.zip"] * 2


def tarred(size=None):
    """With `size`, only the header of a member that claims to be so large."""
    member = tarfile.TarInfo("top/hello.txt")
    member.size = size or 5
    return gzip.compress(member.tobuf() + b"hello".ljust(512, b"\0") + bytes(10240), mtime=0)


NOT_THE_FILE = {
    "empty": lambda h: h.reply(200),
    "204": lambda h: h.reply(204),
    "html": b"\xef\xbb\xbf\n<head><title>Sign in</title>",
    "json": b'{"error": "rate limit"}',
    "text": b"Not found",
    "cut zip": ARCHIVE[:300_000],
    "cut tar.gz": tarred()[:-6],
    "cut tar": gzip.decompress(tarred())[:1024],
}


@pytest.mark.long
def test_lock_pins_nothing_that_is_not_a_whole_archive(newcomer, site):
    newcomer.scripted(source=f'{{ url = "{site.url}/download" }}')
    for kind, site.pages["/download"] in NOT_THE_FILE.items():
        assert "in place of the file" in newcomer.winchain("lock").err, kind
        assert "sha256" not in newcomer.data["lock"]["source"]["app"]


@pytest.mark.parametrize(
    ("name", "file", "times"),
    [("a.zip", ARCHIVE, 1), ("a.tgz", tarred(), 0), ("a.tgz", tarred(), 1)],
    ids=["zip", "tgz", "twice"],
)
def test_content_encoding_changes_no_hash(newcomer, site, tmp_path, name, file, times):
    site.pages[f"/{name}"] = lambda h: h.reply(
        200, gzip.compress(file) if times else file, {"Content-Encoding": "gzip"}
    )
    newcomer.scripted(source=f'{{ url = "{site.url}/{name}" }}', build=SHOW).winchain("lock")
    assert newcomer.data["lock"]["source"]["app"]["sha256"] == sha256(file)
    newcomer.env["WINCHAIN_CACHE"] = tmp_path / "empty"
    assert "HELLO" in newcomer.winchain("build", "app").out


def test_a_refused_range_starts_over(newcomer, site):
    site.pages["/a.zip"] = [lambda h: h.reply(200, ARCHIVE, send=300_000), lambda h: h.reply(416), ARCHIVE]
    assert "HELLO" in project(newcomer, f"{site.url}/a.zip").winchain("build", "app").out


def test_a_source_past_the_size_limit_is_refused_from_its_header(newcomer, site):
    site.pages["/a.tgz"] = bomb = tarred(10**10)
    assert "limit of 8.0 GB" in project(newcomer, f"{site.url}/a.tgz", sha256(bomb)).refused("build", "app")
    assert not list(newcomer.root.rglob("hello.txt"))
