"""A WinRM host whose cmd.exe, PowerShell 7, micromamba, Python, CMake and Ninja are Windows programs."""

import shutil
import uuid

import pytest

from tests.support import tools
from tests.support.wsman import WinRM
from winchain.installing import descriptions
from winchain.store import downloads

pytestmark = pytest.mark.wine


@pytest.fixture
def lab(prefix, user, site, tmp_path, tls, authority):
    name = f"a r00t ü {uuid.uuid4().hex[:4]}"  # GCC 5 opens only names that the code page has
    tools.serve_from_store(site, "msvc", "python", "mkl", "cmake", "ninja", platform="win-64")
    site.pages[f"/{downloads.mirror_path(descriptions.MICROMAMBA)}"] = tools.micromamba("win-64").read_bytes()
    with WinRM(tmp_path / "lab", prefix.env, tls).running() as host:
        host.launch = lambda line, folder: (prefix.argv(f"cmd.exe /C {line}", folder or "C:\\"), host.folder)
        host.root = prefix.c / name
        host.table = (
            f"[host.lab]\nwinrm = '{host.url}'\nuser = 'builder'\nca = '{authority.file}'\nroot = 'C:\\{name}'\n"
        )
        user.env |= {"WINCHAIN_PASSWORD": host.users["builder"], "WINCHAIN_MIRROR": site.url}
        yield host
        host.drop_shells()
    shutil.rmtree(host.root, ignore_errors=True)


def test_provision_and_then_the_demo_with_what_it_installed(lab, user, demo_with_old_gcc):
    demo_with_old_gcc(user).append(lab.table)
    user.winchain("provision", "t", "--on", "lab", "--yes")
    checks = {row["check"]: row["status"] for row in user.json("doctor", "t", "--on", "lab")["checks"]}
    assert {checks[name] for name in ("python", "mkl", "cmake", "ninja", "long paths")} == {"ok"}
    assert user.json("test", "app", "--on", "lab")["tests"] == {"passed": 5, "failed": 0, "skipped": 0}
    assert "no work to do" in user.winchain("build", "app", "--on", "lab").out
    assert user.json("clean", "--on", "lab")["removed"]
    assert not list(lab.root.glob("w/*/build"))
