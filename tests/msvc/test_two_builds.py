"""Two builds under one account. The real link.exe starts a PDB server, which outlives it."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support import msvc
from tests.support.dockerd import until
from tests.support.user import User

pytestmark = [pytest.mark.msvc, pytest.mark.linux]
# Links again and again, until it is told to stop.
LINKING = """
import os, pathlib, subprocess
source = pathlib.Path(os.environ["SOURCE"])
subprocess.run(["cl", "/nologo", "/c", "/Zi", str(source / "m.cpp")], check=True)
while not (source.parent / "stop").exists():
    subprocess.run(["link", "/nologo", "/DEBUG", "/INCREMENTAL:NO", "m.obj"], check=True)
    with (source.parent / "links").open("a") as links:
        links.write("x")
"""


def links(user):
    return len(user.read("links")) if (user.root / "links").exists() else 0


def servers(user):
    """The PDB servers that this user's build has started."""
    found = []
    for process in psutil.process_iter(["name", "environ"]):
        if process.info["name"] == "mspdbsrv.exe" and user.root.name in (process.info["environ"] or {}).get(
            "SOURCE", ""
        ):
            found.append(process.pid)
    return found


def test_the_end_of_one_leaves_the_others_server_alone(user, tmp_path):
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    first, second = User(tmp_path / "the first"), User(tmp_path / "the second")
    with ThreadPoolExecutor() as pool:
        builds = {}
        try:
            for each in (first, second):
                each.env = user.env
                each.scripted(msvc.toolchain().partition("\n")[2], build=LINKING).lock()
                each.write("src/m.cpp", "#include <string>\nint main() { return std::to_string(1).empty(); }")
                builds[each] = pool.submit(each.winchain, "build", "app")
                while not (links(each) or builds[each].done()):
                    time.sleep(0.2)
            (own,) = servers(second)
            first.write("stop", "")
            builds[first].result()
            before = links(second)
            until(lambda: links(second) > before + 1 or builds[second].done(), "the second build")
            assert (servers(first), servers(second)) == ([], [own])
        finally:
            for each in (first, second):
                each.write("stop", "")
        builds[second].result()
