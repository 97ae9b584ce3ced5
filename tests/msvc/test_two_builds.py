"""Two builds under one account. With /FS the real cl starts a PDB server, which outlives it."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support import msvc
from tests.support.dockerd import until
from tests.support.user import User

pytestmark = [pytest.mark.msvc, pytest.mark.linux]
# Compiles and links again and again, until it is told to stop.
LINKING = """
import os, pathlib, subprocess
source = pathlib.Path(os.environ["SOURCE"])
while not (source.parent / "stop").exists():
    subprocess.run(["cl", "/nologo", "/c", "/Zi", "/FS", str(source / "m.cpp")], check=True)
    subprocess.run(["link", "/nologo", "/DEBUG", "/INCREMENTAL:NO", "m.obj"], check=True)
    with (source.parent / "links").open("a") as links:
        links.write("x")
"""


def links(user):
    return len(user.read("links")) if (user.root / "links").exists() else 0


def servers():
    running = psutil.process_iter(["name", "status"])
    return {it.pid for it in running if it.info["name"] == "mspdbsrv.exe" and it.info["status"] != psutil.STATUS_ZOMBIE}


def test_the_end_of_one_leaves_the_others_server_alone(user, tmp_path):
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    first, second = User(tmp_path / "the first"), User(tmp_path / "the second")
    with ThreadPoolExecutor() as pool:
        builds, started = {}, {}
        try:
            for each in (first, second):
                each.env = user.env
                each.scripted(msvc.toolchain().partition("\n")[2], build=LINKING).lock()
                each.write("src/m.cpp", "int main() {}")
                others = servers()
                builds[each] = pool.submit(each.winchain, "build", "app")
                while not (links(each) or builds[each].done()):
                    time.sleep(0.2)
                started[each] = servers() - others
            first.write("stop", "")
            builds[first].result()
            before = links(second)
            until(lambda: links(second) > before + 1 or builds[second].done(), "the second build")
            assert started[first] - servers()
            assert started[second] & servers()
        finally:
            for each in (first, second):
                each.write("stop", "")
        builds[second].result()
